// What if: a control for each feature, and the model's answer as they move.
import { $, ask, counted, figure, inTurn, make } from "./common.js";
import { attempt } from "./messages.js";

const MOST_KNOBS = 60;
const MOST_CLASSES = 8;
let about, spans, level;
let values = []; // of every input: a number, a category's position, or a date's seconds

export const dateText = (seconds) => new Date(1000 * seconds).toISOString().slice(0, 16);

/** The inputs that get a control, each with its position: those that matter most come first. */
export const leading = (inputs) =>
  inputs
    .map((input, place) => ({ ...input, place }))
    .toSorted((a, b) => b.relevance - a.relevance)
    .slice(0, MOST_KNOBS);

export async function openExplore(result) {
  $("explorer").hidden = true;
  await attempt($("explore-problem"), async () => {
    const knobs = await ask(`${result.path}/knobs`);
    [about, spans, level, values] = [result, knobs.spans, knobs.level, knobs.inputs.map(({ start }) => start)];
    const rest = knobs.inputs.length - MOST_KNOBS;
    const note = `The features that matter most come first, and start at a typical training row.${rest > 0 ? ` The other ${counted(rest, "feature")} stay at that row.` : ""}`;
    $("knobs").replaceChildren(make("p", {}, note), ...leading(knobs.inputs).map(knob));
    $("explorer").hidden = false;
    respond();
  });
}

function knob({ name, place, categories, dated, start, low, high, step }) {
  const id = `knob-${place}`;
  const row = (...controls) =>
    make("div", { className: "parameter" }, make("label", { htmlFor: id }, make("bdi", {}, name)), ...controls);
  const set = (value) => {
    values[place] = value;
    respond();
  };
  if (categories) {
    const options = categories.map((label, code) => new Option(label, code, false, code === start));
    return row(make("select", { id, oninput: ({ target }) => set(target.selectedIndex) }, ...options));
  }
  const unit = dated ? 1000 : 1; // a box counts a date in milliseconds
  const digits = Math.min(Math.max(3 - Math.floor(Math.log10(high - low || 1)), 0), 100);
  const box = make("input", {
    id,
    type: dated ? "datetime-local" : "number",
    step: "any",
    valueAsNumber: start * unit,
  });
  const slider = make("input", {
    type: "range",
    min: low,
    max: high,
    step: step || "any",
    value: start,
    ariaLabel: `${name} slider`,
  });
  box.oninput = () => Number.isNaN(box.valueAsNumber) || set((slider.value = box.valueAsNumber / unit));
  slider.oninput = () => {
    const value = step ? slider.valueAsNumber : Number(slider.valueAsNumber.toFixed(digits));
    box.valueAsNumber = value * unit;
    set(value);
  };
  return row(box, slider);
}

const respond = inTurn($("explore-tab"), () =>
  attempt($("explore-problem"), async () => {
    const { answers, probabilities, outside } = await ask(`${about.path}/respond`, values);
    $("answers").replaceChildren(
      ...answers.map((answer, t) =>
        about.classes.length ? fact(about.targets[t], String(answer[0])) : amount(t, ...answer),
      ),
    );
    const likeliest = [...probabilities.entries()]
      .toSorted((a, b) => b[1] - a[1])
      .slice(0, MOST_CLASSES)
      .toSorted((a, b) => a[0] - b[0]);
    $("answers").append(
      ...likeliest.map(([n, share]) =>
        fact(`Probability of ${about.classes[n]}`, `${(100 * share).toFixed(1)}%`, gauge([0, share])),
      ),
    );
    $("outside").hidden = !outside;
  }),
);

const fact = (name, ...parts) => make("div", {}, make("dt", {}, make("bdi", {}, name)), make("dd", {}, ...parts));

/** Marks, each from a share of the width to another. */
function gauge(...marks) {
  const percent = (share) => Math.min(Math.max(100 * share, 0), 99.5);
  return make(
    "div",
    { className: "gauge" },
    ...marks.map(([from, to]) =>
      make("span", { style: `left: ${percent(from)}%; width: ${percent(to) - percent(from)}%` }),
    ),
  );
}

function amount(t, value, low = value, high = value) {
  const [least, most] = spans[t];
  const share = (at) => (at - least) / (most - least || 1);
  const digits = Math.min(Math.max(4, 3 + Math.ceil(Math.log10(Math.abs(value) / (most - least || Infinity)))), 15);
  const interval =
    low < high
      ? `${100 * level}% interval: ${figure(low, digits)} to ${figure(high, digits)}`
      : "no interval: the error was not estimated on enough rows";
  return fact(
    about.targets[t],
    make("span", {}, figure(value, digits)),
    make("small", {}, interval),
    gauge([low, high].map(share), [value, value].map(share)),
  );
}

$("knobs").addEventListener("submit", (event) => event.preventDefault());
