// Every edge of a vertex, a page at a time: they come in from the left and leave to the right.

import { conditionSql, isNumeric } from "./conditions.js";
import { fill, h, svg } from "./dom.js";
import { edgeTypes } from "./filter.js";
import { count, graphLink, value, vertexLink } from "./format.js";
import { card, empty, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";
import { edgeNames, rowCells, shownKey } from "./rows.js";

const SIDE = 12;

export function edgesCard(graph, vertex) {
  const body = h("div", {});
  const pages = pager(SIDE, load);
  const fetchSides = latest(() => sides(graph, vertex, pages.offset));

  function load() {
    reporting(body, async () => {
      const { left, right, rows, totals } = await fetchSides();
      if (!rows) return fill(body, empty("No neighbours", "No edge starts or ends at this vertex."));
      const counts = totals.map((total) => h("span", {}, total));
      fill(
        body,
        h("p", { class: "totals" }, counts),
        drawing(graph, left, right),
        columnsTable(graph, [...left, ...right]),
      );
      if (body.isConnected) notePlace({ edges: pages.offset ? pages.offset / SIDE + 1 : null });
      pages.show(rows, `Page ${count(pages.offset / SIDE + 1)} of ${count(Math.ceil(rows / SIDE))}`);
    });
  }

  const placed = Number(place("edges"));
  if (Number.isSafeInteger(placed * SIDE) && placed > 1) pages.offset = (Math.floor(placed) - 1) * SIDE;
  load();
  const isEnd = (column) => conditionSql({ column, test: "=", value: String(vertex) }, "key");
  const href = graphLink(graph, { tab: "edges", where: ["source", "target"].map(isEnd).join(" OR ") });
  return card("Edges", h("a", { href }, "Filter and sort them"), body, pages.node);
}

/** A graph whose edges have only their ends needs no table beside the drawing. */
function columnsTable(graph, neighbors) {
  const [names, types] = [edgeNames(graph), edgeTypes(graph)];
  const titles = names.map((name) => [name, isNumeric(types[name]) ? "number" : null]);
  const lines = neighbors.map(({ edge }) => rowCells(graph, "edges", names, edge));
  return names.length > 2 && table(titles, lines);
}

/** An undirected graph's neighbours are split between the two sides. */
async function sides(graph, vertex, offset) {
  async function page(direction, scale) {
    const query = { vertex, direction, offset: scale * offset, limit: scale * SIDE };
    const { items, total } = await graph.get("edges-at", query);
    const other = direction === "in" ? "source" : "target";
    const neighbor = (edge) => ({ vertex: edge[other], weight: graph.weighted ? edge.weight : 1, edge });
    return { items: items.map(neighbor), total };
  }
  if (graph.directed) {
    const [into, out] = await Promise.all([page("in", 1), page("out", 1)]);
    const totals = [`${count(into.total)} incoming`, `${count(out.total)} outgoing`];
    return { left: into.items, right: out.items, rows: Math.max(into.total, out.total), totals };
  }
  const { items, total } = await page("out", 2);
  const half = Math.ceil(items.length / 2);
  const totals = [`${count(total)} ${total === 1 ? "neighbour" : "neighbours"}`];
  return { left: items.slice(0, half), right: items.slice(half), rows: Math.ceil(total / 2), totals };
}

/** The curves are drawn in units of one row, and stretched to fit between the two lists. */
function drawing(graph, left, right) {
  const rows = Math.max(left.length, right.length);
  const heaviest = Math.max(...[...left, ...right].map(({ weight }) => Math.abs(weight))) || 1;
  const curves = (neighbors, x, className) =>
    neighbors.map(({ weight }, at) => {
      const y = at + 0.5 - neighbors.length / 2;
      const width = graph.weighted ? 1 + (1.5 * Math.abs(weight)) / heaviest : 1.5;
      return svg("path", {
        class: className,
        "stroke-width": width,
        d: `M${x},${y}C${x / 3},${y} ${x / 2},0 0,0`,
      });
    });
  const item = ({ vertex, weight }) => {
    const title = graph.weighted
      ? `${shownKey(graph, vertex)} (weight ${value(weight)})`
      : shownKey(graph, vertex);
    return h("li", {}, h("a", { href: vertexLink(graph, vertex), title }, shownKey(graph, vertex)));
  };
  const classNames = graph.directed ? ["series-1", "series-0"] : ["series-0", "series-0"];
  const labels = graph.directed ? ["Incoming", "Outgoing"] : ["Neighbours", "More neighbours"];
  const list = (neighbors, side) =>
    h("ul", { class: classNames[side], "aria-label": labels[side] }, neighbors.map(item));
  const box = { viewBox: `-1 ${-rows / 2} 2 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const fan = h(
    "div",
    { class: "fan" },
    svg("svg", box, curves(left, -1, classNames[0]), curves(right, 1, classNames[1])),
  );
  return h(
    "div",
    { class: `neighbors ${graph.directed ? "directed" : ""}` },
    list(left, 0),
    fan,
    list(right, 1),
  );
}
