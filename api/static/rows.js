// A graph's vertices or edges as a table that can be filtered, sorted and exported.

import { Problem } from "./api.js";
import { isNumeric } from "./conditions.js";
import { fill, h } from "./dom.js";
import { openExport } from "./exporting.js";
import { edgeTypes, filterFields, vertexTypes } from "./filter.js";
import { count, counted, keyText, value, vertexLink, words } from "./format.js";
import { form } from "./forms.js";
import { button, card, empty, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { keepDraft, notePlace, place, visitDraft } from "./remembering.js";
import { openSubgraph } from "./reshaping.js";

const PAGE = 20;
const KEYS = { vertices: ["vertex"], edges: ["source", "target"] };

export async function verticesTab(graph, { operations }) {
  const types = { vertex: await keyType(graph), ...vertexTypes(graph) };
  return rowsCard(graph, {
    side: "vertices",
    noun: "vertex",
    types,
    names: Object.keys(types),
    columns: "*,in_degree,out_degree",
    makeSubgraph: (where) => openSubgraph(graph, operations.subgraph, where),
  });
}

export async function edgesTab(graph, { operations }) {
  const keys = await keyType(graph);
  return rowsCard(graph, {
    side: "edges",
    noun: "edge",
    types: { source: keys, target: keys, ...edgeTypes(graph) },
    names: edgeNames(graph),
    about: !graph.directed && "An undirected edge has one row, whose source is the smaller of its two keys.",
    makeSubgraph: (where) => openSubgraph(graph, operations.subgraph, undefined, where),
  });
}

/** The columns of a table of edges. */
export const edgeNames = (graph) => [
  ...KEYS.edges,
  ...(graph.weighted ? ["weight"] : []),
  ...Object.keys(graph.edge_columns),
];

/** In the spelling of a tuple, a percent sign tells a part's own colon from those between the parts. */
export const shownKey = (graph, key) => (graph.key_type ? String(key) : keyText(key));

/** The cells of one row, in which each key is a link to its vertex. */
export function rowCells(graph, side, names, row) {
  const link = (key) => h("a", { href: vertexLink(graph, key) }, shownKey(graph, key));
  return names.map((name) => (KEYS[side].includes(name) ? link(row[name]) : value(row[name])));
}

async function keyType(graph) {
  // An integer that is too long for a double arrives as text, so the report's type of keys is checked too.
  const [first] = (await graph.get("vertices", { limit: 1 })).items;
  const areNumbers = typeof first?.vertex === "number" || /^(unsigned )?integers$/.test(graph.report.keys);
  return areNumbers ? "integer" : graph.key_type ? "key" : "text";
}

/** `types` has the columns that can be filtered, and `names` those that are shown. `columns` asks for them. */
function rowsCard(graph, { side, noun, types, names, columns, about, makeSubgraph }) {
  const [body, outlet, total] = [h("div", {}), h("div", {}), h("p", { class: "muted", role: "status" })];
  const fetchRows = latest((query) => graph.get(side, { ...query, columns, limit: PAGE }));
  const pages = pager(PAGE, () => reporting(outlet, () => load({ ...shown, offset: pages.offset })));
  const filter = placedFilter(side, types);
  let shown = { where: filter.applied, ...placedOrder(names) };

  /** A query becomes current only when its rows arrive, so the column headings always match the rows. */
  async function load(query) {
    const page = await fetchRows(query);
    [shown, pages.offset] = [query, query.offset];
    // The user may have gone to another view meanwhile, whose address must stay as it is.
    if (body.isConnected)
      notePlace({ sort: query.order_by, page: query.offset ? query.offset / PAGE + 1 : null });
    fill(outlet);
    const verb = page.total === 1 ? "passes" : "pass";
    fill(total, query.where ? `${counted(page.total, noun)} of ${count(graph[side])} ${verb}.` : null);
    const lines = page.items.map((row) => rowCells(graph, side, names, row));
    const nothing = query.where
      ? empty(`No ${noun} passes`, "Loosen the filter.")
      : empty(`No ${side}`, "This graph has none.");
    fill(body, page.total ? table(names.map(title), lines) : nothing);
    pages.show(page.total);
  }

  function title(name) {
    const isNumber = !KEYS[side].includes(name) && isNumeric(types[name]);
    const order = { [name]: "ascending", [`-${name}`]: "descending" }[shown.order_by];
    const descending = order ? order === "ascending" : isNumber;
    const sort = () =>
      reporting(outlet, () => load({ ...shown, order_by: (descending ? "-" : "") + name, offset: 0 }));
    const label = types[name].startsWith("list") ? name : button(name, sort, { class: "link" });
    return [label, isNumber ? "number" : null, order];
  }

  /** The address says that the dialog is open, so that Back and reload return to it. */
  function openDialog() {
    notePlace({ dialog: "subgraph" });
    makeSubgraph(shown.where).addEventListener(
      "close",
      () => body.isConnected && notePlace({ dialog: null }),
    );
  }

  // Each of these buttons first applies the filter as it stands in the form.
  const sequels = new Map([
    [h("button", {}, "Filter"), () => {}],
    [h("button", {}, "Make a subgraph…"), openDialog],
    [h("button", {}, "Export…"), () => openExport(graph, side, { ...shown, columns, total: pages.total })],
  ]);
  let pressed;

  async function apply() {
    const [where, state, sequel] = [filter.read(), filter.state(), sequels.get(pressed)];
    await load({ ...shown, where, offset: where === shown.where ? shown.offset : 0 });
    if (!body.isConnected) return;
    filter.noteApplied(state);
    sequel?.();
  }

  const fields = form(apply, filter.node, [...sequels.keys()]);
  fields.addEventListener("submit", ({ submitter }) => (pressed = submitter), { capture: true });
  reporting(outlet, async () => {
    try {
      await load(shown);
      if (body.isConnected && place("dialog") === "subgraph") openDialog();
    } catch (error) {
      if (!(error instanceof Problem && error.field === "where" && filter.read() === shown.where))
        throw error;
      // The address has a bad filter. Sent by the form, its refusal is shown beside the field.
      fields.requestSubmit();
    }
  });
  return card(
    words(side),
    null,
    about && h("p", { class: "muted" }, about),
    fields,
    outlet,
    total,
    body,
    pages.node,
  );
}

function placedOrder(names) {
  const [sort, page] = [place("sort"), Number(place("page"))];
  const isKnown = names.some((name) => sort === name || sort === `-${name}`);
  const offset = Number.isSafeInteger(page * PAGE) && page >= 1 ? (Math.floor(page) - 1) * PAGE : 0;
  return { order_by: isKnown ? sort : undefined, offset };
}

/** The address has the filter that was applied, and a draft has what was typed over it since. */
function placedFilter(side, types) {
  const placed = { sql: place("where") ?? "", conditions: placedConditions() };
  const typed = visitDraft(`filter on ${side}`);
  const fields = filterFields(side, types, { id: "where", initial: typed.read() ?? placed });
  keepDraft(typed, fields.node, fields.state);
  return {
    ...fields,
    applied: filterFields(side, types, { initial: placed }).read(),
    noteApplied({ sql, conditions }) {
      notePlace({ where: sql.trim(), conditions: conditions.length ? JSON.stringify(conditions) : null });
    },
  };
}

/** Anyone can edit an address, so what is not a list of conditions is left out. */
function placedConditions() {
  try {
    const isWhole = ({ column, test, value }) =>
      [column, test, value].every((own) => typeof own === "string");
    return JSON.parse(place("conditions")).filter(isWhole);
  } catch {
    return [];
  }
}
