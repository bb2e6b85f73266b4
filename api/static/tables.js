// Rows that belong to no single vertex, a page at a time or as a file: a job's table, or a pattern's matches.

import { get, jobPath } from "./api.js";
import { fill, h } from "./dom.js";
import { count, value } from "./format.js";
import { card, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { downloadButtons } from "./results.js";

const PAGE = 10;

export function tableCard(job, name) {
  const path = `${jobPath(job.id)}/tables/${encodeURIComponent(name)}`;
  const files = { path, name: `${job.algorithm}-${job.id}-${name}` };
  return rowsCard(`Table ${name}`, path, files, "This table has no rows.");
}

export function matchesCard(job) {
  if (job.params.count) return card("Matches", null, muted("This job only counted the matches."));
  const files = { path: jobPath(job.id), name: `match-${job.id}` };
  return rowsCard("Matches", `${files.path}/results`, files, "Nothing matches the pattern.");
}

const muted = (text) => h("p", { class: "muted" }, text);

function rowsCard(title, path, files, ifEmpty) {
  const [body, outlet] = [h("div", {}), h("div", {})];
  const fetchRows = latest((offset) => get(path, { offset, limit: PAGE }));
  const pages = pager(PAGE, () => reporting(outlet, () => load(pages.offset)));

  async function load(offset) {
    const { items, total } = await fetchRows(offset);
    fill(body, total ? rowTable(items, offset) : muted(ifEmpty));
    pages.show(total);
  }

  const tools = downloadButtons(files.path, files.name, outlet);
  reporting(outlet, () => load(0));
  return card(title, h("div", { class: "row" }, tools), outlet, body, pages.node);
}

function rowTable(rows, offset) {
  const names = Object.keys(rows[0]);
  const column = (name) => (rows.some((row) => typeof row[name] === "number") ? [name, "number"] : name);
  const cell = (given) => h("span", { title: String(given ?? "no value") }, value(given));
  const line = (row, at) => [count(offset + at + 1), ...names.map((name) => cell(row[name]))];
  return table([["#", "place"], ...names.map(column)], rows.map(line));
}
