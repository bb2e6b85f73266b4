// The forms that add a file to a graph: its columns by a join, or its rows by an append.

import { fill, h } from "./dom.js";
import { filePicker, sender } from "./files.js";
import { jobLink } from "./format.js";
import { fieldGrid, form } from "./forms.js";
import { card, notice } from "./parts.js";
import { keepDraft, visitDraft } from "./remembering.js";
import { optionFields } from "./schemas.js";

export function joinCard(graph, model, signal) {
  const table = filePicker("Table", "CSV or Parquet, with a row for each vertex or edge.", {
    required: true,
  });
  const files = sender(signal, { file: table.input });
  const typed = visitDraft("join");
  const options = optionFields(model, { graph, values: typed.read() ?? {} });
  const { edges, ...others } = options.nodes;
  const caution = h("div", {});

  function showWhatApplies() {
    const [isOfEdges, replaces] = [edges, others.replace].map((own) => own.querySelector("input").checked);
    for (const name of ["key", "vertex_sheet"]) others[name].hidden = isOfEdges;
    for (const name of ["columns", "sheet"]) others[name].hidden = !isOfEdges;
    const loss = `A replaced column will be empty for every ${isOfEdges ? "edge" : "vertex"} that the table lacks.`;
    fill(caution, replaces && notice("warning", loss));
  }

  for (const box of [edges, others.replace]) box.addEventListener("change", showWhatApplies);
  showWhatApplies();
  async function submit() {
    const job = await files.use((upload) => graph.post("join", { ...options.read(), upload }));
    location.assign(jobLink(job.id));
  }
  const content = [table.node, fieldGrid(edges, Object.values(others)), caution, files.progress];
  const node = form(submit, content, h("button", { class: "primary" }, "Upload and join"), files.stop);
  keepDraft(typed, node, options.read);
  return card("Join a file", null, node);
}

export function appendCard(graph, model, signal) {
  const edges = filePicker("More edges", "Edges, which are read as the graph's own were.", {
    required: true,
  });
  const vertices = filePicker("More vertices", "Optional: a table with a row for each vertex.");
  // Either file is enough.
  vertices.input.addEventListener("change", () => (edges.input.required = !vertices.input.files.length));
  const files = sender(signal, { file: orEmptyFile(edges.input), vertices: vertices.input });
  const typed = visitDraft("append");
  const values = typed.read() ?? {};
  const options = optionFields(model, { graph, values });
  async function submit() {
    const job = await files.use((upload) => graph.post("append", { ...options.read(), upload }));
    location.assign(jobLink(job.id));
  }
  const reading = h(
    "details",
    { open: Object.keys(values).length > 0 },
    h("summary", {}, "How the files are read"),
    fieldGrid(Object.values(options.nodes)),
  );
  const table = h("details", {}, h("summary", {}, "Append vertices"), vertices.node);
  const content = [edges.node, table, reading, files.progress];
  const node = form(submit, content, h("button", { class: "primary" }, "Upload and append"), files.stop);
  keepDraft(typed, node, options.read);
  return card("Append edges or vertices", null, node);
}

/** Stands in for a file input. An append always has a list of edges, which may be empty. */
function orEmptyFile(input) {
  return {
    get files() {
      return input.files.length ? input.files : [new File([], "no-edges.csv")];
    },
    addEventListener: input.addEventListener.bind(input),
  };
}
