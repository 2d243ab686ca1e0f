// Shows the view that the address names.
import { $ } from "./common.js";
import { watchFleet } from "./fleet.js";
import { showWorkbench } from "./workbench.js";

const { master } = document.body.dataset;

function show() {
  const fleet = (location.hash || (master && "#fleet")) === "#fleet";
  $("fleet-view").hidden = !fleet;
  $("workbench-view").hidden = fleet;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = (link.hash === "#fleet") === fleet;
  if (!fleet) showWorkbench();
}

addEventListener("hashchange", show);
show();
if (master) watchFleet();
