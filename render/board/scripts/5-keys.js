/**
 * Moves the focus to the next or previous item: a call, tile or passage.
 * @param {number} offset
 */
function moveFocus(offset) {
  /** @type {HTMLElement[]} */
  const items = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-item]"))];
  const index = items.findIndex((item) => item.contains(document.activeElement));
  items[index < 0 ? 0 : index + offset]?.focus();
}

/**
 * Returns the control bound to key, looking first in the focused item and then outside all items.
 * @param {string} key
 * @returns {HTMLElement | undefined}
 */
function findControlForKey(key) {
  const item = document.activeElement?.closest("[data-item]") ?? null;
  const all = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(`[data-key~="${CSS.escape(key)}"]`))];
  return all.find((control) => control.closest("[data-item]") === item) ?? all.find((control) => !control.closest("[data-item]"));
}

/** @param {HTMLElement} control */
function activateControl(control) {
  if (control instanceof HTMLVideoElement) control.paused ? control.play() : control.pause();
  else if (control instanceof HTMLInputElement) control.focus();
  else control.click();
}

/**
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement | HTMLTextAreaElement} field
 */
function handleFieldKey(event, field) {
  if (event.key === "Escape") {
    if (field.form?.matches("#note-form") && !field.value) field.form.reset();
    field.blur();
    /** @type {HTMLElement | null} */ (field.closest("[data-item]"))?.focus();
  } else if (event.key === "Enter" && !event.isComposing && (event.metaKey || event.ctrlKey || (field.matches("[data-enter]") && !event.shiftKey))) {
    event.preventDefault();
    field.form?.requestSubmit();
  }
}

document.addEventListener("keydown", (event) => {
  const field = /** @type {HTMLInputElement} */ (event.target);
  if (field.matches("input:not([type]), textarea")) return handleFieldKey(event, field);
  if (event.metaKey || event.ctrlKey || event.altKey || field.matches("select")) return;
  // While the note form is open, letters are text input and not shortcuts.
  const noteForm = /** @type {HTMLFormElement | null} */ (document.querySelector("#note-form[data-active]"));
  if (noteForm && event.key === "Escape" && !hasUnsentInput(noteForm)) return noteForm.reset();
  if (noteForm && event.key.length === 1 && !noteForm.contains(field)) return noteForm.querySelector("textarea")?.focus({ preventScroll: true });
  const key = event.key.toLowerCase();
  if (key === "j" || key === "k") return moveFocus(key === "j" ? 1 : -1);
  // Ignore key repeat, so that holding a key cannot answer several questions.
  const control = event.repeat ? undefined : findControlForKey(key);
  if (control) {
    event.preventDefault();
    activateControl(control);
  }
});

document.addEventListener("click", (event) => {
  const seconds = /** @type {Element} */ (event.target).closest("[data-seek]")?.getAttribute("data-seek");
  const video = document.querySelector("video[data-preview]");
  if (seconds && video instanceof HTMLVideoElement) {
    video.currentTime = Number(seconds);
    video.play();
  }
});

/** @type {Element | null} the call that keyboard shortcuts act on, until this page submits its answer */
let focusedCall = null;
document.addEventListener("focusin", (event) => (focusedCall = /** @type {Element} */ (event.target).closest(".call")));
document.addEventListener("submit", () => (focusedCall = null));

/** Focuses the first call, unless another call had the focus and a key meant for it could be misdirected. */
function focusFirstCall() {
  if (document.activeElement !== document.body || focusedCall) return;
  /** @type {HTMLElement | null} */ (document.querySelector("[data-triage] [data-item]"))?.focus({ preventScroll: true });
}

/** True while this page waits for the video to render. The video then plays automatically. */
let isAwaitingVideo = false;
function playAwaitedVideo() {
  const isRendering = document.getElementById("render-status") !== null;
  const video = document.querySelector("video[data-preview]");
  if (isAwaitingVideo && !isRendering && video instanceof HTMLVideoElement) video.play().catch(() => {});
  isAwaitingVideo = isRendering;
}

page.addEventListener("patched", focusFirstCall);
page.addEventListener("patched", playAwaitedVideo);
focusFirstCall();
