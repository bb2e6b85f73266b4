// Every edge of a vertex, a page at a time: they come in from the left and leave to the right.

import { fill, h, svg } from "./dom.js";
import { count, value, vertexLink } from "./format.js";
import { card, empty, pager, reporting } from "./parts.js";
import { latest } from "./polling.js";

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
      fill(body, h("p", { class: "totals" }, counts), drawing(graph, left, right));
      pages.show(rows, `Page ${count(pages.offset / SIDE + 1)} of ${count(Math.ceil(rows / SIDE))}`);
    });
  }

  load();
  return card("Edges", null, body, pages.node);
}

/** An undirected graph's neighbours are split between the two sides. */
async function sides(graph, vertex, offset) {
  const page = (direction, scale) =>
    graph.get("neighbors", { vertex, direction, offset: scale * offset, limit: scale * SIDE });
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
    const title = graph.weighted ? `${vertex} (weight ${value(weight)})` : String(vertex);
    return h("li", {}, h("a", { href: vertexLink(graph, vertex), title }, String(vertex)));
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
