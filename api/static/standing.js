// One vertex's row in a job's result, and its place among the others.

import { get, jobPath } from "./api.js";
import { keyLink, resultCell, scoredVertices } from "./cells.js";
import { h } from "./dom.js";
import { count, counted, jobLink, keyText } from "./format.js";
import { card, definitions, notice } from "./parts.js";
import { nullMeaning } from "./searches.js";

export const listsSimilar = (job) => job.algorithm === "similarity";

/** Gives a function that turns a row into pairs of a column's name and its cell. */
export async function rowReader(job, graph) {
  const { items: keyColumns } = await get(`${jobPath(job.id)}/key-columns`);
  const link = (key) => keyLink(graph, key, { job: job.id });
  function cell(name, given) {
    if (given === null && name === "distance") return h("span", { class: "muted" }, nullMeaning(job));
    return resultCell(given, keyColumns.includes(name) && link);
  }
  return ({ vertex, ...cells }) =>
    listsSimilar(job)
      ? [[`similar, by ${job.params.metric}`, scoredVertices(cells.similar ?? [], cells.score, link)]]
      : Object.entries(cells).map(([name, given]) => [name, cell(name, given)]);
}

/** The position of a vertex's row, and a sentence about its rank if the result is sorted. */
export async function standing(job, vertex) {
  const path = jobPath(job.id);
  const { offset } = await get(`${path}/place`, { vertex });
  const { items, ranked } = await get(`${path}/ranks`, { offset, limit: 1 });
  const [own, name] = [items[0], keyText(vertex)];
  if (listsSimilar(job)) {
    const isAsked = job.params.source?.map(String).includes(String(vertex)) ?? true;
    const cause = isAsked ? `No vertex is similar to ${name}.` : `This job did not look at ${name}.`;
    return { offset, sentence: ranked !== null && !own && cause };
  }
  if (!own) return { offset, sentence: ranked !== null && `${name} has no value, and so no place.` };
  const tie = own.ties > 0 ? `, tied with ${counted(own.ties, "other")}` : "";
  return { offset, sentence: `${name} is in place ${count(own.rank)} of ${count(ranked)}${tie}.` };
}

/** For the page of a vertex that was opened from the result of the job `id`. */
export async function standingCard(id, graph, vertex) {
  let job;
  try {
    job = await get(jobPath(id));
    if ((job.lineage ?? job.graph_id) !== graph.lineage) return null;
    const [{ items }, read, { sentence }] = await Promise.all([
      get(`${jobPath(id)}/results`, { vertex }),
      rowReader(job, graph),
      standing(job, vertex),
    ]);
    const back = h("a", { href: jobLink(id, { found: vertex }) }, "Show in the result");
    const part = partText(job.part);
    return card(
      `Result of ${job.algorithm}`,
      back,
      part && h("p", { class: "muted" }, `Computed ${part}.`),
      definitions("facts", read(items[0])),
      sentence && h("p", {}, sentence),
    );
  } catch (error) {
    if (![404, 409].includes(error.status)) throw error;
    const gone = "The result that this vertex was opened from has been deleted.";
    return notice("note", job ? `This vertex has no row in the result of ${job.algorithm}.` : gone);
  }
}

/** The part of a graph on which a job ran, in words. It is empty for the whole graph. */
export function partText({ vertices, edges, reverse }) {
  const kept = [vertices && `the vertices where ${vertices}`, edges && `the edges where ${edges}`];
  const filters = kept.filter(Boolean).join(" and ");
  return [filters && `on ${filters}`, reverse && "with every edge reversed"].filter(Boolean).join(", ");
}
