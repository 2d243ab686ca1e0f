// The look of every chart, in the report and in `svmfleet ui`.
"use strict";

const sizeOf = (element) => ({ width: element.clientWidth, height: element.clientHeight });

// plotly.js itself follows only the window, and not while a chart is hidden.
const resizer = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const { width, height } = sizeOf(target);
    const drawn = target.layout;
    if (drawn && width && (width !== drawn.width || height !== drawn.height)) Plotly.relayout(target, { width, height });
  }
});

async function drawChart(element, traces, layout, config = {}) {
  const { fontFamily, color } = getComputedStyle(element);
  const axis = {
    automargin: true,
    zeroline: false,
    gridcolor: "#e9edf2",
    linecolor: "#c5ccd6",
    exponentformat: "e",
    minexponent: 5,
    title: { standoff: 8, font: { size: 12 } },
  };
  const template = {
    layout: {
      font: { family: fontFamily, size: 12, color },
      margin: { l: 50, r: 14, t: 14, b: 44 },
      showlegend: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", bgcolor: "rgba(0, 0, 0, 0)" },
      hovermode: "closest",
      xaxis: axis,
      yaxis: axis,
    },
  };
  resizer.observe(element);
  return Plotly.react(element, traces, { template, ...layout, ...sizeOf(element) }, {
    displaylogo: false,
    modeBarButtons: [["toImage", "resetScale2d"]], // the default set has one that uploads the data
    toImageButtonOptions: { format: "svg", filename: "chart" },
    ...config,
  });
}
