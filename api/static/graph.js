// One graph, in tabs: running algorithms on it, its vertices, its edges, its groups, patterns, and its data.

import { appendCard, joinCard } from "./additions.js";
import { get, openGraph } from "./api.js";
import { changeNotice } from "./changes.js";
import { chart } from "./chart.js";
import { columnsCard } from "./columns.js";
import { fill, h } from "./dom.js";
import { exportCard } from "./exporting.js";
import { brief, bytes, count, graphLink, value, vertexLink, when, words } from "./format.js";
import { groupsTab } from "./grouping.js";
import { action, button, card, definitions, heading, notice } from "./parts.js";
import { patternsTab } from "./patterns.js";
import { keySearch } from "./picker.js";
import { edgesTab, verticesTab } from "./rows.js";
import { runForm } from "./run.js";

const TABS = {
  run: runTab,
  vertices: verticesTab,
  edges: edgesTab,
  groups: groupsTab,
  patterns: patternsTab,
  data: dataTab,
};

export async function showGraph(root, signal, [name], query) {
  const [graph, operations] = await Promise.all([openGraph(name, query.get("of")), get("operations")]);
  const tab = Object.hasOwn(TABS, query.get("tab")) ? query.get("tab") : "run";
  const outlet = h("div", {});
  const erase = action(outlet, async () => {
    if (!confirm(`Delete the graph ${graph.name}? Results computed from it stay.`)) return;
    await graph.remove();
    location.hash = "#/";
  });
  const link = (own) =>
    h("a", { href: graphLink(graph, { tab: own }), "aria-current": own === tab && "page" }, words(own));
  fill(
    root,
    heading(`Graph · ${when(graph.created)}`, graph.name, button("Delete", erase, { class: "danger" })),
    changeNotice(graph, signal),
    outlet,
    (graph.report.warnings ?? []).map((warning) => notice("warning", warning)),
    graphTiles(graph),
    h("nav", { class: "tabs", "aria-label": "Graph" }, Object.keys(TABS).map(link)),
    await TABS[tab](graph, { operations, query, signal }),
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

export function vertexSearch(graph) {
  const attributes = { "aria-label": "Vertex", placeholder: graph.base_url ? "Title" : "Key" };
  return keySearch(graph.get, "Show", attributes, (vertex) => location.assign(vertexLink(graph, vertex)));
}

const sideBySide = (left, right) =>
  h("div", { class: "columns" }, h("div", { class: "stack" }, left), h("div", { class: "stack" }, right));

async function runTab(graph, { operations, query }) {
  const form = await runForm(graph, operations.run, query);
  return sideBySide(card("Run an algorithm", null, form), [
    card("Look at a vertex", null, vertexSearch(graph)),
    degreeChart(graph),
    columnsCard(graph),
  ]);
}

function dataTab(graph, { operations, signal }) {
  return sideBySide(
    [
      columnsCard(graph, { areChangeable: true }),
      joinCard(graph, operations.join, signal),
      appendCard(graph, operations.append, signal),
    ],
    [exportCard(graph), originsCard(graph), reportCard(graph)],
  );
}

function originsCard({ made_from: steps }) {
  const step = ({ operation, graph, files, params, created }) => {
    const given = Object.entries(params).filter(
      ([name, own]) => own !== false && !["name", "replace"].includes(name),
    );
    const details = [when(created), ...given.map(([name, own]) => `${name}: ${value(own)}`)];
    const source = [graph, ...files].filter(Boolean).join(", ");
    return h(
      "li",
      {},
      h("strong", {}, operation),
      source && ` of ${source}`,
      h("br", {}),
      h("small", {}, details.join(" · ")),
    );
  };
  const unknown = h(
    "p",
    { class: "muted" },
    "An earlier version of pregel made it, and kept no record of that.",
  );
  return card("Made from", null, steps.length ? h("ol", { class: "steps" }, steps.map(step)) : unknown);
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
