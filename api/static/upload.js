// Sends files to be made into a graph, and goes on to the job that reads them.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { filePicker, sender } from "./files.js";
import { jobLink } from "./format.js";
import { fieldGrid, form } from "./forms.js";
import { nameFields, nameOfFile } from "./naming.js";
import { card, heading } from "./parts.js";
import { filePreview } from "./preview.js";
import { optionFields } from "./schemas.js";

const KINDS =
  "A MediaWiki dump, edges or records as CSV, TSV or Parquet, or a graph file. Text may be compressed.";
const PREVIEW_OPTIONS = ["encoding", "format", "sheet"];

export async function showUpload(root, signal) {
  const { ingest } = await get("operations");
  const edges = filePicker("Files", KINDS, { required: true });
  const vertices = filePicker("Vertices", "Optional: a table with a row for each vertex, as CSV or Parquet.");
  const files = sender(signal, { file: edges.input, vertices: vertices.input });
  const naming = nameFields("", { replaceable: true });
  const reading = optionFields(ingest, { omit: ["name", "replace", "wiki", "date"] });
  const { "": general, ...others } = reading.sections;
  const fieldsets = new Map(
    Object.entries(others).map(([title, nodes]) => [
      title,
      h("fieldset", {}, h("legend", {}, title), fieldGrid(nodes)),
    ]),
  );
  const preview = filePreview(signal, hideWhatDoesNotApply);

  function hideWhatDoesNotApply(found) {
    const isWiki = ["mediawiki", "sql"].includes(found?.format);
    const isKnown = Boolean(found) && found.format !== "archive";
    fieldsets.get("Wiki dumps").hidden = isKnown && !isWiki;
    fieldsets.get("Edge lists").hidden = isWiki;
    reading.nodes.columns.hidden = found?.names.length > 0;
  }

  function showPreview() {
    const given = Object.entries(reading.read()).filter(([name]) => PREVIEW_OPTIONS.includes(name));
    preview.show(edges.input.files[0], Object.fromEntries(given));
  }

  for (const name of PREVIEW_OPTIONS) reading.nodes[name].addEventListener("change", showPreview);
  reading.nodes.link_by.addEventListener("input", ({ target }) => preview.showRoles(!target.value.trim()));
  edges.input.addEventListener("change", () => {
    if (edges.input.files.length) naming.suggest(nameOfFile(edges.input.files[0]));
    showPreview();
  });

  async function submit() {
    const [name, version] = naming.read();
    const request = { ...name, ...reading.read(), ...(preview.read() && { columns: preview.read() }) };
    const job = await files.use((upload) => post("graphs", { ...request, upload }, version));
    location.hash = jobLink(job.id);
  }

  const summary = h("summary", {}, "Add a table of vertices");
  const table = h("details", {}, summary, vertices.node);
  const content = [edges.node, preview.node, fieldGrid(naming.nodes, general), ...fieldsets.values(), table];
  const start = h("button", { class: "primary" }, "Upload and ingest");
  root.classList.add("medium");
  fill(
    root,
    heading("Upload", "Make a graph"),
    card("Files and options", null, form(submit, [content, files.progress], start, files.stop)),
  );
}
