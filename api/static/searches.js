// What a search for paths found, in words. A search that stopped early may have missed a path.

import { get, jobPath } from "./api.js";
import { keyLink } from "./cells.js";
import { h } from "./dom.js";
import { counted, keyText, value } from "./format.js";
import { card } from "./parts.js";

const SIGNS = { forward: "→", backward: "←", both: "↔", undirected: "—", unknown: "⋯" };

/** What ended a search before it had reached all that it could, if anything. */
function limit({ params, converged }) {
  if (converged === false) return "before it was stopped";
  if (Number.isFinite(params.max_depth)) return `within ${counted(params.max_depth, "hop")}`;
  return Number.isFinite(params.max_distance) ? `within a distance of ${value(params.max_distance)}` : null;
}

/** What it means that a vertex has no distance. */
export function nullMeaning(job) {
  if (!["bfs", "sssp", "path-query"].includes(job.algorithm)) return "—";
  return limit(job) || job.summary.path ? "not searched" : "unreachable";
}

export async function pathCard(job, graph) {
  const { path } = job.summary;
  if (path !== null && !Array.isArray(path)) return null;
  if (!path) {
    const ends = `from ${[job.params.source].flat().map(keyText).join(" or ")} to ${keyText(job.params.target)}`;
    const verdict = limit(job)
      ? `No path ${ends} was found ${limit(job)}. There may be a longer one.`
      : `There is no path ${ends}.`;
    return card("Path", null, h("p", { class: "headline" }, verdict));
  }
  const [{ items: hops }, total] = await Promise.all([
    get(`${jobPath(job.id)}/hops`),
    totalWeight(job, graph),
  ]);
  const stop = (key, at) => [at > 0 && ` ${SIGNS[hops[at - 1]]} `, keyLink(graph, key, { job: job.id })];
  const notes = [
    `${counted(hops.length, "hop")}${total === null ? "" : `, with a total ${total}`}.`,
    hops.some((hop) => ["backward", "both"].includes(hop)) &&
      "Each arrow points as its edge does in the graph.",
    hops.includes("unknown") && "A dotted line is an edge whose direction is not known here.",
    job.converged === false && "The search was stopped, so there may be a shorter one.",
  ];
  const about = h("p", { class: "muted" }, notes.filter(Boolean).join(" "));
  return card("Path", null, h("p", { class: "headline" }, path.map(stop)), about);
}

/** In words, as in "amount of 12.5". It is null if the search only counted hops. */
async function totalWeight({ id, algorithm, params, summary: { path } }, graph) {
  if (algorithm !== "sssp" || !(params.weight || (graph?.weighted ?? true))) return null;
  const { items } = await get(`${jobPath(id)}/results`, { vertex: path.at(-1) });
  return `${params.weight ?? "weight"} of ${value(items[0].distance)}`;
}
