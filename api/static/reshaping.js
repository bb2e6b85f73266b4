// The forms that make a graph out of another, or add to it.

import { discardJob, outcome } from "./api.js";
import { fill, h } from "./dom.js";
import { filePicker, sender } from "./files.js";
import { filterFields } from "./filter.js";
import { count, counted, jobLink } from "./format.js";
import { field, form, select, textInput } from "./forms.js";
import { nameFields } from "./naming.js";
import { notationFields } from "./notation.js";
import { numberInput } from "./parameters.js";
import { card, dialog, notice } from "./parts.js";
import { graphPicker } from "./picker.js";

const follow = (job) => location.assign(jobLink(job.id));

/** `vertices` is the filter of the table that the user was looking at. The first press only counts. */
export function openSubgraph(graph, vertices) {
  const naming = nameFields(`${graph.name} part`);
  const edges = filterFields("edges", { ...(graph.weighted && { weight: "float" }), ...graph.edge_columns });
  const [centre, hops] = [
    graphPicker(graph),
    numberInput({ type: "integer", minimum: 0, maximum: 1e6 }, { value: 1, required: true }),
  ];
  const largest = h("input", { type: "checkbox" });
  const [counts, press] = [h("div", {}), h("button", { class: "primary" }, "Count")];
  let countedFor = null;

  const conditions = () => ({
    vertices,
    edges: edges.read(),
    around: centre.firstChild.value || undefined,
    hops: Number(hops.value),
    largest_component: largest.checked,
  });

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
    const job = await graph.post("subgraph", { ...asked, ...name, preview: true });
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
    h(
      "div",
      { class: "fields" },
      field("Around", centre, "Optional: keep only what is near this vertex."),
      field("Hops", hops, "How near."),
      field("Largest component", largest, "Keep only the largest connected part."),
      naming.nodes,
    ),
    counts,
  ];
  const left = new AbortController();
  const node = dialog("Subgraph", "medium", h("h2", {}, "Make a subgraph"), form(submit, content, press));
  for (const event of ["input", "click"]) node.addEventListener(event, forgetIfChanged);
  node.addEventListener("close", () => left.abort());
}

export function openContraction(graph, by) {
  const naming = nameFields(`${graph.name} by ${by}`.replace(/[/\\]/g, " "));
  const numeric = Object.entries({ ...graph.vertex_columns, ...graph.edge_columns }).filter(
    ([name, type]) => name !== by && /^(integer|float)$/.test(type),
  );
  const ways = numeric.map(([name]) => [name, select([["", "leave out"], "sum", "mean", "min", "max"])]);
  async function submit() {
    const aggregate = Object.fromEntries(
      ways.map(([name, { value }]) => [name, value]).filter(([, way]) => way),
    );
    follow(await graph.post("contract", { ...naming.read()[0], by, aggregate }));
  }
  const about = `The new graph has a vertex for each value of ${by}, and one edge for all those between two of them.`;
  const fields = h(
    "div",
    { class: "fields" },
    naming.nodes,
    ways.map(([name, way]) => field(name, way)),
  );
  const press = h("button", { class: "primary" }, "Contract");
  dialog(
    "Contraction",
    "medium",
    h("h2", {}, "Contract the groups"),
    form(submit, [h("p", { class: "muted" }, about), fields], press),
  );
}

export function joinCard(graph, signal) {
  const table = filePicker("Table", "CSV or Parquet, with a row for each vertex or edge.", {
    required: true,
  });
  const files = sender(signal, { file: table.input });
  const [key, encoding] = [textInput({ placeholder: "detected" }), textInput({ placeholder: "utf-8" })];
  const [edges, ends] = [h("input", { type: "checkbox" }), textInput({ placeholder: "detected" })];
  const keyField = field("Key", key, "The column of keys. By default, the one that matches the vertices.");
  const endsField = field("Ends", ends, "The columns of sources and of targets, as in payer,payee.");
  const showFields = () => {
    [keyField.hidden, endsField.hidden] = [edges.checked, !edges.checked];
  };
  edges.addEventListener("change", showFields);
  showFields();
  const notation = notationFields();
  const replace = h("input", { type: "checkbox" });
  async function submit() {
    const request = {
      ...(edges.checked
        ? { edges: true, columns: ends.value || undefined }
        : { key: key.value || undefined }),
      encoding: encoding.value || undefined,
      decimal: notation.controls.decimal.value || undefined,
      date_order: notation.controls.date_order.value || undefined,
      replace: replace.checked,
    };
    follow(await files.use((upload) => graph.post("join", { ...request, upload })));
  }
  const fields = h(
    "div",
    { class: "fields" },
    field("Onto edges", edges, "Each row names an edge by its source and its target."),
    keyField,
    endsField,
    field("Encoding", encoding),
    ...notation.nodes,
    field("Replace", replace, "Let its columns take the place of those with the same names."),
  );
  const press = h("button", { class: "primary" }, "Upload and join");
  return card("Join a file", null, form(submit, [table.node, fields, files.progress], press, files.stop));
}
