// The job of a search for a pattern: what was asked, and the matches with one of them drawn.

import { get, jobPath } from "./api.js";
import { diagram } from "./diagram.js";
import { h } from "./dom.js";
import { count, keyText, value, vertexLink } from "./format.js";
import { card, definitions, notice } from "./parts.js";
import { searchLink, selectText } from "./patterns.js";
import { downloadButtons } from "./results.js";
import { cellsWithKeys, figure, GONE, pagedRows } from "./tables.js";

/** `graph` is null if the job's graph is gone. */
export function searchCard(job, graph) {
  const { where, select, limit } = job.params;
  const code = (text) => h("code", {}, text);
  const given = [
    ["Pattern", code(job.pattern)],
    where && ["Where", code(where)],
    select?.length && ["Select", code(selectText(select))],
    ["Limit", limit ? count(limit) : "None"],
  ];
  const back = graph && h("a", { class: "button", href: searchLink(graph, job) }, "Change the search…");
  return card("Search", back, definitions("search-options", given.filter(Boolean)));
}

export async function matchesCard(job, graph) {
  const path = jobPath(job.id);
  const ending = limitNote(job, graph);
  if (job.params.count || !job.summary.matches) {
    const cause = job.params.count ? "This job only counted the matches." : "Nothing matches the pattern.";
    return card("Matches", null, job.summary.matches > 0 && ending, h("p", { class: "muted" }, cause));
  }
  const { key_columns: keyColumns } = await get(`${path}/match`);
  const outlet = h("div", {});
  const rows = pagedRows("match", (query) => get(`${path}/results`, query), {
    cell: cellsWithKeys(graph, keyColumns),
    draw: async (_, offset) => matchFigure(graph, await get(`${path}/match`, { offset }), offset),
  });
  const tools = downloadButtons(path, `${job.graph}-match`, outlet);
  return card("Matches", h("div", { class: "row" }, tools), outlet, ending, rows);
}

/** A search stops at its limit, so it cannot know whether another match would have followed. */
function limitNote(job, graph) {
  const { limit } = job.params;
  if (!limit || job.summary.matches < limit) {
    return h("p", { class: "muted" }, "The search ran to its end, so no match is left out.");
  }
  const counting = graph && h("a", { href: searchLink(graph, job, { count: true }) }, "Count them all…");
  return notice("note", `The search stopped at its limit of ${count(limit)}. There may be more. `, counting);
}

function matchFigure(graph, { vertices, edges }, offset) {
  const linesOf = (cells) => Object.entries(cells).map(([name, cell]) => `${name}: ${value(cell, 3)}`);
  const discs = vertices.map(({ name, key, cells }) => ({
    name,
    lines: [key === null ? "?" : keyText(key), ...linesOf(cells)],
    href: graph && key !== null && vertexLink(graph, key),
  }));
  const links = edges.map((edge) => ({ ...edge, lines: edge.is_absent ? ["no edge"] : linesOf(edge.cells) }));
  const title = `Match ${count(offset + 1)}`;
  return figure(
    diagram(title, discs, links),
    title,
    vertices.some(({ key }) => key === null) &&
      "A vertex marked ? is not among the columns. Name it, and select it, to see its key.",
    graph?.directed &&
      edges.some((edge) => !edge.is_directed && !edge.is_absent) &&
      "The row does not tell which way an edge without an arrow points. Name it, as in -[x]-, and select x.source.",
    !graph && GONE,
  );
}
