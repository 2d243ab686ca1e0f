// The workbench: its points, and a fit after every change.
import { $, ask, counted, figure, make, request, tell } from "./common.js";
import { setParameters, settings, watchControls } from "./controls.js";
import { clicked, draw, viewAround } from "./plot.js";

const MOST_POINTS = Number(document.body.dataset.points);
const MOST_BYTES = Number(document.body.dataset.bytes);
// A point is [x, y, class]. `table` is the loaded file, and `columns` are the ones chosen from it.
const EMPTY = { points: [], view: [0, 10, 0, 10], names: ["x", "y", "class"], classes: [..."ABCDEF"], table: null, columns: [], notes: "" };

const history = [];
let sheet = EMPTY;
let fit = null; // stays on the plot until the next one arrives
let fitting = false;
let outdated = false;

const byClass = () => $("model").value === "svc";
const bench = () => ({ points: sheet.points, view: sheet.view, ...settings() });

export function showWorkbench() {
  const { table, columns, classes, points, notes } = sheet;
  const fill = (id, names, chosen) => $(id).replaceChildren(...names.map((name, n) => new Option(name, n, false, n === chosen)));
  fill("class", classes, $("class").selectedIndex);
  $("class-choice").hidden = !byClass();
  $("columns").hidden = !table;
  if (table) {
    $("column-choice").hidden = !byClass() || !table.classes.length;
    const offered = { x: table.numbers, y: table.numbers, class: table.classes };
    Object.entries(offered).forEach(([id, some], n) => fill(`column-${id}`, some.map((column) => column.name), columns[n]));
  }
  tell($("file-notes"), notes);
  $("undo").disabled = !history.length;
  $("save").disabled = $("clear").disabled = !points.length;
  draw(sheet, fit, byClass());
  refit();
}

function change(next) {
  history.push(sheet);
  replace(next);
}

function replace(next) {
  if (next.view !== sheet.view || !next.points.length) fit = null;
  sheet = next;
  tell($("tuned"), "");
  showWorkbench();
}

/** One request at a time. Changes made meanwhile are fitted together afterwards. */
async function refit() {
  outdated = true;
  if (fitting) return;
  $("board").ariaBusy = fitting = true;
  while (outdated) {
    outdated = false;
    const asked = bench();
    let [answer, problem] = [null, ""];
    try {
      if (asked.points.length) answer = await ask("/fit", asked);
    } catch (error) {
      problem = error.message;
    }
    if (asked.model !== $("model").value || asked.points !== sheet.points) continue;
    fit = answer && { ...answer, support: answer.support.map((n) => asked.points[n]) };
    tell($("message"), problem, asked.points.length > 1);
    showReadout();
    await draw(sheet, fit, byClass());
  }
  $("board").ariaBusy = fitting = false;
}

