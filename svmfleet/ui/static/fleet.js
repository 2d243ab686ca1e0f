// The fleet: its jobs and workers, as the master gives them every second.
import { $, ask, counted, figure, make, moment, polled, tell } from "./common.js";
import { showHistories } from "./fleet_charts.js";
import { attempt } from "./messages.js";
import { resultAddress, stageText } from "./results.js";
import { bar, buttons, fillRows, onAction } from "./rows.js";

const MOST_JOBS = 100;
const PATIENCE = 3000; // milliseconds without an answer, after which the view says so
const ACTIONS = {
  running: ["cancel"],
  done: ["open", "delete"],
  failed: ["resume", "delete"],
  cancelled: ["resume", "delete"],
};

export const showFleet = polled($("fleet-view"), async () => {
  if (!$("fleet-state")) return true;
  const slow = setTimeout(() => showAway("The master is not answering."), PATIENCE);
  try {
    const { jobs, workers } = await ask("fleet");
    show(
      jobs.toSorted((a, b) => (b.state === "running") - (a.state === "running") || b.number - a.number),
      workers,
    );
  } catch (error) {
    showAway(error.message);
  }
  clearTimeout(slow);
});

function showAway(reason) {
  if (!$("fleet-view").matches(".away"))
    tell($("fleet-state"), `${reason} What is shown below may be out of date.`, true);
  $("fleet-view").classList.add("away");
}

function show(jobs, workers) {
  const present = workers.filter(({ state }) => state === "ready" || state === "resting");
  const lost = workers.filter(({ state }) => state === "lost").length;
  const total = (key) => present.reduce((sum, worker) => sum + worker[key], 0);
  const running = jobs.filter((job) => job.state === "running");
  const cut = jobs.length > MOST_JOBS ? ` · ${MOST_JOBS} of ${counted(jobs.length, "job")} shown` : "";
  $("fleet-view").classList.remove("away");
  tell(
    $("fleet-state"),
    `${counted(present.length, "worker")}${lost ? `, and ${lost} lost` : ""} · ${total("busy")} of ${counted(total("threads"), "thread")} busy · ${counted(running.length, "job")} running${cut}`,
  );
  fillRows(
    $("jobs"),
    jobs.slice(0, MOST_JOBS).map((job) => [JSON.stringify({ number: job.number, id: job.id }), jobCells(job)]),
    "The master has no jobs.",
  );
  fillRows(
    $("workers"),
    workers.map((worker, n) => [n, workerCells(worker)]),
    "No worker has joined.",
  );
  showHistories(running);
}

function jobCells(job) {
  const ended = job.error ? make("span", { className: "error" }, `${job.state}: ${job.error.reason}`) : job.state;
  return [
    job.number,
    job.name,
    job.targets.join(", ") +
      (job.target_count > job.targets.length ? ` and ${job.target_count - job.targets.length} more` : ""),
    job.submitted ? moment(job.submitted) : "",
    job.state === "running" ? bar(job.fraction, 1, stageText(job)) : ended,
    job.evaluations.toLocaleString("en"),
    job.best === null ? "" : `${job.metric} ${figure(job.best)}`,
    buttons(ACTIONS[job.state]),
  ];
}

function workerCells({ name, busy, threads, memory, tasks, jobs, state, note }) {
  const doing =
    state === "ready"
      ? bar(busy, threads, `${busy} of ${counted(threads, "thread")} busy`)
      : make("span", { className: state === "left" ? "" : "error" }, note);
  return [name, doing, `${(memory / 2 ** 30).toFixed(1)} GB`, tasks.toLocaleString("en"), jobs.join(", ")];
}

onAction($("fleet-view"), async (action, key) => {
  const job = JSON.parse(key);
  if (action === "delete" && !confirm(`Delete job ${job.number} from the master, with its data and its result?`))
    return;
  await attempt($("jobs-problem"), async () => {
    const folder = await ask(`fleet/${action}`, job);
    if (action === "open") location.hash = resultAddress(folder);
  });
  showFleet();
});
