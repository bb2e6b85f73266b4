// A job's result: a page at a time, the place of one vertex, or the whole as a file or a column.

import { get, jobPath, post } from "./api.js";
import { fill, h } from "./dom.js";
import { count, graphLink, value, vertexLink } from "./format.js";
import { field, form, searchForm, textInput } from "./forms.js";
import { action, button, card, dialog, notice, pager, reporting, table } from "./parts.js";
import { vertexPicker } from "./picker.js";
import { latest } from "./polling.js";
import { nullMeaning } from "./searches.js";

const PAGE = 10;

/** `graph` is null if the job's graph is gone. */
export function resultsCard(job, graph) {
  const path = jobPath(job.id);
  const [body, outlet, place] = [h("div", {}), h("div", {}), h("p", { role: "status" })];
  const fetchRows = latest((offset) => get(`${path}/results`, { offset, limit: PAGE }));
  const pages = pager(PAGE, () => reporting(outlet, () => load(pages.offset)));

  async function load(offset, found) {
    const { items, total } = await fetchRows(offset);
    pages.offset = offset;
    fill(body, rowTable(job, graph, items, offset));
    body.querySelectorAll("tbody tr")[found - offset]?.setAttribute("aria-current", "true");
    fill(
      place,
      found >= 0 && `${items[found - offset].vertex} is in place ${count(found + 1)} of ${count(total)}.`,
    );
    pages.show(total);
  }

  const key = vertexPicker((text) => get(`${path}/keys`, { text }), {
    "aria-label": "Find a vertex",
    placeholder: "Title or key",
  });
  const search = searchForm(key, "Find", async (vertex) => {
    const { offset } = await get(`${path}/place`, { vertex });
    await load(offset - (offset % PAGE), offset);
  });

  const tools = [
    graph && button("Store as a column…", () => openStoring(job)),
    downloadButtons(path, `${job.algorithm}-${job.id}`, outlet),
  ];
  reporting(outlet, () => load(0));
  return card("Results", h("div", { class: "row" }, tools), outlet, search, place, body, pages.node);
}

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

function openStoring(job) {
  const name = textInput({ required: true, value: job.algorithm.replaceAll("-", "_") });
  const replace = h("input", { type: "checkbox" });
  async function submit() {
    const request = { column: name.value.trim(), replace: replace.checked };
    const graph = await post(`${jobPath(job.id)}/store`, request);
    location.assign(graphLink(graph, { tab: "vertices" }));
  }
  const hint = `The name of the column in ${job.graph}. It replaces one from the same algorithm.`;
  const replacing = field("Replace", replace, "Let it take the place of any other column of that name.");
  const press = h("button", { class: "primary" }, "Store");
  dialog(
    "Storing",
    "slim",
    h("h2", {}, "Store as a column"),
    form(submit, [field("Store", name, hint, "store"), replacing], press),
  );
}

function rowTable(job, graph, rows, offset) {
  const columns = Object.keys(rows[0] ?? {}).filter((name) => name !== "vertex");
  const cell = (name, given) =>
    given === null && name === "distance"
      ? h("span", { class: "muted" }, nullMeaning(job))
      : h("span", { title: String(given ?? "no value") }, value(given));
  const line = (row, at) => [
    count(offset + at + 1),
    graph ? h("a", { href: vertexLink(graph, row.vertex) }, String(row.vertex)) : String(row.vertex),
    ...columns.map((name) => cell(name, row[name])),
  ];
  return table([["#", "place"], "vertex", ...columns.map((name) => [name, "number"])], rows.map(line));
}
