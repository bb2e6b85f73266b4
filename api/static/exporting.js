// Downloads a graph's vertices or edges as a file.

import { graphPath } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { button, card, dialog } from "./parts.js";
import { downloadButtons } from "./results.js";

const NOUNS = { vertices: "vertex", edges: "edge" };

/** `side` is "vertices" or "edges". `total` is the number of rows that pass `where`. */
export function openExport(graph, side, { where, order_by, columns, total = graph[side] } = {}) {
  const outlet = h("div", {});
  const rows = counted(total, NOUNS[side]);
  const about = where
    ? [`The file will have ${rows}, by the filter `, h("code", {}, where)]
    : `The file will have the whole graph's ${rows}.`;
  const path = `${graphPath(graph.name)}/${side}`;
  const buttons = downloadButtons(path, `${graph.name}-${side}`, outlet, { where, order_by, columns });
  dialog(
    "Export",
    "slim",
    h("h2", {}, `Export the ${side}`),
    h("div", { class: "stack" }, h("p", {}, about), outlet, h("div", { class: "row" }, buttons)),
  );
}

export function exportCard(graph) {
  const opener = (side) => button(`Export the ${side}…`, () => openExport(graph, side));
  const about = "Each file has all the columns. A vertex that has no edge is only in the file of vertices.";
  return card(
    "Export",
    null,
    h("p", { class: "muted" }, about),
    h("div", { class: "row" }, opener("edges"), opener("vertices")),
  );
}
