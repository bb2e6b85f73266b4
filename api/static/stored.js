// What jobs have stored: on a job's page what it left, and on a vertex's page where each column came from.

import { keyLink, resultCell, scoredVertices } from "./cells.js";
import { h } from "./dom.js";
import { graphLink, keyText } from "./format.js";
import { notice } from "./parts.js";
import { partText } from "./standing.js";

/** `graph` and `saved` are the job's graph and the one that it saved, or null if they are gone. */
export async function storedNotices(job, graph, saved) {
  const part = partText(job.part);
  const savedName = saved ? h("a", { href: graphLink(saved) }, saved.name) : job.saved_graph?.name;
  const sentences = [
    part && `This job ${job.finished ? "ran" : "runs"} ${part}.`,
    job.stored_columns.length > 0 && (await columnsSentence(job, graph)),
    job.saved_graph && ["It saved the graph ", savedName, saved ? "." : ", since replaced or deleted."],
  ].filter(Boolean);
  const paragraphs = sentences.map((sentence) => h("p", {}, sentence));
  return paragraphs.length > 0 && notice("note", paragraphs);
}

/** Columns may have been renamed, so they are found by the job that they name. */
async function columnsSentence(job, graph) {
  const { items } = graph ? await graph.get("result-columns") : { items: [] };
  const names = items.filter(({ computation }) => computation?.job === job.id).map(({ name }) => name);
  const lead = (listed) => `The result was stored as the column${listed.length > 1 ? "s" : ""} `;
  if (!names.length) {
    return `${lead(job.stored_columns)}${job.stored_columns.join(", ")}, since replaced or dropped.`;
  }
  const href = graphLink(graph, { tab: "vertices" });
  const links = names.map((name, at) => [at > 0 && ", ", h("a", { href }, name)]);
  return [lead(names), links, ` of ${graph.name}.`];
}

/** Pairs of a column's name and a vertex's cell. Under a stored result, a note says how it was made. */
export async function columnFacts(graph, cells) {
  const { items } = await graph.get("result-columns");
  const results = new Map(items.map((column) => [column.name, column]));
  const link = (key) => keyLink(graph, key);
  /** The column with the scores of this one's similar vertices, if it has any. */
  function scoresOf(name) {
    const scores = name.replace(/similar(?=(_stale)*$)/, "score");
    const [own, other] = [results.get(name), results.get(scores)];
    const isPair = own?.algorithm === "similarity" && own.computation?.job === other?.computation?.job;
    return isPair && scores !== name && Object.hasOwn(cells, scores) ? scores : null;
  }
  function shown(name, cell) {
    if (scoresOf(name) && cell?.length) return scoredVertices(cell, cells[scoresOf(name)], link);
    if (results.get(name)?.computation?.holds_keys) return resultCell(cell, link);
    return resultCell(results.has(name) && typeof cell === "string" ? keyText(cell) : cell);
  }
  const paired = Object.keys(cells).map(scoresOf);
  return Object.entries(cells)
    .filter(([name]) => !paired.includes(name))
    .map(([name, cell]) => [
      [name, results.has(name) && h("small", { class: "origin" }, origin(graph, results.get(name)))],
      shown(name, cell),
    ]);
}

function origin(graph, { algorithm, computation, is_stale: isStale }) {
  const parent = graph.made_from.findLast((step) => step.graph)?.graph;
  const other = computation
    ? computation.lineage !== graph.lineage && `computed on the graph ${computation.graph}, not on this one`
    : parent && `perhaps computed on the graph ${parent}`;
  const part = computation && partText(computation.part);
  const facts = [`By ${algorithm ?? "an algorithm"}`, other, part, isStale && "before the graph grew"];
  return facts.filter(Boolean).join(", ");
}
