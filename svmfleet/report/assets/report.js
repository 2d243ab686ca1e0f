// Draws the report's charts, for the screen and again for paper.
"use strict";

const charts = [...document.querySelectorAll(".chart")];

function draw(element) {
  const [traces, layout] = JSON.parse(element.nextElementSibling.textContent);
  const touched = matchMedia("(any-pointer: coarse)").matches; // a finger must scroll the page, not zoom
  return drawChart(element, traces, { ...layout, dragmode: touched ? false : "zoom" }).catch(console.error);
}

addEventListener("beforeprint", () => {
  document.documentElement.classList.add("paper");
  charts.forEach(draw);
});
addEventListener("afterprint", () => document.documentElement.classList.remove("paper"));

(async () => {
  for (const element of charts) {
    await new Promise((resume) => { // lets the page scroll meanwhile; a timer would crawl in a hidden tab
      const channel = new MessageChannel();
      channel.port1.onmessage = resume;
      channel.port2.postMessage(null);
    });
    await draw(element);
  }
  document.body.dataset.drawn = "yes";
})();
