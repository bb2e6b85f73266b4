// The forms that make a graph out of another, or add to it.

import { discardJob, outcome, TEMPORARY } from "./api.js";
import { fill, h } from "./dom.js";
import { filePicker, sender } from "./files.js";
import { filterFields } from "./filter.js";
import { count, counted, jobLink } from "./format.js";
import { field, fieldGrid, form, select } from "./forms.js";
import { nameFields } from "./naming.js";
import { card, dialog, notice } from "./parts.js";
import { optionFields } from "./schemas.js";

const follow = (job) => location.assign(jobLink(job.id));

/** `vertices` is the filter of the table that the user was looking at. A first submission only counts. */
export function openSubgraph(graph, model, vertices) {
  const naming = nameFields(`${graph.name} part`);
  const ofEnds = ["source", "target"].flatMap((end) =>
    Object.entries(graph.vertex_columns).map(([name, type]) => [`${end}.${name}`, type]),
  );
  const own = { ...(graph.weighted && { weight: "float" }), ...graph.edge_columns };
  const edges = filterFields("edges", { ...own, ...Object.fromEntries(ofEnds) });
  const options = optionFields(model, {
    graph,
    omit: ["name", "replace", "vertices", "edges", "preview"],
    extend: { around: { format: "vertex" } },
  });
  const [counts, press] = [h("div", {}), h("button", { class: "primary" }, "Count")];
  let countedFor = null;

  const conditions = () => ({ vertices, edges: edges.read(), ...options.read() });

  function show(size, asked) {
    countedFor = size && JSON.stringify(asked);
    fill(press, size ? "Make the subgraph" : "Count");
    const share =
      size &&
      `${counted(size.vertices, "vertex")} of ${count(graph.vertices)}, and ${counted(size.edges, "edge")} of ${count(graph.edges)}`;
    fill(counts, size && notice("note", `It will have ${share}.`));
  }

  const forgetIfChanged = () => countedFor === JSON.stringify(conditions()) || show(null);

  async function submit() {
    const [asked, [name]] = [conditions(), naming.read()];
    if (countedFor === JSON.stringify(asked))
      return follow(await graph.post("subgraph", { ...asked, ...name }));
    const job = await graph.post(`subgraph${TEMPORARY}`, { ...asked, ...name, preview: true });
    show((await outcome(job, left.signal).finally(() => discardJob(job))).summary, asked);
    forgetIfChanged();
  }

  const content = [
    h(
      "p",
      { class: "muted" },
      vertices
        ? ["It keeps the vertices that pass ", h("code", {}, vertices)]
        : "It begins with every vertex.",
    ),
    h("fieldset", {}, h("legend", {}, "Keep only these edges"), edges.node),
    fieldGrid(Object.values(options.nodes), naming.nodes),
    counts,
  ];
  const left = new AbortController();
  const node = dialog("Subgraph", "medium", h("h2", {}, "Make a subgraph"), form(submit, content, press));
  for (const event of ["input", "click"]) node.addEventListener(event, forgetIfChanged);
  node.addEventListener("close", () => left.abort());
}

export function openContraction(graph, model, by) {
  const options = optionFields(model, { graph, omit: ["name", "replace", "by", "aggregate"] });
  const naming = nameFields(`${graph.name} by ${by}`.replace(/[/\\]/g, " "));
  const numeric = Object.entries({ ...graph.vertex_columns, ...graph.edge_columns }).filter(
    ([name, type]) => name !== by && /^(integer|float)$/.test(type),
  );
  const ways = numeric.map(([name]) => [name, select([["", "leave out"], "sum", "mean", "min", "max"])]);
  async function submit() {
    const aggregate = Object.fromEntries(
      ways.map(([name, { value }]) => [name, value]).filter(([, way]) => way),
    );
    follow(await graph.post("contract", { ...naming.read()[0], ...options.read(), by, aggregate }));
  }
  const about = `The new graph has a vertex for each value of ${by}, and one edge for all those between two of them.`;
  const fields = fieldGrid(
    naming.nodes,
    ways.map(([name, way]) => field(name, way)),
    Object.values(options.nodes),
  );
  const press = h("button", { class: "primary" }, "Contract");
  dialog(
    "Contraction",
    "medium",
    h("h2", {}, "Contract the groups"),
    form(submit, [h("p", { class: "muted" }, about), fields], press),
  );
}

export function joinCard(graph, model, signal) {
  const table = filePicker("Table", "CSV or Parquet, with a row for each vertex or edge.", {
    required: true,
  });
  const files = sender(signal, { file: table.input });
  const options = optionFields(model, { graph });
  const { edges, ...others } = options.nodes;
  function hideWhatDoesNotApply() {
    const isOfEdges = edges.querySelector("input").checked;
    for (const name of ["key", "vertex_sheet"]) others[name].hidden = isOfEdges;
    for (const name of ["columns", "sheet"]) others[name].hidden = !isOfEdges;
  }
  edges.addEventListener("change", hideWhatDoesNotApply);
  hideWhatDoesNotApply();
  async function submit() {
    follow(await files.use((upload) => graph.post("join", { ...options.read(), upload })));
  }
  const fields = fieldGrid(edges, Object.values(others));
  const press = h("button", { class: "primary" }, "Upload and join");
  return card("Join a file", null, form(submit, [table.node, fields, files.progress], press, files.stop));
}
