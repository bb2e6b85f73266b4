// One vertex: its columns, its neighbourhood, the vertices most like it, and all its edges.

import { discardJob, get, jobPath, openGraph, outcome, TEMPORARY } from "./api.js";
import { keyLink } from "./cells.js";
import { changeNotice } from "./changes.js";
import { fill, h } from "./dom.js";
import { vertexDrawing } from "./excerpt.js";
import { graphLink, keyText, value } from "./format.js";
import { vertexSearch } from "./graph.js";
import { edgesCard } from "./neighbors.js";
import { action, button, card, definitions, heading, table } from "./parts.js";
import { standingCard } from "./standing.js";
import { columnFacts } from "./stored.js";

// On a larger graph, looking for similar vertices is slow, so it waits for a click.
const SMALL_EDGES = 1e6;

export async function showVertex(root, signal, [name, key], query) {
  const graph = await openGraph(name, query.get("of"));
  const around = await graph.get("neighborhood", { vertex: key });
  const { vertex, ...cells } = around.rows[0];
  const [facts, row] = await Promise.all([
    columnFacts(graph, cells),
    query.has("job") && standingCard(query.get("job"), graph, vertex),
  ]);
  const drawing = await vertexDrawing("Drawing", graph, around, "less known neighbour", { centred: true });
  fill(
    root,
    heading(
      ["Vertex of ", h("a", { href: graphLink(graph) }, graph.name)],
      keyText(vertex),
      articleLink(graph, vertex),
    ),
    changeNotice(graph, signal),
    row,
    h(
      "div",
      { class: "columns uneven" },
      h("div", { class: "stack" }, card("Neighbourhood", null, drawing), edgesCard(graph, vertex)),
      h(
        "div",
        { class: "stack" },
        card("Columns", null, definitions("facts", facts)),
        similarCard(graph, vertex, signal),
        card("Look at another", null, vertexSearch(graph)),
      ),
    ),
  );
}

function similarCard(graph, vertex, signal) {
  const [body, outlet] = [h("div", {}), h("div", {})];
  const offer = button("Find similar vertices", (event) => find(event));
  const find = action(outlet, async () => {
    fill(body, h("p", { class: "muted" }, "Looking…"));
    try {
      fill(body, similarTable(graph, await similarTo(graph, vertex, signal)));
    } catch (error) {
      fill(body, offer);
      throw error;
    }
  });
  graph.edges <= SMALL_EDGES ? find() : fill(body, offer);
  return card("Similar vertices", null, body, outlet);
}

async function similarTo(graph, vertex, signal) {
  const job = await graph.run({ algorithm: "similarity", params: { source: [vertex] } }, TEMPORARY);
  try {
    await outcome(job, signal);
    return (await get(`${jobPath(job.id)}/results`, { vertex })).items[0];
  } finally {
    discardJob(job);
  }
}

function similarTable(graph, { similar, score }) {
  if (!similar?.length) return h("p", { class: "muted" }, "No other vertex shares a neighbour with it.");
  const line = (key, at) => [keyLink(graph, key), value(score[at])];
  return table(["Vertex", ["Jaccard", "number"]], similar.map(line));
}

/** The address comes from an uploaded dump, so only http and https are linked. */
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
