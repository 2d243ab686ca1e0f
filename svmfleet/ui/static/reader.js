// Loads a file, with the controls that say how to read it.
import { ask, make } from "./common.js";
import { optionsOf, setValue, watchForm } from "./forms.js";
import { attempt, choice, worded } from "./messages.js";

const MOST_BYTES = Number(document.body.dataset.bytes);

/** `changed` is called when there is a new file, or a new way to read it. */
export function reader(form, problemBox, changed) {
  const [picker, name, sheets, details] = ["[type=file]", ".file-name", ".sheets", "details"].map((part) =>
    form.querySelector(part),
  );
  const own = {
    upload: null,
    options: () => optionsOf(form),
    /** Starts afresh with an upload, or with a table that the server has. */
    use(upload, title, options = {}) {
      own.upload = upload;
      name.textContent = title;
      details.hidden = !title;
      sheets.hidden = true;
      form.reset();
      for (const [option, value] of Object.entries(options)) setValue(form.elements[option], value);
    },
    /** The sheet that was read comes first. */
    showSheets(names) {
      const shown = [...sheets.querySelectorAll("button")].map((button) => button.textContent);
      if (sheets.hidden || !names.every((sheet) => shown.includes(sheet))) {
        sheets.replaceChildren(make("span", {}, "Sheet"), ...names.map((sheet) => choice(form.elements.sheet, sheet)));
      }
      for (const button of sheets.querySelectorAll("button")) button.ariaPressed = button.textContent === names[0];
      sheets.hidden = names.length < 2;
    },
  };

  async function send(file) {
    if (file.size > MOST_BYTES)
      throw new Error(
        `The page takes files of up to ${MOST_BYTES / 2 ** 20} MB. Use the svmfleet command for this one.`,
      );
    const before = name.textContent;
    name.textContent = `Loading ${file.name}…`;
    const upload = await ask(`uploads?name=${encodeURIComponent(file.name)}`, file).finally(
      () => (name.textContent = before),
    );
    own.use(upload, file.name);
  }

  form.querySelector(".load").addEventListener("click", () => picker.click());
  picker.addEventListener("change", async () => {
    const [file] = picker.files;
    picker.value = ""; // so that the same file can be loaded again
    if (file && (await attempt(problemBox, () => send(file)))) changed(true);
  });
  watchForm(form, () => changed(false));
  return own;
}

for (const help of document.querySelectorAll(".options small")) help.replaceChildren(...worded(help, help.textContent));
