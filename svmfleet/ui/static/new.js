// A new model: from a file and the uses of its columns to a running search.
import { $, ask, counted, inTurn, make, tell } from "./common.js";
import { optionsOf, setValue, watchForm } from "./forms.js";
import { USES, attempt, showNotes } from "./messages.js";
import { reader } from "./reader.js";
import { resultAddress } from "./results.js";
import { fillRows } from "./rows.js";

const ONE_COLUMN = ["time_column", "weight", "fold_column"];
const uses = new Map(); // each shown column's name, and the control for its use
let unread = false;
let middle = []; // the range of a wide table's columns that are not listed
let unused = []; // the columns that were left out unasked, such as row numbers

const file = reader($("new-reader"), $("table-problem"), (isNew) => {
  if (isNew) {
    uses.clear();
    $("new-form").reset();
  }
  unread = true;
  refresh();
});

const useOf = (control) => JSON.parse(control.value);
const columnsFor = (...wanted) =>
  [...uses]
    .filter(([, control]) =>
      useOf(control)
        .split(" ")
        .some((use) => wanted.includes(use)),
    )
    .map(([name]) => name);

function asked() {
  const options = { ...file.options(), ...optionsOf($("new-form")) };
  for (const use of Object.keys(USES).filter((use) => use && columnsFor(use).length)) {
    options[use] = ONE_COLUMN.includes(use) ? columnsFor(use)[0] : columnsFor(use);
  }
  // This option lists every feature.
  if (options.features) options.features = [...columnsFor("", "features", "categorical"), ...middle];
  if (options.horizon === 1) options.lags ??= "auto"; // one step is the default, and alone asks for no forecast
  return { upload: file.upload, options };
}

function showColumns({ rows, width, unlisted, sheets, notes, columns }) {
  middle = unlisted;
  const before = new Map(uses);
  uses.clear();
  for (const { name } of columns) {
    const choices = Object.entries(USES).map(([use, text]) => new Option(text, JSON.stringify(use)));
    uses.set(name, make("select", { ariaLabel: `Use of ${name}` }, ...choices));
    uses.get(name).dataset.column = name;
    setValue(uses.get(name), before.has(name) ? useOf(before.get(name)) : "");
  }
  if (!columnsFor("target").length) setValue(uses.get(columns.at(-1).name), "target");
  $("columns").replaceChildren();
  fillRows(
    $("columns"),
    columns.map(({ name, cells }) => [name, [name, uses.get(name), cells.join(" · ")]]),
  );
  file.showSheets(sheets);
  showNotes($("table-notes"), [`${counted(rows, "row")} and ${counted(width, "column")}.`, ...notes]);
  tell($("columns-cut"), middle.length ? `Columns ${middle} are not listed, and are features.` : "");
}

function showUnderstanding({ understood = [], hints = [], inputs }) {
  showNotes($("understood"), understood);
  showNotes($("hints"), hints);
  unused = inputs ? columnsFor("").filter((name) => !inputs.includes(name)) : [];
  for (const [name, control] of uses) control.options[0].text = unused.includes(name) ? "Not used" : USES[""];
}

async function understand() {
  if (!columnsFor("target").length) throw new Error("Give at least one column the use “Target”.");
  return ask("understand", asked());
}

const refresh = inTurn($("new-view"), async () => {
  if (unread) {
    unread = false;
    showNotes($("table-notes"), []);
    const read = await attempt($("table-problem"), async () =>
      showColumns(await ask("outline", { upload: file.upload, options: file.options() })),
    );
    $("new-form").hidden = !read;
    $("columns").closest(".tall").scrollTop = uses.get(columnsFor("target")[0])?.closest("tr").offsetTop; // of a long list
  }
  if ($("new-form").hidden) return;
  let understanding = {};
  await attempt($("new-problem"), async () => (understanding = await understand()));
  showUnderstanding(understanding);
});

watchForm($("new-form"), (changed) => {
  const use = changed.dataset.column ? useOf(changed) : "";
  for (const [name, control] of [...uses].filter(([, other]) => other !== changed)) {
    if (ONE_COLUMN.includes(use) && useOf(control) === use) setValue(control, "");
    if (use.endsWith("features") && unused.includes(name)) setValue(control, "ignore"); // or the list would bring it in
  }
  refresh();
});

for (const button of $("new-form").querySelectorAll("button.main")) {
  button.addEventListener("click", async () => {
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = true;
    await attempt($("new-problem"), async () => {
      await understand();
      location.hash = resultAddress(await ask("results", { ...asked(), on_fleet: button.id === "run-on-fleet" }));
    });
    button.ariaDisabled = false;
  });
}
