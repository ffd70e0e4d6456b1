/** @typedef {{label: string, url: string, post?: boolean, fields?: Record<string, string[]>}} Control */
/** @typedef {{message: string, next?: string, controls?: Control[], undo?: string, go?: string}} ActionResponse */

const toast = /** @type {HTMLElement} */ (document.getElementById("toast"));
const toastDuration = 5000;
const toastDurationPerCharacter = 50;
let toastTimer = 0;

/** @param {ActionResponse} reply */
function showToast(reply) {
  toast.replaceChildren(reply.message);
  if (reply.undo) {
    const link = Object.assign(document.createElement("a"), { href: reply.undo, textContent: "Undo" });
    link.dataset.key = "u";
    toast.append(link);
  }
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), toastDuration + reply.message.length * toastDurationPerCharacter);
}

/**
 * @param {Control} control
 * @returns {HTMLElement} a link, or a form with one button
 */
function createControl({ label, url, post, fields }) {
  if (!post) return Object.assign(document.createElement("a"), { className: "button", href: url, textContent: label });
  const form = Object.assign(document.createElement("form"), { method: "post", action: url });
  for (const [name, [value]] of Object.entries(fields ?? {})) form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  form.append(Object.assign(document.createElement("button"), { textContent: label }));
  return form;
}

/**
 * Shows an error and its controls next to form, keeping its input. Without input, shows a toast that stays until it is closed.
 * @param {HTMLFormElement} form
 * @param {ActionResponse} reply
 */
function showFormError(form, reply) {
  const text = document.createElement("p");
  const spans = `${reply.message} ${reply.next ?? ""}`.split("`");
  text.append(...spans.map((span, index) => (index % 2 ? Object.assign(document.createElement("code"), { textContent: span }) : span)));
  const controls = Object.assign(document.createElement("div"), { className: "actions" });
  controls.append(...(reply.controls ?? []).map(createControl));
  if (!hasUnsentInput(form)) {
    controls.append(Object.assign(document.createElement("button"), { textContent: "Close", onclick: () => toast.replaceChildren() }));
    clearTimeout(toastTimer);
    return toast.replaceChildren(text, controls);
  }
  const note = Object.assign(document.createElement("div"), { className: "form-error", role: "alert" });
  note.append(text, controls);
  if (form.matches(".inline-form")) form.after(note);
  else form.append(note);
  note.scrollIntoView({ block: "nearest" });
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 * @returns {URLSearchParams}
 */
function encodeForm(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

/** @type {WeakSet<HTMLFormElement>} */
const pendingForms = new WeakSet();

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function submitForm(form, submitter) {
  const body = form.enctype === "multipart/form-data" ? new FormData(form, submitter) : encodeForm(form, submitter);
  form.parentElement?.querySelector(".form-error")?.remove();
  pendingForms.add(form);
  form.setAttribute("aria-busy", "true");
  try {
    const response = await fetch(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? "", { method: "POST", body, headers: { Accept: "application/json" } });
    /** @type {ActionResponse} */
    const reply = await response.json();
    if (!response.ok) showFormError(form, reply);
    else if (reply.go) return navigateAfterSubmit(form, reply);
    else handleSuccess(form, reply);
  } catch {
    return showFormError(form, { message: "The Board could not be reached, so this may not have been recorded.", next: "What you wrote is still here." });
  } finally {
    pendingForms.delete(form);
    form.removeAttribute("aria-busy");
  }
  await loadPage(() => location.href).catch(() => {});
}

/**
 * @param {HTMLFormElement} form
 * @param {ActionResponse} reply
 */
function handleSuccess(form, reply) {
  if (!form.matches("[data-slide]")) for (const submittedForm of form.closest(".call")?.querySelectorAll("form") ?? [form]) submittedForm.reset();
  showToast(reply);
}

/**
 * @param {HTMLFormElement} form
 * @param {ActionResponse} reply is shown as a toast on the next page
 */
function navigateAfterSubmit(form, reply) {
  form.toggleAttribute("data-sent", true);
  sessionStorage.setItem("reply", JSON.stringify(reply));
  location.assign(reply.go ?? "");
}

addEventListener("beforeunload", (event) => {
  const editor = document.querySelector("#editor:not([data-sent])");
  if (editor && hasUnsentInput(editor)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (!pendingForms.has(form) || form.matches("[data-slide]")) submitForm(form, event.submitter);
});

/** A click within this many pixels and milliseconds of one that sent a form is the second half of a double click. */
const doubleClickDistance = 4;
const doubleClickTime = 1000;
/** @type {MouseEvent | undefined} */
let lastSubmitClick;

// An action changes the page, so the second click could hit a different control.
document.addEventListener(
  "click",
  (event) => {
    // A keyboard or scripted click has no click count.
    if (event.detail === 0) return;
    const first = lastSubmitClick;
    const atSamePoint = first && Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) <= doubleClickDistance;
    if (first && (event.detail > 1 || (atSamePoint && event.timeStamp - first.timeStamp < doubleClickTime))) {
      event.preventDefault();
      event.stopPropagation();
      return;
    }
    const button = /** @type {Element} */ (event.target).closest("button");
    lastSubmitClick = button?.type === "submit" && button.form?.getAttribute("method") === "post" ? event : undefined;
  },
  { capture: true },
);

document.addEventListener("change", (event) => {
  /** @type {HTMLFormElement | null} */
  const sliderForm = /** @type {Element} */ (event.target).closest("form[data-slide]");
  sliderForm?.requestSubmit();
});

/** While a scrubber is dragged, at most one load is queued, and it reads the position when it starts. */
let scrubQueued = false;
document.addEventListener("input", (event) => {
  /** @type {HTMLFormElement | null} */
  const form = /** @type {Element} */ (event.target).closest("form[data-scrub]");
  if (!form || scrubQueued) return;
  scrubQueued = true;
  loadPage(() => {
    scrubQueued = false;
    return `${form.action}?${encodeForm(form, null)}`;
  }).catch(() => (offline.hidden = false));
});

if (page.dataset.events && sessionStorage.getItem("reply")) {
  showToast(JSON.parse(sessionStorage.getItem("reply") ?? ""));
  sessionStorage.removeItem("reply");
}
