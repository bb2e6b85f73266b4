// The first view: graphs and jobs, newest first.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { count, duration, graphLink, jobLink, when } from "./format.js";
import { badge, card, empty, heading, pager, reporting, table } from "./parts.js";
import { poll } from "./polling.js";

const PAGE = 10;

export async function showOverview(root, signal) {
  const [graphs, jobs] = [listing("graphs", graphTable), listing("jobs", jobTable)];
  const upload = h("a", { class: "button primary", href: "#/upload" }, "Upload a graph");
  await poll(signal, async () => {
    await Promise.all([graphs.refresh(), jobs.refresh()]);
    if (!root.hasChildNodes()) {
      const cards = [card("Graphs", null, graphs.nodes), card("Jobs", null, jobs.nodes)];
      fill(root, heading("Overview", "Graphs and jobs", upload), cards);
    }
    return 2000;
  });
}

function listing(path, draw) {
  const body = h("div", {});
  const pages = pager(PAGE, () => reporting(body, refresh));
  async function refresh() {
    const { offset } = pages;
    const { items, total } = await get(path, { offset, limit: PAGE });
    if (offset !== pages.offset) return;
    if (items.length || !total) fill(body, draw(items));
    pages.show(total);
  }
  return { nodes: [body, pages.node], refresh };
}

function graphTable(graphs) {
  if (!graphs.length) {
    const start = h("a", { class: "button", href: "#/upload" }, "Choose a file");
    return empty("No graphs yet", "Upload a MediaWiki dump or an edge list to make the first.", start);
  }
  return table(
    ["Name", ["Vertices", "number"], ["Edges", "number"], ["Kind", "minor"], ["Created", "minor"]],
    graphs.map((graph) => [
      h("a", { href: graphLink(graph) }, graph.name),
      count(graph.vertices),
      count(graph.edges),
      (graph.directed ? "directed" : "undirected") + (graph.weighted ? ", weighted" : ""),
      when(graph.created),
    ]),
  );
}

function jobTable(jobs) {
  if (!jobs.length) return empty("No jobs yet", "Open a graph to run an algorithm on it.");
  return table(
    [
      "Algorithm",
      "Graph",
      "Status",
      ["Supersteps", "number minor"],
      ["Took", "number minor"],
      ["Created", "minor"],
    ],
    jobs.map((job) => [
      h("a", { href: jobLink(job.id) }, job.algorithm),
      job.graph,
      badge(job.converged === false ? "unconverged" : job.status),
      job.algorithm === "ingest" || job.operation || job.pattern ? "—" : count(job.supersteps),
      job.finished ? duration((new Date(job.finished) - new Date(job.created)) / 1000) : "—",
      when(job.created),
    ]),
  );
}
