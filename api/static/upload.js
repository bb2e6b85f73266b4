// Sends files to be made into a graph, and goes on to the job that reads them.

import { get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { filePicker, sender } from "./files.js";
import { jobLink } from "./format.js";
import { field, form, select, textInput } from "./forms.js";
import { nameFields, nameOfFile } from "./naming.js";
import { notationFields } from "./notation.js";
import { card, heading } from "./parts.js";
import { filePreview } from "./preview.js";

const KINDS =
  "A MediaWiki dump, an edge list as CSV, TSV or Parquet, or a graph file. Text may be compressed.";
const REPEATS = [["", "as the rows suggest"], "sum", "min", "max", ["keep", "keep each as an edge"]];
const BIPARTITE = [
  ["", "unset"],
  ["true", "yes"],
  ["false", "no"],
];

export async function showUpload(root, signal) {
  // A missing token should come to light before a long upload, not after it.
  await get("graphs", { limit: 0 });
  const edges = filePicker("Files", KINDS, { required: true });
  const vertices = filePicker("Vertices", "Optional: a table with a row for each vertex, as CSV or Parquet.");
  const files = sender(signal, { file: edges.input, vertices: vertices.input });
  const [naming, reading] = [nameFields("", { replaceable: true }), readingOptions(() => look())];
  const preview = filePreview(signal, reading.suit);
  const look = () => preview.show(edges.input.files[0], reading.forPreview());
  edges.input.addEventListener("change", () => {
    if (edges.input.files.length) naming.suggest(nameOfFile(edges.input.files[0]));
    look();
  });

  async function submit() {
    const [name, version] = naming.read();
    const request = { ...name, ...reading.read(), ...(preview.read() && { columns: preview.read() }) };
    const job = await files.use((upload) => post("graphs", { ...request, upload }, version));
    location.hash = jobLink(job.id);
  }

  const table = h("details", {}, h("summary", {}, "Add a table of vertices"), vertices.node, reading.key);
  const content = [
    edges.node,
    preview.node,
    h("div", { class: "fields" }, naming.nodes),
    reading.nodes,
    table,
  ];
  const start = h("button", { class: "primary" }, "Upload and ingest");
  root.classList.add("medium");
  fill(
    root,
    heading("Upload", "Make a graph"),
    card("Files and options", null, form(submit, [content, files.progress], start, files.stop)),
  );
}

/** The options that say how files are read. Those that do not suit the chosen file are hidden. */
function readingOptions(onchange) {
  const flag = () => h("input", { type: "checkbox" });
  const notation = notationFields();
  const controls = {
    undirected: flag(),
    keep_red_links: flag(),
    page_columns: flag(),
    partial: flag(),
    edge_columns: h("input", { type: "checkbox", value: "*" }),
    repeats: select(REPEATS),
    columns: textInput({ placeholder: "source,target,weight" }),
    bipartite: select(BIPARTITE),
    ...notation.controls,
    encoding: textInput({ placeholder: "utf-8", onchange }),
    format: textInput({ placeholder: "detected", onchange }),
    sheet: textInput({ placeholder: "detected", onchange }),
    vertex_sheet: textInput({ placeholder: "detected" }),
    key: textInput({ placeholder: "detected" }),
  };
  const group = (title, ...fields) =>
    h("fieldset", {}, h("legend", {}, title), h("div", { class: "fields" }, fields));
  const columns = field("Columns", controls.columns, "Which columns to read. The weight is optional.");
  const wikis = group(
    "Wiki dumps",
    field("Keep red links", controls.keep_red_links, "Missing articles become vertices."),
    field("Page columns", controls.page_columns, "Keep each article's id, length and categories."),
    field("Partial", controls.partial, "Read a dump although parts of it are missing."),
  );
  const lists = group(
    "Edge lists",
    columns,
    field(
      "Edge columns",
      controls.edge_columns,
      "Keep the other columns even if you choose the ends or a rule for repeats. Otherwise all under a header are kept anyway.",
    ),
    field(
      "Repeats",
      controls.repeats,
      "By default, rows with a weight or other columns are each an edge, and bare pairs collapse.",
    ),
    field(
      "Bipartite",
      controls.bipartite,
      "Whether sources and targets are two kinds, as users and films are.",
    ),
    field("Sheet", controls.sheet, "The sheet of a workbook that has the edges."),
    field("Vertex sheet", controls.vertex_sheet, "The sheet that has the table of vertices."),
  );
  const any = group(
    "Any file",
    field("Undirected", controls.undirected, "Follow each edge both ways."),
    field("Encoding", controls.encoding),
    field("Format", controls.format),
    ...notation.nodes,
  );
  const given = (control) =>
    control.type !== "checkbox"
      ? control.value.trim()
      : control.checked && (control.getAttribute("value") ?? true);
  const read = (names = Object.keys(controls)) =>
    Object.fromEntries(
      names
        .filter((name) => given(controls[name]) && !controls[name].closest("[hidden]"))
        .map((name) => [
          name,
          name === "bipartite" ? controls[name].value === "true" : given(controls[name]),
        ]),
    );
  return {
    nodes: [any, wikis, lists],
    key: field(
      "Key",
      controls.key,
      "That table's column of keys. By default, the one that matches the edges' ends.",
    ),
    read,
    forPreview: () => read(["encoding", "format", "sheet"]),
    suit(found) {
      const isWiki = ["mediawiki", "sql"].includes(found?.format);
      const isKnown = Boolean(found) && found.format !== "archive";
      [wikis.hidden, lists.hidden] = [isKnown && !isWiki, isWiki];
      columns.hidden = found?.names.length > 0;
    },
  };
}
