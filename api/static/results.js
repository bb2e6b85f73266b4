// A job's result: a page at a time, the place of one vertex, or the whole as a file or a column.

import { get, jobPath, post } from "./api.js";
import { keyLink } from "./cells.js";
import { fill, h } from "./dom.js";
import { count, graphLink } from "./format.js";
import { action, button, card, notice, pager, reporting, table } from "./parts.js";
import { keySearch } from "./picker.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";
import { listsSimilar, rowReader, standing } from "./standing.js";
import { openStoring } from "./storing.js";

const PAGE = 10;

/** `graph` is null if the job's graph is gone. The address keeps the page, or the vertex that was found. */
export async function resultsCard(job, graph) {
  const [path, read] = [jobPath(job.id), await rowReader(job, graph)];
  const [body, outlet, status] = [h("div", {}), h("div", {}), h("p", { role: "status" })];
  const fetchPage = latest((offset) =>
    Promise.all(["results", "ranks"].map((route) => get(`${path}/${route}`, { offset, limit: PAGE }))),
  );
  const pages = pager(PAGE, () => reporting(outlet, () => load(pages.offset)));

  async function load(offset, found) {
    const [rows, ranks] = await fetchPage(offset);
    // The vertices that have no similar ones come last, and are left out.
    const total = listsSimilar(job) ? (ranks.ranked ?? rows.total) : rows.total;
    if (offset > 0 && offset >= total) return load(startOfPage(Math.max(total - 1, 0)), found);
    const listed = rows.items.slice(0, total - offset);
    const none = h("p", { class: "muted" }, "No similar vertices were found.");
    body.replaceChildren(total ? rowTable(job, graph, listed, ranks, read) : none);
    body.querySelectorAll("tbody tr")[found?.offset - offset]?.setAttribute("aria-current", "true");
    fill(status, found?.sentence);
    pages.offset = offset;
    pages.show(total);
    // An answer may arrive after the user has left, and must not change the address of the next view.
    const page = !found && offset > 0 ? offset / PAGE + 1 : null;
    if (body.isConnected) notePlace({ page, found: found?.vertex });
  }

  async function find(vertex) {
    const found = { vertex, ...(await standing(job, vertex)) };
    await load(startOfPage(found.offset), found);
  }

  const ask = (route, query) => get(`${path}/${route}`, query);
  const search = keySearch(ask, "Find", { "aria-label": "Find a vertex", placeholder: "Title or key" }, find);
  const tools = [
    graph && button("Store as a column…", () => offerStoring(job)),
    downloadButtons(path, `${job.graph}-${job.algorithm}`, outlet),
  ];
  const [found, page] = [place("found"), /^[1-9]\d{0,9}$/.test(place("page")) ? Number(place("page")) : 1];
  reporting(outlet, async () => {
    await load((page - 1) * PAGE);
    if (found !== null) await find(found);
  });
  return card("Results", h("div", { class: "row" }, tools), outlet, search, status, body, pages.node);
}

const startOfPage = (offset) => offset - (offset % PAGE);

/** The browser fetches the link itself, so the file goes straight to the disk. */
export function downloadButtons(path, fileName, outlet, selection = {}) {
  const saver = (format, raw) =>
    action(outlet, async () => {
      const { url, warning } = await post(`${path}/links`, { ...selection, format, raw });
      h("a", { href: url, download: `${fileName}.${format}` }).click();
      const unchanged = button("Download raw CSV", saver("csv", true), { class: "link" });
      if (warning) fill(outlet, notice("warning", warning, ". ", unchanged));
    });
  return [button("Download CSV", saver("csv")), button("Download Parquet", saver("parquet"))];
}

function offerStoring(job) {
  const show = (graph) => location.assign(graphLink(graph, { tab: "vertices" }));
  openStoring(job, { title: "Store as a column", label: "Store" }, show);
}

/** Only a result that is sorted by a value has a column of ranks. */
function rowTable(job, graph, rows, ranks, read) {
  const isRanked = ranks.ranked !== null && !listsSimilar(job);
  const hasNumbers = (name) => rows.some((row) => typeof row[name] === "number");
  const hasLists = (name) => listsSimilar(job) || rows.some((row) => Array.isArray(row[name]));
  const titles = read(rows[0]).map(([name]) => [
    name,
    hasLists(name) ? "list" : hasNumbers(name) && "number",
  ]);
  const line = (row, at) => [
    ...(isRanked ? [ranks.items[at] && count(ranks.items[at].rank)] : []),
    keyLink(graph, row.vertex, { job: job.id }),
    ...read(row).map(([, cell]) => cell),
  ];
  return table([...(isRanked ? [["#", "place"]] : []), "vertex", ...titles], rows.map(line));
}
