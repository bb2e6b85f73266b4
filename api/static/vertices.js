// A graph's vertices as a table that can be filtered and sorted.

import { fill, h } from "./dom.js";
import { filterFields } from "./filter.js";
import { count, counted, value, vertexLink } from "./format.js";
import { form } from "./forms.js";
import { button, card, empty, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { openSubgraph } from "./reshaping.js";

const PAGE = 20;

export async function verticesCard(graph, { operations }) {
  // An integer that is too long for a double arrives as text, so the report's type of keys is checked too.
  const [first] = (await graph.get("vertices", { limit: 1 })).items;
  const areNumbers = typeof first.vertex === "number" || /^(unsigned )?integers$/.test(graph.report.keys);
  const keys = areNumbers ? "integer" : graph.key_type ? "key" : "text";
  const types = { vertex: keys, ...graph.vertex_columns, in_degree: "integer", out_degree: "integer" };
  const [body, outlet, total] = [h("div", {}), h("div", {}), h("p", { class: "muted", role: "status" })];
  const filter = filterFields("vertices", types);
  const pages = pager(PAGE, () => reporting(outlet, () => load({ ...shown, offset: pages.offset })));
  const columns = "*,in_degree,out_degree";
  const fetchRows = latest((query) => graph.get("vertices", { ...query, columns, limit: PAGE }));
  let shown = { offset: 0 };

  /** A query becomes current only when its rows arrive, so the column headings always match the rows. */
  async function load(query) {
    const page = await fetchRows(query);
    [shown, pages.offset] = [query, query.offset];
    fill(outlet);
    fill(total, query.where ? `${counted(page.total, "vertex")} of ${count(graph.vertices)} pass.` : null);
    fill(
      body,
      page.total
        ? table(Object.keys(types).map(title), page.items.map(line))
        : empty("No vertex passes", "Loosen the filter."),
    );
    pages.show(page.total);
  }

  function title(name) {
    const isNumber = name !== "vertex" && /^(integer|float)$/.test(types[name]);
    const order = { [name]: "ascending", [`-${name}`]: "descending" }[shown.order_by];
    const descending = order ? order === "ascending" : isNumber;
    const sort = () =>
      reporting(outlet, () => load({ ...shown, order_by: (descending ? "-" : "") + name, offset: 0 }));
    const label = types[name].startsWith("list") ? name : button(name, sort, { class: "link" });
    return [label, isNumber ? "number" : null, order];
  }

  function line(row) {
    const link = h("a", { href: vertexLink(graph, row.vertex) }, String(row.vertex));
    return Object.keys(types).map((name) => (name === "vertex" ? link : value(row[name])));
  }

  const apply = () => load({ ...shown, where: filter.read(), offset: 0 });
  const subgraph = button("Make a subgraph…", () => openSubgraph(graph, operations.subgraph, shown.where));
  reporting(outlet, () => load(shown));
  return card(
    "Vertices",
    subgraph,
    form(apply, filter.node, h("button", {}, "Filter")),
    outlet,
    total,
    body,
    pages.node,
  );
}
