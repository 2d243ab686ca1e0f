// A result's predictions for a file.
import { $, ask, counted, download, inTurn, tell } from "./common.js";
import { optionsOf, watchForm } from "./forms.js";
import { attempt, showNotes, showProblem } from "./messages.js";
import { reader } from "./reader.js";
import { table } from "./rows.js";

let about = null;
let chosen = false; // whether there is a table to predict

function asked() {
  const threshold = $("threshold").value && `${$("threshold-class").value}=${$("threshold").value}`;
  const extras = { ...optionsOf($("predict-extras")), threshold: threshold ? [threshold] : [] };
  return { upload: file.upload, options: file.options(), copy: $("predict-copy").checked, extras };
}

const refresh = inTurn($("predict-tab"), async () => {
  const shown =
    chosen && (await attempt($("predict-problem"), async () => show(await ask(`${about.path}/predict`, asked()))));
  $("predicted").hidden = !(shown && chosen); // another result may have been opened meanwhile
});

const file = reader($("predict-reader"), $("predict-problem"), () => {
  chosen = true;
  refresh();
});

function show({ rows, sheets, columns, notes, command }) {
  const shown = columns[0].cells.length;
  file.showSheets(sheets);
  showNotes($("predict-notes"), notes);
  tell($("predict-count"), counted(rows, "row") + (shown < rows ? `, of which these are the first ${shown}.` : "."));
  $("predictions").replaceChildren(table(columns));
  tell($("predict-command"), command);
}

function useOwnTable() {
  file.use(null, about.table, about.reading);
  chosen = true;
  refresh();
}

export function openPredict(result) {
  [about, chosen] = [result, false];
  file.use(null, "");
  showProblem($("predict-problem"), null);
  $("predict-extras").reset();
  $("predicted").hidden = true;
  $("predict-own").hidden = !about.has_table;
  $("predict-copy").checked = !about.forecast;
  $("interval-choice").hidden = about.classes.length > 0;
  for (const label of document.querySelectorAll(".for-classes")) label.hidden = !about.classes.length;
  $("threshold-class").replaceChildren(...about.classes.map((label) => new Option(label, label)));
  tell(
    $("predict-about"),
    about.forecast
      ? "Give a history, and the forecast goes on from its last row."
      : "Give a table with the features' columns. They are matched by name.",
  );
  if (about.forecast && about.has_table) useOwnTable();
}

watchForm($("predict-extras"), refresh);
$("predict-own").addEventListener("click", useOwnTable);
for (const button of $("predicted").querySelectorAll("button.main")) {
  button.addEventListener("click", () =>
    attempt($("predict-problem"), () => download(`${about.path}/${button.value}`, asked(), button.value)),
  );
}
