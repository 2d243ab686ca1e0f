// The workbench: its points, and a fit after every change.
import { $, ask, counted, download, figure, inTurn, make, tell } from "./common.js";
import { attempt, showNotes } from "./messages.js";
import { reader } from "./reader.js";
import { setSettings, settings, watchControls } from "./workbench_controls.js";
import { clicked, draw, watchPlane } from "./workbench_plot.js";
import { EMPTY, example, fromColumns } from "./workbench_sheets.js";

const MOST_POINTS = Number(document.body.dataset.points);

const kept = JSON.parse(sessionStorage.workbench ?? "{}"); // from before a reload
const history = []; // earlier sheets, and the settings that Tune replaced
let sheet = kept.sheet ?? EMPTY;
let fit = null; // stays on the plot until the next one arrives
let tuned = null; // what Tune last chose, and its cross-validated score

const byClass = () => $("model").value === "svc";
const fitted = () => sheet.points.filter((point) => !byClass() || point[2] !== null);
const bench = () => ({ points: fitted(), view: sheet.view, ...settings() });

export function showWorkbench() {
  const { table, columns, classes, points, notes } = sheet;
  const fill = (id, options, chosen) =>
    $(id).replaceChildren(...options.map(([n, name]) => new Option(name, n, false, n === chosen)));
  fill("class", [...classes.entries()], $("class").selectedIndex);
  $("class-choice").hidden = $("column-choice").hidden = !byClass();
  $("axes").hidden = !table;
  if (table) {
    const offered = (some) => some.map(({ name }, n) => [n, name]);
    fill("column-x", offered(table.numbers), columns[0]);
    fill(
      "column-y",
      offered(table.numbers).filter(([n]) => !table.numbers[n].dated),
      columns[1],
    );
    fill("column-class", [[-1, "(none)"], ...offered(table.classes)], columns[2]);
  }
  const unclassed = points.length - fitted().length;
  showNotes($("file-notes"), [
    ...notes,
    ...(unclassed ? [`Left out of the fit: ${counted(unclassed, "point")} with no class.`] : []),
  ]);
  $("undo").disabled = !history.length;
  $("save").disabled = $("clear").disabled = !points.length;
  draw(sheet, fit, byClass());
  refit();
}

function change(next) {
  history.push({ sheet });
  replace(next);
}

function replace(next) {
  if (next.view !== sheet.view || !next.points.length) fit = null;
  sheet = next;
  tell($("tuned"), "");
  showWorkbench();
}

const refit = inTurn($("board"), async () => {
  const [asked, model, shown] = [bench(), $("model").value, sheet];
  let [answer, problem] = [null, ""];
  try {
    if (byClass() && sheet.refusal && !asked.points.length) problem = sheet.refusal;
    else if (sheet.points.length) answer = await ask("workbench/fit", asked);
  } catch (error) {
    problem = error.message;
  }
  if (model !== $("model").value || shown !== sheet) return;
  fit = answer && { ...answer, support: answer.support.map((n) => asked.points[n]) };
  if (fit && tuned?.bench === JSON.stringify(asked)) fit.held_out ??= tuned.score;
  tell($("message"), problem, sheet.points.length > 1);
  showReadout();
  await draw(sheet, fit, byClass());
});

function showReadout() {
  const facts = { Points: fitted().length };
  if (fit) {
    const { accuracy, r2, rmse } = fit.quality;
    facts["Support vectors"] = fit.support.length;
    Object.assign(facts, byClass() ? { Accuracy: figure(accuracy, 3) } : { "R²": figure(r2), RMSE: figure(rmse, 3) });
    facts[`Cross-validated ${byClass() ? "accuracy" : "R²"}`] = figure(fit.held_out, byClass() ? 3 : 4);
    if ($("model").value.endsWith("svr")) facts.Tube = `± ${figure(fit.tube, 3)}`;
    facts["Fit time"] = `${figure(1000 * fit.seconds, 2)} ms`;
  }
  $("readout").replaceChildren(
    ...Object.entries(facts).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))),
  );
}

async function tune() {
  const asked = bench();
  const { params, better, score, trials, seconds } = await ask("workbench/tune", asked);
  if (JSON.stringify(asked) !== JSON.stringify(bench())) return "";
  if (better) {
    history.push({ sheet, settings: settings(true) });
    setSettings({ ...asked, params });
  }
  tuned = { bench: JSON.stringify(bench()), score };
  showWorkbench();
  const among = `${counted(trials, "candidate")}, tried in ${figure(seconds, 2)} s.`;
  return better ? `The best of ${among}` : `Your setting stays: it is as good as any of ${among}`;
}

const file = reader($("bench-reader"), $("bench-problem"), () =>
  attempt($("bench-problem"), async () => {
    const table = await ask("workbench/load", { upload: file.upload, options: file.options() });
    file.showSheets(table.sheets);
    change(fromColumns(table, table.chosen));
  }),
);

/** Runs an action on an event, and shows its failure. */
const on = (id, event, action) => $(id).addEventListener(event, () => attempt($("bench-problem"), action));

watchPlane((place) =>
  attempt($("bench-problem"), () => {
    const click = clicked(place, sheet);
    if (!click) return;
    if (click.under < 0 && sheet.points.length >= MOST_POINTS)
      throw new Error(`The workbench holds ${counted(MOST_POINTS, "point")} at most.`);
    const added = [click.x, click.y, byClass() ? $("class").selectedIndex : null];
    change({ ...sheet, points: click.under < 0 ? [...sheet.points, added] : sheet.points.toSpliced(click.under, 1) });
  }),
);
for (const [id, next] of [
  ["example", () => example(byClass())],
  ["clear", () => EMPTY],
]) {
  on(id, "click", () => {
    file.use(null, "");
    change(next());
  });
}
on("undo", "click", () => {
  const earlier = history.pop();
  if (earlier.settings) {
    setSettings(earlier.settings);
    fit = null;
  }
  replace(earlier.sheet);
});
on("axes", "change", () =>
  change(
    fromColumns(
      sheet.table,
      ["x", "y", "class"].map((id) => Number($(`column-${id}`).value)),
    ),
  ),
);
on("save", "click", () => {
  const { points, names, classes, dated } = sheet;
  return download("workbench/save", { points, names, classes, dated }, "points.csv");
});
$("tune").addEventListener("click", async () => {
  if ($("tune").ariaDisabled === "true") return;
  $("tune").ariaDisabled = true;
  tell($("tuned"), "Tuning…");
  await tune().then(
    (text) => tell($("tuned"), text),
    (error) => tell($("tuned"), error.message, true),
  );
  $("tune").ariaDisabled = false;
});

watchControls((control) => {
  tell($("tuned"), "");
  if (control.id !== "model") return refit();
  fit = null;
  showWorkbench();
});
if (kept.settings) setSettings(kept.settings);

// A browser keeps some megabytes for a tab, so a wide table's other columns are let go.
addEventListener("pagehide", () => {
  const wide = sheet.table && sheet.table.numbers.length + sheet.table.classes.length > 50;
  sessionStorage.workbench = JSON.stringify({
    sheet: wide ? { ...sheet, table: null } : sheet,
    settings: settings(true),
  });
});
