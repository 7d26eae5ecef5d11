// The boxes that people write to the bot in: pasting or dropping a picture, and sending by keyboard.

export function showAttached(form) {
  const names = [...form.elements.pictures.files].map((file) => file.name);
  const line = form.querySelector(".attached");
  line.hidden = !names.length;
  line.firstElementChild.textContent = names.join(", ");
}

function attach(event, files) {
  const form = event.target.closest?.("form.compose");
  const pictures = [...files].filter((file) => file.type.startsWith("image/"));
  if (!form || !pictures.length) return;
  event.preventDefault();
  const all = new DataTransfer();
  for (const file of [...form.elements.pictures.files, ...pictures]) all.items.add(file);
  form.elements.pictures.files = all.files;
  showAttached(form);
}

export function enhanceComposing() {
  // What is copied from an office program holds a picture of its text too.
  addEventListener("paste", (event) => event.clipboardData.getData("text") || attach(event, event.clipboardData.files));
  addEventListener("drop", (event) => attach(event, event.dataTransfer.files));
  addEventListener("change", ({ target }) => target.matches("form.compose [type=file]") && showAttached(target.form));
  addEventListener("click", ({ target }) => {
    if (!target.matches("[data-detach]")) return;
    target.form.elements.pictures.value = "";
    showAttached(target.form);
    target.form.elements.text.focus();
  });
  addEventListener("keydown", (event) => {
    const sends = event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.isComposing;
    if (sends && event.target.matches("form.compose textarea")) event.target.form.requestSubmit();
  });
}
