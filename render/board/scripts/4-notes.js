/**
 * @param {Node | null | undefined} node
 * @returns {HTMLElement | null} the passage that contains node
 */
function findPassage(node) {
  return (node instanceof Element ? node : node?.parentElement)?.closest(".passage") ?? null;
}

/**
 * Opens the note form on the selection, on the passage that has the focus, or else on the whole artifact.
 * @param {boolean} shouldFocus moves the focus to the form, which clears the selection
 */
function openNoteForm(shouldFocus) {
  const form = document.getElementById("note-form");
  if (!(form instanceof HTMLFormElement)) return;
  const selection = getSelection();
  const range = selection && !selection.isCollapsed ? selection.getRangeAt(0) : undefined;
  /** @type {NodeListOf<HTMLElement>} */
  const all = document.querySelectorAll(".passage");
  // A triple click ends at offset 0 of the next passage, which must be excluded.
  const selectedPassages = [...all].filter((passage) =>
    range ? range.intersectsNode(passage) && !(range.endOffset === 0 && passage === findPassage(range.endContainer)) : passage === findPassage(document.activeElement));
  if (selectedPassages.length === 0 && !shouldFocus) return;
  if (selectedPassages.length > 0 || !form.hasAttribute("data-active")) setNoteTarget(form, selectedPassages, range ? String(selection) : "");
  if (shouldFocus) form.querySelector("textarea")?.focus({ preventScroll: true });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement[]} passages
 * @param {string} selection
 */
function setNoteTarget(form, passages, selection) {
  const blob = document.getElementById("document-text")?.dataset.blob;
  for (const [name, value] of Object.entries({ first: passages[0]?.dataset.first, last: passages.at(-1)?.dataset.last, selection, blob })) {
    /** @type {HTMLInputElement} */ (form.elements.namedItem(name)).value = value ?? "";
  }
  const quote = /** @type {HTMLElement} */ (form.querySelector("blockquote"));
  quote.textContent = passages.length > 0 ? selection.trim() || passages[0].innerText.replace("\n", ": ") : "";
  quote.hidden = passages.length === 0;
  form.toggleAttribute("data-active", true);
}

document.addEventListener("click", (event) => {
  if (/** @type {Element} */ (event.target).closest("[data-note]")) openNoteForm(true);
});

// The selection is kept, so that it can still be copied. The first letter typed goes into the note.
document.addEventListener("selectionchange", () => {
  if (!getSelection()?.isCollapsed && findPassage(getSelection()?.anchorNode)) openNoteForm(false);
});

document.addEventListener("reset", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  form.removeAttribute("data-active");
  form.querySelector(".form-error")?.remove();
  if (form.matches("#note-form")) getSelection()?.removeAllRanges();
});
