// The fleet: asks the master every second, and shows its jobs and workers.
import { $, ask, counted, figure, make, tell } from "./common.js";

const STAGES = { waiting: "waiting for a worker", search: "searching", finish: "fitting and checking" };
const MOST_JOBS = 100;
const MOST_CHARTS = 6;
const histories = new Map(); // for each job seen running, a chart and the best scores that it has had

export async function watchFleet() {
  try {
    const { jobs, workers } = await ask("/fleet");
    show(jobs.toSorted((a, b) => (b.state === "running") - (a.state === "running") || b.number - a.number), workers);
  } catch (error) {
    tell($("fleet-state"), error.message, true);
  }
  $("fleet-view").classList.toggle("away", $("fleet-state").matches(".error"));
  setTimeout(watchFleet, 1000);
}

function show(jobs, workers) {
  const total = (key) => workers.reduce((sum, worker) => sum + worker[key], 0);
  const running = jobs.filter((job) => job.state === "running").length;
  const cut = jobs.length > MOST_JOBS ? ` · ${MOST_JOBS} of ${counted(jobs.length, "job")} shown` : "";
  tell($("fleet-state"), `${counted(workers.length, "worker")} · ${total("busy")} of ${counted(total("threads"), "thread")} busy · ${counted(running, "job")} running${cut}`);
  fill("jobs", jobs.slice(0, MOST_JOBS).map(jobCells), "No job has been submitted.");
  fill("workers", workers.map(workerCells), "No worker has joined.");
  jobs.filter((job, n) => n < MOST_CHARTS || histories.has(job.number)).forEach(record);
  for (const [number, { element }] of [...histories].slice(0, -MOST_CHARTS)) {
    Plotly.purge(element.lastChild);
    element.remove();
    histories.delete(number);
  }
}

const bar = (value, max, text) => make("span", {}, make("progress", { value, max }), text);

function jobCells(job) {
  const state = job.state === "running" ? (STAGES[job.stage] ?? job.stage) : job.state;
  return [
    job.number,
    job.name,
    job.search,
    job.error ? make("span", { className: "error" }, `${state}: ${job.error.reason}`) : state,
    bar(job.fraction, 1, `${Math.floor(100 * job.fraction)}%`),
    job.evaluations.toLocaleString("en"),
    job.best === null ? "" : `${job.metric} ${figure(job.best)}`,
  ];
}

function workerCells({ name, busy, threads, memory, tasks, jobs }) {
  return [name, bar(busy, threads, `${busy} of ${threads}`), `${(memory / 2 ** 30).toFixed(1)} GB`, tasks.toLocaleString("en"), jobs.join(", ")];
}

function fill(id, rows, none) {
  const heads = $(id).parentElement.tHead.rows[0].cells;
  const cell = (content, n) => make("td", { className: heads[n].className }, make("bdi", {}, content));
  const empty = make("tr", {}, make("td", { className: "name", colSpan: heads.length }, none));
  $(id).replaceChildren(...(rows.length ? rows.map((cells) => make("tr", {}, ...cells.map(cell))) : [empty]));
}

function record({ number, name, state, metric, evaluations, best }) {
  if (best === null) return;
  if (state === "running" && !histories.has(number)) {
    const caption = make("figcaption", {}, `Job ${number}: `, make("bdi", {}, name));
    histories.set(number, { x: [], y: [], element: make("figure", {}, caption, make("div", { className: "chart" })) });
    $("histories").prepend(histories.get(number).element);
  }
  const history = histories.get(number);
  if (!history) return;
  const { x, y, element } = history;
  if (y.at(-1) === best && y.at(-2) === best) [x, y].forEach((values) => values.pop()); // a flat run needs only its ends
  x.push(evaluations);
  y.push(best);
  const line = { x: [...x], y: [...y], mode: "lines+markers", line: { shape: "hv", color: "#1f63b5" } };
  const layout = { xaxis: { title: { text: "Candidates" } }, yaxis: { title: { text: `Best ${metric.replace(/[^\w-]/g, "")}` } } };
  if (element.offsetParent) drawChart(element.lastChild, [line], layout, { staticPlot: true });
}
