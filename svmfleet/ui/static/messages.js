// The library's messages on the page: a flag becomes a link to its control, and a question gets buttons.
import { make } from "./common.js";
import { setValue } from "./forms.js";

/** A column's uses: the options that then name it, and what the page calls that. */
export const USES = {
  "": "Feature",
  target: "Target",
  ignore: "Leave out",
  group: "Group",
  "group features": "Group and feature",
  time_column: "Time",
  categorical: "Categories",
  features: "Feature, always",
  known_ahead: "Known ahead",
  weight: "Weight",
  fold_column: "Fold",
};

// What stands on the page for a flag that has no single control.
const WORDS = {
  ...Object.fromEntries(Object.entries(USES).map(([option, use]) => [option, `the use “${use}”`])),
  maximise: "the aim “maximise”",
  minimise: "the aim “minimise”",
  require: "“At least” or “At most”",
  range: "“At least” or “At most”",
  fix: "“Fixed at”",
};

const controlOf = (place, option) => place.closest(".view").querySelector(`[name="${CSS.escape(option)}"]`);

function reveal(control) {
  control.closest("details")?.setAttribute("open", "");
  control.focus();
}

export function worded(place, text) {
  return text.split(/(?<![\w-])--([a-z][a-z-]*)/).map((part, n) => {
    if (n % 2 === 0) return part;
    const option = part.replaceAll("-", "_");
    const control = controlOf(place, option);
    if (!control) return Object.hasOwn(WORDS, option) ? WORDS[option] : `--${part}`;
    return make(
      "button",
      { type: "button", className: "link", onclick: () => reveal(control) },
      control.labels[0].firstChild.textContent.trim(),
    );
  });
}

export function showNotes(list, notes) {
  list.replaceChildren(...notes.map((note) => make("li", {}, ...worded(list, note))));
}

/** A button that gives a control this value, as if the user had. */
export function choice(control, value, text = value || "''") {
  const onclick = () => {
    setValue(control, value);
    control.dispatchEvent(new Event("change", { bubbles: true }));
  };
  return make("button", { type: "button", onclick }, make("bdi", {}, text));
}

/** Without an error, it empties the box. */
export function showProblem(box, error) {
  if (box.dataset.shown === (error?.message ?? "")) return;
  box.dataset.shown = error?.message ?? "";
  box.replaceChildren(...(error ? [make("p", { className: "error" }, ...worded(box, error.message))] : []));
  if (!error?.option) return;
  const control = controlOf(box, error.option);
  const columns = [...box.closest(".view").querySelectorAll("[data-column]")].filter(({ dataset }) =>
    error.choices.includes(dataset.column),
  );
  const answers = control
    ? error.choices.map((value) => choice(control, value))
    : columns.map((use) => choice(use, error.option, use.dataset.column));
  if (answers.length) box.append(make("div", { className: "row" }, ...answers));
  else control?.closest("details")?.setAttribute("open", "");
}

/** Runs `work`, and shows its failure, or none, in `box`. Says whether it went well. */
export async function attempt(box, work) {
  try {
    await work();
    showProblem(box, null);
    return true;
  } catch (error) {
    showProblem(box, error);
    return false;
  }
}
