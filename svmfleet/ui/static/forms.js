// Controls as options. A list's box holds words between semicolons, and '' for the empty word.

function valueOf({ type, value, checked, dataset }) {
  if (dataset.kind === "list") return value.split(";").map((word) => word.trim().replace(/^''$/, ""));
  if (type === "checkbox") return checked;
  return type === "text" ? value : type === "number" ? Number(value) : JSON.parse(value);
}

export function setValue(control, value) {
  control.value =
    control.tagName === "SELECT"
      ? JSON.stringify(value)
      : [value]
          .flat()
          .map((word) => (word === "" ? "''" : word))
          .join("; ");
}

/** The named controls of a form that hold a value, and are offered. */
export function optionsOf(form) {
  const given = [...form.elements].filter(
    (control) => control.name && control.value !== "" && !control.closest("label[hidden]"),
  );
  return Object.fromEntries(given.map((control) => [control.name, valueOf(control)]));
}

/** Calls `changed` when a form's control changes. Enter in a box changes it, and does not leave the page. */
export function watchForm(form, changed) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => target.type === "file" || changed(target));
}
