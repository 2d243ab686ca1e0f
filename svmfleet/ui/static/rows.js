// Tables on the page.
import { make } from "./common.js";

/** Each row is a key and its cells. Only cells that differ are replaced, so a selection and the focus stay. */
export function fillRows(body, rows, none) {
  const heads = [...body.parentElement.tHead.rows[0].cells];
  const wanted = new Map(rows.map(([key, cells]) => [String(key), cells.map((content, n) => cell(heads[n], content))]));
  if (!rows.length) wanted.set("", [make("td", { className: "name", colSpan: heads.length }, none)]);
  for (const row of [...body.rows]) if (!wanted.has(row.dataset.key)) row.remove();
  const old = new Map([...body.rows].map((row) => [row.dataset.key, row]));
  [...wanted].forEach(([key, cells], place) => {
    const row = old.get(key) ?? make("tr", {}, ...cells);
    row.dataset.key = key;
    if (body.rows[place] !== row) body.insertBefore(row, body.rows[place] ?? null);
    cells.forEach((fresh, n) => update(row.cells[n], fresh));
  });
}

function cell(head, content) {
  const made = make("td", { className: head.className }, make("bdi", {}, content));
  made.dataset.head = head.textContent; // stands beside it on a narrow screen
  return made;
}

/** Gives `element` the children of `fresh`, if they differ. */
export function update(element, fresh) {
  if (element.innerHTML === fresh.innerHTML) return;
  const focused = element.contains(document.activeElement);
  element.replaceChildren(...fresh.childNodes);
  if (focused) element.querySelector("button, a")?.focus();
}

/** Buttons whose values are these actions. */
export function buttons(actions) {
  const button = (value) => make("button", { type: "button", value }, value[0].toUpperCase() + value.slice(1));
  return make("span", { className: "actions" }, ...actions.map(button));
}

/** Hears those buttons: `act` gets the action, and the key of its row if it is in one. */
export function onAction(element, act) {
  element.addEventListener(
    "click",
    ({ target }) => target.matches(".actions button") && act(target.value, target.closest("tr")?.dataset.key),
  );
}

export const bar = (value, max, text) =>
  make("span", { className: "bar" }, make("progress", { value, max, ariaHidden: true }), text);

/** From columns, each a name and its cells. */
export function table(columns) {
  const line = (tag, texts) => make("tr", {}, ...texts.map((text) => make(tag, {}, make("bdi", {}, text))));
  const rows = columns[0].cells.map((_, row) =>
    line(
      "td",
      columns.map(({ cells }) => cells[row]),
    ),
  );
  return make(
    "table",
    {},
    make(
      "thead",
      {},
      line(
        "th",
        columns.map(({ name }) => name),
      ),
    ),
    make("tbody", {}, ...rows),
  );
}
