// A job's result: a page at a time, one vertex's row, or the whole as a file.

import { download, get, jobPath } from "./api.js";
import { fill, h } from "./dom.js";
import { count, value } from "./format.js";
import { openNeighbors } from "./neighbors.js";
import { action, button, card, notice, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";

const PAGE = 10;

export function resultsCard(job) {
  const path = `${jobPath(job.id)}/results`;
  const [body, outlet] = [h("div", {}), h("div", {})];
  const fetchRows = latest((query) => get(path, query));
  const pages = pager(PAGE, () => load());
  const load = (vertex) =>
    reporting(body, async () => {
      const { offset } = pages;
      if (vertex) pages.node.hidden = true;
      const { items, total } = await fetchRows(vertex ? { vertex } : { offset, limit: PAGE });
      fill(body, rowTable(job, items, vertex ? null : offset));
      if (!vertex) pages.show(total);
    });

  const oninput = () => key.value || load();
  const key = h("input", {
    type: "search",
    "aria-label": "Find a vertex",
    placeholder: "Title or key",
    oninput,
  });
  const onsubmit = (event) => {
    event.preventDefault();
    load(key.value);
  };
  const search = h("form", { class: "search", role: "search", onsubmit }, key, h("button", {}, "Find"));

  const saver = (extension, query = "") =>
    action(outlet, async () => {
      const warning = await download(
        `${path}.${extension}${query}`,
        `${job.algorithm}-${job.id}.${extension}`,
      );
      const raw = button("Download raw CSV", saver("csv", "?raw=true"), { class: "link" });
      if (warning) fill(outlet, notice("warning", warning, ". ", raw));
    });
  const files = [button("Download CSV", saver("csv")), button("Download Parquet", saver("parquet"))];
  load();
  return card("Results", h("div", { class: "row" }, files), outlet, search, body, pages.node);
}

/** `offset` is null for a row whose place in the order is not known. */
function rowTable(job, rows, offset) {
  const columns = Object.keys(rows[0] ?? {}).filter((name) => name !== "vertex");
  const line = (row, at) => [
    offset === null ? "" : count(offset + at + 1),
    button(String(row.vertex), () => openNeighbors(job.graph, row.vertex, job.graph_id), { class: "link" }),
    ...columns.map((name) => h("span", { title: String(row[name]) }, value(row[name]))),
  ];
  return table([["#", "place"], "vertex", ...columns.map((name) => [name, "number"])], rows.map(line));
}
