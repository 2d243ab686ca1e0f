// The list of results, with the searches that are running or were stopped.
import { $, ask, make, moment, polled } from "./common.js";
import { attempt, showProblem } from "./messages.js";
import { bar, buttons, fillRows, onAction } from "./rows.js";

const STAGES = {
  queued: "waiting for its turn",
  reading: "reading the table",
  sending: "sending the table",
  compile: "compiling the solver",
  waiting: "waiting for the fleet",
  search: "searching",
  finish: "fitting and checking",
};

export const resultAddress = (name) => `#result/${encodeURIComponent(name)}`;
export const resultPath = (name) => `results/${encodeURIComponent(name)}`;
export const stageText = ({ stage, fraction, waiting_for }) =>
  `${waiting_for ? `waiting for ${waiting_for}` : (STAGES[stage] ?? stage)}, ${Math.floor(100 * fraction)}%`;

export function actionsFor({ state, own }) {
  if (state === "running") return ["cancel"];
  if (state === "elsewhere") return [];
  return [...(state === "done" ? [] : ["resume"]), ...(own ? ["delete"] : [])];
}

export async function act(action, name) {
  if (action === "delete" && !confirm(`Delete the folder ${name}, with everything in it?`)) return false;
  await ask(`${resultPath(name)}/${action}`, {});
  return true;
}

function cells(entry) {
  const { name, table, targets, started, state, reason, progress, expected } = entry;
  return [
    make("a", { href: resultAddress(name), title: name }, table || name),
    targets.join(", "),
    moment(started),
    progress
      ? bar(progress.fraction, 1, stageText(progress))
      : reason
        ? make("span", { className: "error" }, `${state}: ${reason}`)
        : state === "elsewhere"
          ? "running in another svmfleet ui"
          : state,
    expected,
    buttons(actionsFor(entry)),
  ];
}

export const showResults = polled($("results-view"), async () => {
  try {
    const entries = await ask("results");
    fillRows(
      $("results"),
      entries.map((entry) => [entry.name, cells(entry)]),
      "There is none yet. Start with New model.",
    );
  } catch (error) {
    showProblem($("results-problem"), error);
  }
});

onAction($("results"), async (action, name) => {
  await attempt($("results-problem"), () => act(action, name));
  showResults();
});
