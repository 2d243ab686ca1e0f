// One result: its progress until it is done, then its tabs.
import { $, ask, counted, figure, make, moment, polled, tell } from "./common.js";
import { openExplore } from "./explore.js";
import { attempt } from "./messages.js";
import { openOptimise } from "./optimise.js";
import { openPredict } from "./predict.js";
import { act, actionsFor, resultAddress, resultPath, stageText } from "./results.js";
import { buttons, onAction, update } from "./rows.js";

const STATES = {
  cancelled: "Cancelled. What it had finished is kept.",
  elsewhere: "Another svmfleet ui is running this search.",
  interrupted: "The page was stopped before this search had ended. What it had finished is kept.",
};
const TABS = { report: openReport, predict: openPredict, explore: openExplore, optimise: openOptimise, keep: openKeep };

let [name, tab] = ["", "report"];
let about = null; // of the finished result that is shown
let opened = new Set(); // the tabs that have been filled for it

export function showResult(wanted, wantedTab) {
  if (wanted !== name) {
    for (const part of document.querySelectorAll("#result-run, #result-tabs, .tab")) part.hidden = true;
    tell($("result-title"), "");
  }
  [name, tab] = [wanted, Object.hasOwn(TABS, wantedTab) ? wantedTab : "report"];
  refresh();
}

const refresh = polled($("result-view"), async (outdated) => {
  let entry;
  await attempt($("result-problem"), async () => {
    entry = await ask(resultPath(name));
    const same = about?.name === entry.name && about.started === entry.started;
    if (entry.state !== "done") about = null;
    else if (!same)
      [about, opened] = [
        { ...(await ask(`${resultPath(entry.name)}/about`)), ...entry, path: resultPath(entry.name) },
        new Set(),
      ];
    if (outdated()) return;
    showEntry(entry);
    showTabs();
  });
  return !["running", "elsewhere"].includes(entry?.state);
});

function showEntry(entry) {
  const { state, targets, table, started, on_fleet, progress, reason, expected } = entry;
  tell($("result-title"), targets.length ? `A model of ${targets.join(", ")}` : "A job of the fleet");
  tell(
    $("result-source"),
    [table, moment(started), on_fleet && "on the fleet", expected && `${expected} on held-out rows`]
      .filter(Boolean)
      .join(" · "),
  );
  $("result-run").hidden = state === "done";
  $("result-bar").hidden = !progress;
  if (progress) {
    $("result-bar").value = progress.fraction;
    const best = progress.best === null ? "" : `, best score ${figure(progress.best)}`;
    tell(
      $("result-state"),
      `Now ${stageText(progress)}: ${counted(progress.evaluations, "candidate")} tried${best}. It goes on if you close this tab.`,
    );
  } else {
    tell($("result-state"), STATES[state] ?? reason, state === "failed");
  }
  update($("result-actions"), make("div", {}, buttons(actionsFor(entry))));
}

function showTabs() {
  $("result-tabs").hidden = !about;
  for (const link of $("result-tabs").children) {
    const own = link.dataset.tab;
    link.href = `${resultAddress(name)}/${own}`;
    link.ariaCurrent = own === tab;
    link.hidden =
      (own === "explore" && about?.forecast) || (own === "optimise" && (about?.forecast || about?.classes.length > 0));
    $(`${own}-tab`).hidden = !about || own !== tab;
  }
  if (about && !opened.has(tab)) TABS[tab](about);
  if (about) opened.add(tab);
}

function openReport({ path, files }) {
  const has = files.includes("report.html");
  $("no-report").hidden = has;
  $("report-link").href = `${path}/report`;
  $("report-link").hidden = !has;
  // A new frame, since a new address in the old one would become a step of the browser's history.
  $("report").replaceWith(
    Object.assign($("report").cloneNode(), { src: has ? `${path}/report` : "about:blank", hidden: !has }),
  );
}

function openKeep({ path, folder, files, command }) {
  const address = (file) => `${path}/files/${encodeURIComponent(file)}`;
  $("model-link").href = address("model.svmf");
  tell($("result-folder"), folder);
  $("result-files").replaceChildren(
    ...files.map((file) => make("li", {}, make("a", { href: address(file), download: file }, file))),
  );
  tell($("search-command"), command);
}

onAction($("result-actions"), async (action) => {
  let done;
  await attempt($("result-problem"), async () => (done = await act(action, name)));
  if (done && action === "delete") location.hash = "#results";
  else if (done) refresh();
});
