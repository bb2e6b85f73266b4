// The form that starts a search for a pattern, beside a drawing of it and the names that it offers.

import { get, Problem } from "./api.js";
import { diagram } from "./diagram.js";
import { fill, h } from "./dom.js";
import { graphLink, jobLink } from "./format.js";
import { checked, field, fieldGrid, form, textInput } from "./forms.js";
import { button, card, table } from "./parts.js";
import { latest } from "./polling.js";
import { columnOf, readyPatterns } from "./ready.js";
import { draft, notePlace } from "./remembering.js";

const [DEFAULT_LIMIT, PAUSE_MS] = [1000, 200];
const NO_LIMIT = "none"; // An address without a limit means the default one.

/** A job's `select` as the form has it. A name that has a comma needs quotes there. */
export const selectText = (names) =>
  names.map((name) => name.replace(/^([^."]*\.)([^"]*,[^"]*)$/, '$1"$2"')).join(", ");

/** The address of the form, filled as it was for this job but for any `changes`. */
export function searchLink(graph, { pattern, params }, changes) {
  const { where, select, limit, count } = { ...params, ...changes };
  const values = { pattern, where, select: selectText(select ?? []), limit: limit ?? NO_LIMIT, count };
  const given = Object.entries(values).filter(([, own]) => own);
  return graphLink(graph, { tab: "patterns", ...Object.fromEntries(given) });
}

export function patternsTab(graph, { query }) {
  const code = (more) =>
    h("textarea", { class: "code", rows: 2, spellcheck: "false", autocapitalize: "off", ...more });
  const texts = { pattern: code({ required: true }), where: code(), select: code() };
  const limit = checked(textInput({ inputmode: "numeric", placeholder: "no limit" }), faultOfLimit);
  const counts = h("input", { type: "checkbox" });
  const limitField = field("Limit", limit, "The search stops after this many matches.", "limit");
  const [kept, preview] = [draft("pattern"), patternPreview(graph)];

  function show(values) {
    for (const [name, control] of Object.entries(texts)) control.value = values[name] ?? "";
    limit.value = values.limit === NO_LIMIT ? "" : (values.limit ?? DEFAULT_LIMIT);
    limitField.hidden = counts.checked = values.count === "true";
    preview.show(texts.pattern.value);
  }

  function keep() {
    const values = {
      ...Object.fromEntries(Object.entries(texts).map(([name, control]) => [name, control.value])),
      limit: limit.value.trim() || NO_LIMIT,
      count: counts.checked ? "true" : "",
    };
    notePlace(values);
    kept.write(values);
    limitField.hidden = counts.checked;
    preview.show(values.pattern);
  }

  function startFrom(ready) {
    for (const [name, control] of Object.entries(texts)) {
      control.value = ready[name];
      control.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }

  async function submit() {
    const given = ({ value }) => (value.trim() ? value : null);
    const job = await graph.post("match", {
      pattern: texts.pattern.value,
      where: given(texts.where),
      select: given(texts.select),
      limit: counts.checked || !given(limit) ? null : numberIn(limit.value),
      count: counts.checked,
    });
    keep();
    location.hash = jobLink(job.id);
  }

  const starts = readyPatterns(graph).map((ready) => button(ready.title, () => startFrom(ready)));
  const syntax =
    "(a) is a vertex, and -[x]-> an edge. Put commas between paths, and NOT before an absent edge.";
  const content = [
    h("fieldset", {}, h("legend", {}, "Start from"), h("div", { class: "row" }, starts)),
    field("Pattern", texts.pattern, syntax, "pattern"),
    field("Where", texts.where, "A condition in SQL that each match must pass, such as a < b.", "where"),
    field("Select", texts.select, "The columns, with commas. By default, the named vertices.", "select"),
    fieldGrid(limitField, field("Only count", counts, "Search to the end, and keep no rows.", "count")),
  ];
  const node = form(submit, content, h("button", { class: "primary" }, "Search"));
  node.addEventListener("input", keep);
  show(query.has("pattern") ? Object.fromEntries(query) : (kept.read() ?? {}));
  return h("div", { class: "columns" }, card("Find a pattern", null, node), preview.node);
}

const numberIn = (text) => Number(text.replaceAll(",", ""));

function faultOfLimit(text) {
  const isFine = !text.trim() || (Number.isSafeInteger(numberIn(text)) && numberIn(text) > 0);
  return isFine ? null : "Give a whole number above 0, or leave it empty.";
}

/** The server reads the pattern whenever the typing pauses. */
function patternPreview(graph) {
  const muted = (text) => h("p", { class: "muted" }, text);
  const [drawing, names] = [h("div", {}), h("div", {}, muted("They come from the pattern."))];
  const parse = latest(async (text) => (text.trim() ? get("pattern", { text }) : null));
  let timer, shown;

  async function draw(text) {
    try {
      const parsed = await parse(text);
      fill(drawing, parsed ? patternDiagram(graph, parsed) : muted("Choose a pattern, or write one."));
      if (parsed) fill(names, nameTable(graph, parsed));
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const unfinished = "The pattern is unfinished, or has a mistake. Search shows where.";
      fill(drawing, muted(error.status === 422 ? unfinished : error.message));
    }
  }

  return {
    node: h(
      "div",
      { class: "stack" },
      card("Drawing", null, drawing),
      card("Names for Where and Select", null, names),
    ),
    show(text) {
      if (text === shown) return;
      shown = text;
      clearTimeout(timer);
      timer = setTimeout(() => drawing.isConnected && draw(text), PAUSE_MS);
    },
  };
}

/** In an undirected graph, an arrow is the same as a plain edge. */
function patternDiagram(graph, { vertices, edges }) {
  const links = edges.map((edge) => ({
    ...edge,
    is_directed: edge.is_directed && graph.directed,
    lines: [edge.is_absent ? "no edge" : edge.name].filter(Boolean),
  }));
  return diagram(
    "The pattern",
    vertices.map(({ name }) => ({ name, lines: [] })),
    links,
  );
}

function nameTable(graph, parsed) {
  const [vertices, edges] = [parsed.vertices, parsed.edges].map((all) =>
    all.flatMap(({ name }) => name ?? []),
  );
  const parts = typeof graph.key_type === "object" ? graph.key_type : null;
  const ofVertices = { ...parts, ...graph.vertex_columns, in_degree: "integer", out_degree: "integer" };
  const ofEdges = { ...graph.edge_columns, weight: "float", source: "key", target: "key" };
  const code = (names) => h("code", {}, names.join(", "));
  const rows = (owners, types) =>
    owners.length
      ? Object.entries(types).map(([name, type]) => [code(owners.map((own) => columnOf(own, name))), type])
      : [];
  const keys = vertices.length ? [[code(vertices), "key"]] : [];
  const advice = "To use the columns of an edge, give it a name, as in -[x]->.";
  return [
    table(["Names", "Type"], [...keys, ...rows(vertices, ofVertices), ...rows(edges, ofEdges)]),
    !edges.length && h("p", { class: "muted" }, advice),
  ];
}
