/**
 * Refuses an oversized file before it is sent, and submits a form that needs nothing but the file.
 * @param {HTMLInputElement} input
 */
function handleChosenFile(input) {
  const maxBytes = Number(input.dataset.maxBytes);
  input.form?.querySelector(".form-error")?.remove();
  if (!input.form || !input.files?.length) return;
  if (input.files[0].size > maxBytes) {
    showFormError(input.form, { message: `${input.files[0].name} is larger than ${maxBytes >> 20} MB.`, next: "Choose a smaller file." });
    input.value = "";
  } else if (input.form.matches("[data-submit-on-file]")) {
    input.form.requestSubmit();
  }
}

document.addEventListener("change", (event) => {
  if (event.target instanceof HTMLInputElement && event.target.type === "file") handleChosenFile(event.target);
});

/**
 * @param {DragEvent} event
 * @returns {HTMLInputElement | null} the field of the page's drop zone, which receives a file that is dropped anywhere on the page
 */
function findDropTarget(event) {
  return event.dataTransfer?.types.includes("Files") ? document.querySelector(".drop-zone input") : null;
}

document.addEventListener("dragover", (event) => {
  if (findDropTarget(event)) event.preventDefault();
});

document.addEventListener("drop", (event) => {
  const input = findDropTarget(event);
  if (!input?.form || !event.dataTransfer) return;
  event.preventDefault();
  if (event.dataTransfer.files.length !== 1) return showFormError(input.form, { message: "Drop one file at a time." });
  input.files = event.dataTransfer.files;
  handleChosenFile(input);
});