function showReadout() {
  const facts = { Points: sheet.points.length };
  if (fit) {
    const { accuracy, r2, rmse } = fit.quality;
    facts["Support vectors"] = fit.support.length;
    Object.assign(facts, byClass() ? { Accuracy: figure(accuracy, 3) } : { "R²": figure(r2), RMSE: figure(rmse, 3) });
    facts[`Cross-validated ${byClass() ? "accuracy" : "R²"}`] = figure(fit.held_out, byClass() ? 3 : 4);
    if (!byClass()) facts.Tube = `± ${figure(fit.tube, 3)}`;
    facts["Fit time"] = `${figure(1000 * fit.seconds, 2)} ms`;
  }
  $("readout").replaceChildren(...Object.entries(facts).map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

function fromColumns(table, columns) {
  const [x, y, kind] = [table.numbers[columns[0]], table.numbers[columns[1]], table.classes[columns[2]]];
  const rows = x.values.map((value, row) => [value, y.values[row], kind ? kind.values[row] : 0]);
  const whole = rows.filter((row) => !row.slice(0, byClass() ? 3 : 2).includes(null));
  const points = whole.map(([across, up, code]) => [across, up, code ?? 0]);
  const blanks = rows.length - points.length;
  const labels = kind?.labels ?? [];
  return {
    table,
    columns,
    points,
    loaded: points,
    view: points.length ? viewAround(points) : EMPTY.view,
    names: [x.name, y.name, kind?.name ?? "class"],
    classes: [...new Set([...labels, ...EMPTY.classes])].slice(0, EMPTY.classes.length),
    notes: [...table.notes, blanks ? `Left out ${counted(blanks, "row")} with a blank or a word in these columns.` : ""].join(" "),
  };
}

function example() {
  const noise = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  const points = Array.from({ length: 60 }, (_, n) => {
    const [x, kind, angle] = [0.3 + (9.4 * n) / 59, n % 2, (Math.PI * n) / 59];
    const moon = [3.8 + 2.4 * kind + 2.5 * Math.cos(angle) + 0.4 * noise(), 4.2 + 1.6 * kind + (kind ? -3.5 : 3.5) * Math.sin(angle) + 0.4 * noise()];
    const wave = [x, 3.8 + 0.2 * x + 2.2 * Math.sin(x) + 0.45 * noise()];
    return [...(byClass() ? moon : wave).map((value) => Number(value.toFixed(3))), byClass() ? kind : 0];
  });
  return { ...EMPTY, points };
}

/** Runs an action on an event, and shows its failure in `where`. */
function on(id, event, action, where = "file-notes") {
  $(id).addEventListener(event, async (happened) => {
    try {
      await action(happened);
    } catch (error) {
      tell($(where), error.message, true);
    }
  });
}

on("plot", "click", (event) => {
  const click = clicked(event, sheet);
  if (!click) return;
  if (click.under < 0 && sheet.points.length >= MOST_POINTS) throw new Error(`The workbench holds ${counted(MOST_POINTS, "point")} at most.`);
  const added = [click.x, click.y, byClass() ? $("class").selectedIndex : 0];
  change({ ...sheet, points: click.under < 0 ? [...sheet.points, added] : sheet.points.toSpliced(click.under, 1) });
});
on("example", "click", () => change(example()));
on("clear", "click", () => change(EMPTY));
on("undo", "click", () => replace(history.pop()));
on("load", "click", () => $("file").click());
on("file", "change", async () => {
  const [file] = $("file").files;
  $("file").value = ""; // so that the same file can be loaded again
  if (file.size > MOST_BYTES) throw new Error(`The workbench takes files of up to ${MOST_BYTES / 2 ** 20} MB. Use svmfleet tune for this one.`);
  const table = await ask("/load", file);
  change(fromColumns(table, [0, byClass() ? 1 : table.numbers.length - 1, table.classes.length - 1]));
});
on("columns", "change", () => change(fromColumns(sheet.table, ["x", "y", "class"].map((id) => $(`column-${id}`).selectedIndex))));
on("save", "click", async () => {
  const { points, names, classes } = sheet;
  const response = await request("/save", { points, names, classes: byClass() ? classes : null });
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: "points.csv" }).click();
});
on("tune", "click", async () => {
  const asked = bench();
  $("tune").disabled = true;
  tell($("tuned"), "Tuning…");
  const { params, trials, seconds } = await ask("/tune", { ...asked, params: {} }).finally(() => ($("tune").disabled = false));
  const now = bench();
  if (["points", "model", "kernel"].some((key) => asked[key] !== now[key])) return;
  setParameters(params);
  tell($("tuned"), `The best of ${counted(trials, "candidate")}, found in ${figure(seconds, 2)} s.`);
  refit();
}, "tuned");

watchControls((control) => {
  tell($("tuned"), "");
  if (control.id !== "model") return refit();
  fit = null;
  if (sheet.points === sheet.loaded) sheet = fromColumns(sheet.table, sheet.columns); // classes need one more column filled
  showWorkbench();
});
