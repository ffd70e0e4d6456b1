// The scripts in this directory are concatenated in name order. Every page also works without them.
"use strict";

/**
 * Reports whether node contains a text or file field with unsent input.
 * @param {Node} node
 * @returns {boolean}
 */
function hasUnsentInput(node) {
  if (!(node instanceof Element)) return false;
  /** @type {NodeListOf<HTMLInputElement | HTMLTextAreaElement>} */
  const fields = node.querySelectorAll("input:not([type]), input[type=file], textarea");
  return [...fields].some((field) => field.value !== field.defaultValue);
}

/**
 * Patches current in place to match updated, preserving focus, input, open details and media playback.
 * @param {Node} current
 * @param {Node} updated
 */
function patchNode(current, updated) {
  if (!(current instanceof Element && updated instanceof Element)) {
    if (current.nodeValue !== updated.nodeValue) current.nodeValue = updated.nodeValue;
    return;
  }
  // A form that is being filled in keeps the artifact version that it was opened with.
  if (current.matches("[data-active], [data-fixed], .form-error") || current.isEqualNode(updated)) return;
  for (const { name } of [...current.attributes]) {
    if (name !== "open" && !updated.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of updated.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  if (current instanceof HTMLInputElement && current.type === "range" && current !== document.activeElement) current.value = current.defaultValue;
  patchChildren(current, updated);
}

/**
 * @param {Node} node
 * @returns {string} the key by which nodes are matched between two versions of a page
 */
function getNodeKey(node) {
  return node instanceof Element ? `${node.nodeName}#${node.getAttribute("id") ?? ""}` : node.nodeName;
}

/**
 * @param {Element} current
 * @param {Element} updated
 */
function patchChildren(current, updated) {
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = Map.groupBy([...current.childNodes].filter((node) => !(node instanceof Element && node.matches(".form-error"))), getNodeKey);
  const pairs = [...updated.childNodes].map((next) => ({ next, match: unmatched.get(getNodeKey(next))?.shift() }));
  for (const removed of [...unmatched.values()].flat()) {
    if (!hasUnsentInput(removed)) removed.remove();
  }
  /** @type {ChildNode | null} */
  let previous = null;
  for (const { next, match } of pairs) {
    const node = match ?? next;
    const position = previous ? previous.nextSibling : current.firstChild;
    // Moving an element would blur it, so an element that already follows previous is not moved.
    const inOrder = match instanceof Element && (!previous || previous.compareDocumentPosition(match) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!inOrder && node !== position) current.insertBefore(node, position);
    if (match) patchNode(match, next);
    previous = node;
  }
}
