// The workbench's plot, and the map between its pixels and its coordinates.
import { $, make } from "./common.js";

const COLOURS = ["#1f63b5", "#d9590b", "#2a8a4a", "#8e44ad", "#b08900", "#0e8f9c"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"];
const SIGNS = [..."●■◆▲▼✚"];
const MARGIN = { l: 60, r: 14, t: 8, b: 48, autoexpand: false };
const NEAR = 7; // pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const escaped = (text) => make("span", {}, text).innerHTML; // plotly.js reads tags in every text
const asDate = (seconds) => new Date(1000 * seconds).toISOString().slice(0, -1);

export function draw({ points, view, names, classes, dated }, fit, byClass) {
  const size = points.length > 300 ? 4 : 8;
  const dots = (some, name, sign, marker) => ({
    x: some.map((p) => p[0]),
    y: some.map((p) => p[1]),
    name,
    sign,
    mode: "markers",
    marker,
  });
  const traces = !fit ? [] : byClass ? regions(fit) : curve(fit);
  if (byClass) {
    const members = (code) => points.filter((point) => point[2] === code);
    traces.push(dots(members(null), "No class", "●", { size, color: "#b4bcc8" }));
    classes.forEach((name, code) =>
      traces.push(dots(members(code), name, SIGNS[code], { size, color: COLOURS[code], symbol: SYMBOLS[code] })),
    );
  } else {
    traces.push(dots(points, "Points", "●", { size, color: "#39465a" }));
  }
  const ring = {
    size: size * 2,
    symbol: "circle-open",
    color: byClass ? "#1c2430" : COLOURS[1],
    line: { width: size / 5 },
  };
  if (fit) traces.push(dots(fit.support, "Support vectors", "◯", ring));
  showLegend(traces);
  const axis = (side) => ({
    type: "linear",
    range: view.slice(2 * side, 2 * side + 2),
    title: { text: escaped(names[side]) },
    automargin: false,
    showline: true,
    mirror: true,
  });
  const hint = {
    text: "Click to add points,<br>load a file, or try the example.",
    showarrow: false,
    xref: "paper",
    yref: "paper",
    font: { size: 16 },
  };
  const layout = { xaxis: axis(0), yaxis: axis(1), margin: MARGIN, annotations: points.length ? [] : [hint] };
  if (dated) {
    for (const trace of traces) trace.x = trace.x.map(asDate);
    Object.assign(layout.xaxis, { type: "date", range: layout.xaxis.range.map(asDate) });
  }
  return drawChart($("plot"), traces, layout, { staticPlot: true });
}

/** Outside the plot, where it can take as many lines as it needs. */
function showLegend(traces) {
  const item = ({ name, sign, marker, line }) =>
    make("li", {}, make("span", { style: `color: ${(marker ?? line).color}` }, sign), make("bdi", {}, name));
  $("legend").replaceChildren(...traces.filter(({ sign, x }) => sign && x.length).map(item));
}

function curve({ x, y, tube }) {
  const edge = (side) => ({
    x,
    y: y.map((value) => value + side * tube),
    mode: "lines",
    line: { width: 1, color: "#8fb1da" },
  });
  return [
    edge(-1),
    { ...edge(1), name: "Tube", sign: tube && "▬", fill: "tonexty", fillcolor: "rgba(31, 99, 181, 0.13)" },
    { x, y, name: "Curve", sign: "━", mode: "lines", line: { width: 2.5, color: COLOURS[0] } },
  ];
}

function regions({ x, y, regions, margin }) {
  const colorscale = COLOURS.map((colour, code) => [code / (COLOURS.length - 1), colour]);
  const shade = {
    type: "heatmap",
    x,
    y,
    z: regions,
    zmin: 0,
    zmax: COLOURS.length - 1,
    colorscale,
    opacity: 0.15,
    showscale: false,
  };
  const level = (start, end, size, dash) => ({
    type: "contour",
    x,
    y,
    z: margin,
    showscale: false,
    contours: { start, end, size, coloring: "none" },
    line: { dash, width: 1.3, color: "#39465a" },
  });
  return margin ? [shade, level(0, 0.5, 1, "solid"), level(-1, 1, 2, "dot")] : [shade];
}

/** Calls `press` with the place of a click, or of the cross that the keyboard moves when Enter is pressed. */
export function watchPlane(press) {
  const cross = [50, 50]; // in percent of the plane
  $("plane").addEventListener("click", press);
  $("plane").addEventListener("keydown", (event) => {
    const { left, top, width, height } = $("plane").getBoundingClientRect();
    if (event.key === "Enter")
      press({ clientX: left + (width * cross[0]) / 100, clientY: top + (height * cross[1]) / 100 });
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step = 100 * NEAR * (event.shiftKey ? 6 : 1);
    [width, height].forEach(
      (length, side) =>
        (cross[side] = Math.min(Math.max(cross[side] + (ARROWS[event.key][side] * step) / length, 0), 100)),
    );
    Object.assign($("cross").style, { left: `${cross[0]}%`, top: `${cross[1]}%` });
  });
}

/** For a click inside the axes: its coordinates, and the position of the point under it or -1. */
export function clicked(event, { points, view: [left, right, bottom, top] }) {
  const box = $("plot").getBoundingClientRect();
  const width = box.width - MARGIN.l - MARGIN.r;
  const height = box.height - MARGIN.t - MARGIN.b;
  const across = (event.clientX - box.left - MARGIN.l) / width;
  const up = (box.bottom - MARGIN.b - event.clientY) / height;
  if (across < 0 || across > 1 || up < 0 || up > 1) return null;
  const [x, y] = [between(left, right, across), between(bottom, top, up)];
  const distances = points.map((p) =>
    Math.hypot(((p[0] - x) / (right - left)) * width, ((p[1] - y) / (top - bottom)) * height),
  );
  const least = Math.min(...distances);
  return { x, y, under: least <= NEAR ? distances.indexOf(least) : -1 };
}

/** With no more digits than a click can mean. */
function between(low, high, share) {
  const digits = 4 - Math.floor(Math.log10(high - low));
  return Number((low + share * (high - low)).toFixed(Math.min(Math.max(digits, 0), 100)));
}

export function viewAround(points) {
  return [0, 1].flatMap((side) => {
    const values = points.map((point) => point[side]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const room = 0.06 * (high - low) || 0.06 * Math.abs(low) || 1;
    return [low - room, high + room];
  });
}
