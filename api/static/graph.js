// One graph: its size, what ingest found, its degrees, and the form that starts a job on it.

import { get, graphPath, remove } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { brief, bytes, count, value, when, words } from "./format.js";
import { openNeighbors } from "./neighbors.js";
import { action, button, card, definitions, heading, notice } from "./parts.js";
import { runForm } from "./run.js";

export async function showGraph(root, signal, name) {
  const [graph, algorithms] = await Promise.all([get(graphPath(name)), get("algorithms", { limit: 1000 })]);
  const outlet = h("div", {});
  const erase = action(outlet, async () => {
    if (!confirm(`Delete the graph ${graph.name}? Results computed from it stay.`)) return;
    await remove(graphPath(name));
    location.hash = "#/";
  });
  fill(
    root,
    heading(`Graph · ${when(graph.created)}`, graph.name, button("Delete", erase, { class: "danger" })),
    outlet,
    (graph.report.warnings ?? []).map((warning) => notice("warning", warning)),
    graphTiles(graph),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        { class: "stack" },
        card("Run an algorithm", null, runForm(graph, algorithms.items)),
        card("Look at a vertex", null, lookUp(graph)),
      ),
      h("div", { class: "stack" }, degreeChart(graph), reportCard(graph)),
    ),
  );
}

export function graphTiles(graph) {
  return definitions("tiles", [
    ["Vertices", count(graph.vertices)],
    ["Edges", count(graph.edges)],
    ["Directed", graph.directed ? "Yes" : "No"],
    ["Weighted", graph.weighted ? "Yes" : "No"],
    ["Partitions", count(graph.partitions)],
  ]);
}

export function reportCard({ report }) {
  const shown = (name, fact) =>
    typeof fact !== "number" ? value(fact) : (name === "bytes" ? bytes : count)(fact);
  const facts = Object.entries(report).filter(([name]) => name !== "warnings");
  return card(
    "Ingest report",
    null,
    definitions(
      "facts",
      facts.map(([name, fact]) => [words(name), shown(name, fact)]),
    ),
  );
}

/** Bin b holds the vertices whose degree has b bits. */
function degreeChart({ degrees, directed }) {
  const sides = directed ? { "Out-degree": degrees.out, "In-degree": degrees.in } : { Degree: degrees.out };
  const bins = Array.from(
    { length: Math.max(...Object.values(sides).map((side) => side.length)) },
    (_, bin) => bin,
  );
  const least = (bin) => Math.floor(2 ** (bin - 1));
  const degreeRange = (bin) => (bin < 2 ? bin : `${count(least(bin))}–${count(2 ** bin - 1)}`);
  const drawn = chart("Degree distribution");
  drawn.show({
    kind: "bars",
    xs: bins,
    series: Object.entries(sides).map(([name, side]) => ({
      name,
      values: bins.map((bin) => side[bin] ?? 0),
    })),
    tick: (bin) => (bin < 2 ? bin : `${brief(least(bin))}+`),
    describe: (bin) => `Vertices of degree ${degreeRange(bin)}`,
  });
  return drawn.node;
}

function lookUp(graph) {
  const key = h("input", {
    required: true,
    "aria-label": "Vertex",
    placeholder: graph.base_url ? "Title" : "Key",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    openNeighbors(graph.name, key.value, graph.id);
  };
  return h("form", { class: "search", onsubmit }, key, h("button", {}, "Show neighbours"));
}
