// The workbench's sheets of points: an empty one, an example, and one from a file's columns.
import { counted } from "./common.js";
import { viewAround } from "./workbench_plot.js";

// A point is [x, y, class], and its class may be null. `table` is the loaded file, and `columns` are chosen from it.
export const EMPTY = {
  points: [],
  view: [0, 10, 0, 10],
  names: ["x", "y", "class"],
  classes: [..."ABCDEF"],
  dated: false,
  table: null,
  columns: [],
  notes: [],
};

export function fromColumns(table, columns) {
  const [x, y, kind] = [table.numbers[columns[0]], table.numbers[columns[1]], table.classes[columns[2]]];
  const rows = x.values.map((value, row) => [value, y.values[row], kind?.values[row] ?? null]);
  const points = rows.filter(([across, up]) => across !== null && up !== null);
  const blanks = rows.length - points.length;
  return {
    table,
    columns,
    points,
    view: points.length ? viewAround(points) : EMPTY.view,
    names: [x.name, y.name, kind?.name ?? "class"],
    classes: [...new Set([...(kind?.labels ?? []), ...EMPTY.classes])].slice(0, EMPTY.classes.length),
    dated: x.dated,
    refusal: kind?.refusal, // why its classes cannot be shown
    notes: [
      ...table.notes,
      ...(blanks ? [`Left out ${counted(blanks, "row")} with a blank or a word in x or y.`] : []),
    ],
  };
}

export function example(byClass) {
  const noise = () => Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
  const points = Array.from({ length: 60 }, (_, n) => {
    const [x, kind, angle] = [0.3 + (9.4 * n) / 59, n % 2, (Math.PI * n) / 59];
    const moon = [
      3.8 + 2.4 * kind + 2.5 * Math.cos(angle) + 0.4 * noise(),
      4.2 + 1.6 * kind + (kind ? -3.5 : 3.5) * Math.sin(angle) + 0.4 * noise(),
    ];
    const wave = [x, 3.8 + 0.2 * x + 2.2 * Math.sin(x) + 0.45 * noise()];
    return [...(byClass ? moon : wave).map((value) => Number(value.toFixed(3))), byClass ? kind : null];
  });
  return { ...EMPTY, points };
}
