// Shows the view that the address names, such as #results or #result/NAME/predict.
import { $ } from "./common.js";
import { showFleet } from "./fleet.js";
import "./new.js";
import { showResult } from "./result.js";
import { showResults } from "./results.js";
import { showWorkbench } from "./workbench.js";

const VIEWS = { new() {}, results: showResults, result: showResult, fleet: showFleet, workbench: showWorkbench };

function show() {
  const [named, ...rest] = location.hash.slice(1).split("/").map(decodeURIComponent);
  const view = Object.hasOwn(VIEWS, named) ? named : "new";
  for (const other in VIEWS) $(`${other}-view`).hidden = other !== view;
  for (const link of document.querySelectorAll("header a")) link.ariaCurrent = link.hash.startsWith(`#${view}`);
  VIEWS[view](...rest);
}

addEventListener("hashchange", show);
show();
