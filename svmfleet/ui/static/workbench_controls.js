// The workbench's model and kernel, and a slider and a number for each parameter.
import { $ } from "./common.js";

const parameters = [...document.querySelectorAll(".parameter")].map((row) => {
  const [number, slider] = row.querySelectorAll("input");
  return { row, number, slider, name: row.dataset.name, log: row.dataset.scale === "log" };
});

/** With the parameters that have an effect, or with all. */
export function settings(all = false) {
  const shown = parameters.filter(({ row }) => all || !row.hidden);
  const params = Object.fromEntries(shown.map(({ name, number }) => [name, number.valueAsNumber]));
  return { model: $("model").value, kernel: $("kernel").value, params };
}

export function setSettings({ model, kernel, params }) {
  [$("model").value, $("kernel").value] = [model, kernel];
  for (const { name, number } of parameters) {
    if (name in params) number.value = params[name];
  }
  arrange();
}

export function watchControls(changed) {
  for (const { number, slider, log } of parameters) {
    slider.addEventListener("input", () => {
      number.value = log ? Number((10 ** slider.value).toPrecision(3)) : slider.value;
    });
  }
  $("controls").addEventListener("input", ({ target }) => {
    if (target.id === "class") return;
    if (target.type !== "range") arrange();
    changed(target);
  });
  arrange();
}

function arrange() {
  const used = ["model", "kernel"].flatMap((id) => $(id).selectedOptions[0].dataset.has.split(" "));
  for (const { row, name, number, slider, log } of parameters) {
    row.hidden = !used.includes(name);
    slider.value = log ? Math.log10(number.value) : number.value;
  }
}
