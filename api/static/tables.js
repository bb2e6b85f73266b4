// Rows that belong to no single vertex, a page at a time. One of them may be chosen, and is then drawn.

import { get, jobPath } from "./api.js";
import { keyLink, resultCell } from "./cells.js";
import { diagram } from "./diagram.js";
import { fill, h } from "./dom.js";
import { count, keyText, vertexLink } from "./format.js";
import { button, card, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";
import { downloadButtons } from "./results.js";

const PAGE = 10;

/** `graph` is null if the job's graph is gone. */
export async function tableCard(job, name, graph) {
  const path = `${jobPath(job.id)}/tables/${encodeURIComponent(name)}`;
  const { items: keyColumns } = await get(`${path}/key-columns`);
  const hasRings = job.algorithm === "cycles" && keyColumns.includes("vertices");
  const outlet = h("div", {});
  const rows = pagedRows(`table-${name}`, (query) => get(path, query), {
    cell: cellsWithKeys(graph, keyColumns, { job: job.id }),
    ifEmpty: hasRings ? "No cycle was found." : "This table has no rows.",
    draw: hasRings && (({ vertices }, at) => ring(job, graph, vertices, at)),
  });
  const tools = downloadButtons(path, `${job.graph}-${job.algorithm}-${name}`, outlet);
  return card(`Table ${name}`, h("div", { class: "row" }, tools), outlet, rows);
}

/** A run on the reversed graph lists a cycle's vertices against the direction of its edges. */
function ring(job, graph, keys, at) {
  const vertices = keys.map((key) => ({
    lines: [keyText(key)],
    href: graph && vertexLink(graph, key, { job: job.id }),
  }));
  const edges = keys.map((_, own) => {
    const ends = [own, (own + 1) % keys.length];
    const [source, target] = job.part.reverse ? ends.reverse() : ends;
    return { source, target, is_directed: graph?.directed, lines: [] };
  });
  const title = `Cycle ${count(at + 1)}`;
  return figure(diagram(title, vertices, edges), title, !graph && GONE);
}

export const GONE = "The graph is gone, so the edges are drawn without their directions.";

export function figure(drawing, title, ...notes) {
  const caption = [`${title}.`, ...notes].filter(Boolean).join(" ");
  return h("figure", {}, drawing, h("figcaption", {}, caption));
}

/** Gives a function that shows a cell. The keys in `keyColumns` become links, with any `query`. */
export function cellsWithKeys(graph, keyColumns, query) {
  const link = (key) => keyLink(graph, key, query);
  return (name, given) => resultCell(given, keyColumns.includes(name) && link);
}

/**
 * A table with its pager. The address keeps, under `name`, the number of the current row. If there is a
 * `draw`, it gets that row and its position, and what it gives stands above the table.
 */
export function pagedRows(name, request, { cell, ifEmpty, draw }) {
  const [outlet, drawing, body] = [h("div", {}), h("div", {}), h("div", {})];
  const fetchRows = latest((offset) => request({ offset, limit: PAGE }));
  const fetchDrawing = latest(async (row, at) => draw(row, at));
  const pages = pager(PAGE, () => reporting(outlet, () => load(pages.offset)));
  // An answer may arrive after the user has left, and must not change the address of the next view.
  const note = (at) => body.isConnected && notePlace({ [name]: at > 0 ? at + 1 : null });

  async function load(current) {
    const offset = current - (current % PAGE);
    const { items, total } = await fetchRows(offset);
    if (total && current >= total) return load(total - 1);
    async function choose(at) {
      note(at);
      if (!draw) return;
      body.querySelectorAll("tbody tr").forEach((line, own) => {
        line.ariaCurrent = offset + own === at ? "true" : null;
      });
      fill(drawing, await fetchDrawing(items[at - offset], at));
    }
    async function onChoose(at) {
      await reporting(outlet, () => choose(at));
      drawing.scrollIntoView({ block: "nearest" });
    }
    pages.offset = offset;
    pages.show(total);
    fill(outlet);
    if (!total) return fill(body, h("p", { class: "muted" }, ifEmpty));
    body.replaceChildren(rowTable(items, offset, cell, draw && onChoose));
    await choose(current);
  }

  const noted = Number(place(name));
  reporting(outlet, () => load(Number.isSafeInteger(noted) && noted > 0 ? noted - 1 : 0));
  return h("div", { class: "stack" }, outlet, drawing, body, pages.node);
}

function rowTable(rows, offset, cell, onChoose) {
  const names = Object.keys(rows[0]);
  const column = (name) => (rows.some((row) => typeof row[name] === "number") ? [name, "number"] : name);
  const chooser = (at) =>
    button("Draw", () => onChoose(at), { class: "link", "aria-label": `Draw row ${count(at + 1)}` });
  const line = (row, at) => [
    count(offset + at + 1),
    ...(onChoose ? [chooser(offset + at)] : []),
    ...names.map((name) => cell(name, row[name])),
  ];
  const leading = [["#", "place"], ...(onChoose ? [["Drawing", "place"]] : [])];
  return table([...leading, ...names.map(column)], rows.map(line));
}
