// Some vertices and the edges among them, sized and coloured by their columns.

import { fill, h } from "./dom.js";
import { counted, groupName, keyText, value, vertexLink } from "./format.js";
import { field, select } from "./forms.js";
import { network } from "./network.js";
import { latest } from "./polling.js";

const CATEGORIES = 5;

/** `excerpt` is what the server gave. `others` is the noun for the vertices that it left out. */
export async function vertexDrawing(name, graph, excerpt, others, { centred = false, linkQuery } = {}) {
  const types = Object.entries({ ...graph.vertex_columns, in_degree: "integer", out_degree: "integer" });
  const having = (wanted) => types.filter(([, type]) => wanted.test(type)).map(([column]) => column);
  const size = select(having(/^(integer|float)$/), { onchange: draw });
  const colour = select([["", "nothing"], ...having(/^(?!list)/)], { onchange: draw });
  const [plot, legend] = [h("div", {}), h("ul", { class: "legend" })];
  const drawn = latest(network);

  async function draw() {
    const cells = excerpt.rows.map((row) => (colour.value ? row[colour.value] : null));
    const shaded = graph.vertex_columns[colour.value] === "float" || /^(in|out)_degree$/.test(colour.value);
    const { style, keys } = !colour.value
      ? { style: () => ({ className: "series-0" }) }
      : shaded
        ? shades(cells)
        : categories(cells);
    const discs = excerpt.rows.map((row, at) => ({
      label: keyText(row.vertex),
      title: [
        keyText(row.vertex),
        ...[size, colour].filter((own) => own.value).map((own) => `${own.value} ${cellText(row[own.value])}`),
      ].join(", "),
      size: Number(row[size.value]),
      open: () => location.assign(vertexLink(graph, row.vertex, linkQuery)),
      ...style(cells[at]),
    }));
    if (centred) discs[0].className += " centre";
    plot.replaceChildren(await drawn(name, discs, excerpt.links));
    fill(legend, keys);
  }

  size.value = "in_degree";
  colour.value = having(/^(?!list)/).find((column) => column in graph.vertex_columns) ?? "";
  await draw();
  const omitted = leftOut([excerpt.rows_left_out, others], [excerpt.links_left_out, "link"]);
  const choices = h("div", { class: "fields thirds" }, field("Size by", size), field("Colour by", colour));
  return h("div", { class: "stack" }, choices, plot, h("div", { class: "caption" }, legend, omitted));
}

/** Says what a drawing leaves out. Each amount is a count and its noun. */
export function leftOut(...amounts) {
  const parts = amounts.filter(([amount]) => amount > 0).map(([amount, noun]) => counted(amount, noun));
  return h("p", { class: "muted" }, parts.length ? `Left out: ${parts.join(", ")}.` : "Nothing is left out.");
}

export const cellText = (cell) => (typeof cell === "string" ? groupName(cell) : value(cell));

const key = (className, ...text) => h("li", {}, h("i", { class: className }), text);

function categories(cells) {
  const groups = [...Map.groupBy(cells, (cell) => cell)].filter(([cell]) => cell !== null);
  const commonest = groups
    .sort((a, b) => b[1].length - a[1].length)
    .map(([cell]) => cell)
    .slice(0, CATEGORIES);
  const className = (cell) =>
    cell === null ? "blank" : `series-${commonest.includes(cell) ? commonest.indexOf(cell) : CATEGORIES}`;
  const rest = [
    groups.length > CATEGORIES && key(`series-${CATEGORIES}`, "others"),
    cells.includes(null) && key("blank", "no value"),
  ];
  return {
    style: (cell) => ({ className: className(cell) }),
    keys: [commonest.map((cell) => key(className(cell), groupName(cell))), rest],
  };
}

function shades(cells) {
  const known = cells.filter((cell) => cell !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const style = (cell) =>
    cell === null ? { className: "blank" } : { className: "shaded", shade: (cell - low) / (high - low || 1) };
  const ends = known.length > 0 && [key("shaded", value(low)), key("series-0", value(high))];
  return { style, keys: [ends, cells.includes(null) && key("blank", "no value")] };
}
