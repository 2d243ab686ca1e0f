// A chart of the best score so far, for each of the first few running jobs.
import { $, make } from "./common.js";

const MOST_CHARTS = 6;
const histories = new Map(); // for each job's number, its figure and the best scores that it has had

export function showHistories(running) {
  const shown = running.filter((job) => job.best !== null).slice(0, MOST_CHARTS);
  for (const [number, history] of histories) {
    if (shown.some((job) => job.number === number)) continue;
    history.figure.remove();
    history.drawn.then(() => Plotly.purge(history.figure.lastChild));
    histories.delete(number);
  }
  shown.forEach(record);
}

function record({ number, name, metric, evaluations, best }) {
  if (!histories.has(number)) {
    const figure = make(
      "figure",
      {},
      make("figcaption", {}, `Job ${number}: `, make("bdi", {}, name)),
      make("div", { className: "chart" }),
    );
    histories.set(number, { x: [], y: [], figure, drawn: Promise.resolve() });
    const later = [...histories.keys()].filter((other) => other > number);
    $("histories").insertBefore(figure, histories.get(Math.min(...later))?.figure ?? null);
  }
  const history = histories.get(number);
  const { x, y, figure } = history;
  if (y.at(-1) === best && y.at(-2) === best) [x, y].forEach((values) => values.pop()); // a flat run needs only its ends
  x.push(evaluations);
  y.push(best);
  const line = { x: [...x], y: [...y], mode: "lines+markers", line: { shape: "hv", color: "#1f63b5" } };
  const layout = {
    xaxis: { title: { text: "Candidates" } },
    yaxis: { title: { text: `Best ${metric.replace(/[^\w-]/g, "")}` } },
  };
  if (figure.offsetParent) history.drawn = drawChart(figure.lastChild, [line], layout, { staticPlot: true });
}
