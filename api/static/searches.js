// What a search for paths found, in words. A search that stopped early may have missed a path.

import { h } from "./dom.js";
import { counted, value, vertexLink } from "./format.js";
import { card } from "./parts.js";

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

export function pathCard(job, graph) {
  const { path } = job.summary;
  if (path !== null && !Array.isArray(path)) return null;
  const ends = `from ${[job.params.source].flat().join(" or ")} to ${job.params.target}`;
  if (!path) {
    const verdict = limit(job)
      ? `No path ${ends} was found ${limit(job)}. There may be a longer one.`
      : `There is no path ${ends}.`;
    return card("Path", null, h("p", { class: "headline" }, verdict));
  }
  const stop = (key, at) => [
    at > 0 && " → ",
    graph ? h("a", { href: vertexLink(graph, key) }, String(key)) : String(key),
  ];
  const doubt = job.converged === false && " The search was stopped, so there may be a shorter one.";
  const length = h("p", { class: "muted" }, `${counted(path.length - 1, "hop")}.`, doubt);
  return card("Path", null, h("p", { class: "headline" }, path.map(stop)), length);
}
