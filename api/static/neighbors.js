// A vertex drawn between its neighbours: edges come in from the left and leave to the right.

import { get, graphPath } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { count, value } from "./format.js";
import { button, dialog, empty, notice, pager, reporting } from "./parts.js";
import { latest } from "./polling.js";

const SIDE = 12;

/** `version` is the id of the graph that the caller knows by this name. */
export function openNeighbors(name, first, version) {
  const [title, links, body] = [
    h("h2", { tabindex: -1 }),
    h("div", { class: "row" }),
    h("div", { class: "stack" }),
  ];
  const trail = [];
  const pages = pager(SIDE, load);
  const fetchSides = latest((vertex) => sides(name, vertex, pages.offset));
  dialog("Neighbours", "wide", h("header", {}, title, links), body, pages.node);

  function visit(vertex) {
    trail.push(vertex);
    pages.offset = 0;
    pages.show(0);
    fill(title, String(vertex));
    fill(links);
    fill(body, h("p", { class: "muted" }, "Loading…"));
    title.focus();
    load();
  }

  function load() {
    const vertex = trail.at(-1);
    const back = trail.length > 1 && button("Back", () => visit(trail.splice(-2)[0]));
    reporting(body, async () => {
      const { graph, left, right, rows, totals } = await fetchSides(vertex);
      const replaced = "The graph has been replaced. These are the neighbours in its new version.";
      fill(links, back, articleLink(graph, vertex));
      fill(
        body,
        graph.id !== version && notice("warning", replaced),
        rows === 0
          ? empty("No neighbours", "No edge starts or ends at this vertex.")
          : h(
              "div",
              {},
              h(
                "p",
                { class: "totals" },
                totals.map((total) => h("span", {}, total)),
              ),
              drawing(graph, left, right, visit),
            ),
      );
      pages.show(rows, `Page ${count(pages.offset / SIDE + 1)} of ${count(Math.ceil(rows / SIDE))}`);
    });
  }

  visit(first);
}

/** An undirected graph's neighbours are shared between the two sides. */
async function sides(name, vertex, offset) {
  const graph = await get(graphPath(name));
  const page = (direction, scale) =>
    get(`${graphPath(name)}/neighbors`, { vertex, direction, offset: scale * offset, limit: scale * SIDE });
  if (graph.directed) {
    const [into, out] = await Promise.all([page("in", 1), page("out", 1)]);
    const totals = [`${count(into.total)} incoming`, `${count(out.total)} outgoing`];
    return { graph, left: into.items, right: out.items, rows: Math.max(into.total, out.total), totals };
  }
  const { items, total } = await page("out", 2);
  const half = Math.ceil(items.length / 2);
  const totals = [`${count(total)} ${total === 1 ? "neighbour" : "neighbours"}`];
  return { graph, left: items.slice(0, half), right: items.slice(half), rows: Math.ceil(total / 2), totals };
}

/** The curves are drawn in units of one row, and stretched to fit between the two lists. */
function drawing(graph, left, right, visit) {
  const rows = Math.max(left.length, right.length);
  const heaviest = Math.max(...[...left, ...right].map(({ weight }) => Math.abs(weight))) || 1;
  const curves = (neighbors, x, look) =>
    neighbors.map(({ weight }, at) => {
      const y = at + 0.5 - neighbors.length / 2;
      const width = graph.weighted ? 1 + (1.5 * Math.abs(weight)) / heaviest : 1.5;
      return svg("path", {
        class: look,
        "stroke-width": width,
        d: `M${x},${y}C${x / 3},${y} ${x / 2},0 0,0`,
      });
    });
  const item = ({ vertex, weight }) => {
    const title = graph.weighted ? `${vertex} (weight ${value(weight)})` : String(vertex);
    return h(
      "li",
      {},
      button(String(vertex), () => visit(vertex), { title }),
    );
  };
  const looks = graph.directed ? ["series-1", "series-0"] : ["series-0", "series-0"];
  const labels = graph.directed ? ["Incoming", "Outgoing"] : ["Neighbours", "More neighbours"];
  const list = (neighbors, side) =>
    h("ul", { class: looks[side], "aria-label": labels[side] }, neighbors.map(item));
  const box = { viewBox: `-1 ${-rows / 2} 2 ${rows}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  const fan = h(
    "div",
    { class: "fan" },
    svg("svg", box, curves(left, -1, looks[0]), curves(right, 1, looks[1])),
  );
  return h(
    "div",
    { class: `neighbors ${graph.directed ? "directed" : ""}` },
    list(left, 0),
    fan,
    list(right, 1),
  );
}

/** The address comes from an uploaded dump, so any scheme but the web's is left out. */
function articleLink({ base_url: base }, title) {
  if (!/^https?:\/\//i.test(base ?? "")) return null;
  const path = encodeURIComponent(String(title).replaceAll(" ", "_"))
    .replaceAll("%2F", "/")
    .replaceAll("%3A", ":");
  return h(
    "a",
    { class: "button", href: base + path, target: "_blank", rel: "noopener noreferrer" },
    "Open the article ↗",
  );
}
