// Find settings: aims and limits in, and the settings that meet them out.
import { $, ask, download, figure, inTurn, make, tell } from "./common.js";
import { dateText, leading } from "./explore.js";
import { optionsOf } from "./forms.js";
import { attempt, showNotes } from "./messages.js";
import { fillRows, table } from "./rows.js";

let about, found; // the result, and the specification whose settings are shown
let wishes = []; // for each column, its name and its controls

export async function openOptimise(result) {
  about = result;
  $("wanted").hidden = $("optimised").hidden = true;
  await attempt($("optimise-problem"), async () => {
    const { inputs, spans } = await ask(`${result.path}/knobs`);
    wishes = [
      ...result.targets.map((name, t) => wish({ name, low: spans[t][0], high: spans[t][1] }, true)),
      ...leading(inputs).map((input) => wish(input, false)),
    ];
    $("wishes").replaceChildren();
    fillRows(
      $("wishes"),
      wishes.map(({ name, span, aim, least, most, fixed }) => [
        name,
        [name, span, aim ?? "", least ?? "", most ?? "", fixed ?? ""],
      ]),
    );
    $("wanted").hidden = false;
  });
}

function wish({ name, categories, dated, low, high }, isTarget) {
  const box = (what, type = "number") => make("input", { type, step: "any", ariaLabel: `${name} ${what}` });
  const select = (what, values) =>
    make("select", { ariaLabel: `${name} ${what}` }, ...["", ...values].map((value) => new Option(value, value)));
  if (categories) return { name, span: "categories", fixed: select("fixed at", categories) };
  if (dated)
    return {
      name,
      span: [low, high].map((end) => dateText(end).slice(0, 10)).join(" to "),
      fixed: box("fixed at", "date"),
    };
  const span = isTarget
    ? make("b", {}, `target, about ${figure(low, 3)} to ${figure(high, 3)}`)
    : `${figure(low, 6)} to ${figure(high, 6)}`;
  return {
    name,
    span,
    isTarget,
    aim: select("aim", ["maximise", "minimise"]),
    least: box("at least"),
    most: box("at most"),
    fixed: isTarget ? null : box("fixed at"),
  };
}

/** As the options of svmfleet optimise. */
function specification() {
  const wanted = { maximise: [], minimise: [], require: [], range: [], fix: [], ...optionsOf($("wanted")) };
  for (const { name, isTarget, aim, least, most, fixed } of wishes) {
    if (aim?.value) wanted[aim.value].push(name);
    if (least?.value || most?.value)
      wanted[isTarget ? "require" : "range"].push(`${name}=${least.value}:${most.value}`);
    if (fixed?.value) wanted.fix.push(`${name}=${fixed.value}`);
  }
  return wanted;
}

/** A line for each column and a column for each setting, since there are few settings. */
function turned(columns) {
  const settings = columns[0].cells.map((_, n) => ({
    name: `Setting ${n + 1}`,
    cells: columns.map(({ cells }) => cells[n]),
  }));
  return table([{ name: "", cells: columns.map(({ name }) => name) }, ...settings]);
}

const find = inTurn($("optimise-tab"), async () => {
  const [wanted, { path }] = [specification(), about];
  $("optimised").hidden = true;
  tell($("optimise-state"), "Searching…");
  await attempt($("optimise-problem"), async () => {
    const { columns, notes, command } = await ask(`${path}/optimise`, wanted);
    if (path !== about.path) return;
    found = wanted;
    $("settings").replaceChildren(turned(columns));
    showNotes($("optimise-notes"), notes);
    tell($("optimise-command"), command);
    $("optimised").hidden = false;
    $("optimised").scrollIntoView({ block: "nearest" });
  });
  tell($("optimise-state"), "");
});

$("wanted").addEventListener("submit", (event) => {
  event.preventDefault();
  find();
});
for (const button of $("optimised").querySelectorAll("button.main")) {
  button.addEventListener("click", () =>
    attempt($("optimise-problem"), () => download(`${about.path}/${button.value}`, found, button.value)),
  );
}
