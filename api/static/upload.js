// Sends files to be made into a graph, and goes on to the job that reads them.

import { get, upload } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, jobLink } from "./format.js";
import { action, button, card, field, heading, progressBar } from "./parts.js";

export async function showUpload(root, signal) {
  // A missing token should come to light before a long upload, not after it.
  await get("graphs", { limit: 0 });
  const outlet = h("div", {});
  const progress = h("div", {});
  let sending;
  const stop = button("Stop", () => sending.abort(), { hidden: true });
  signal.addEventListener("abort", () => sending?.abort());

  const onsubmit = action(outlet, async () => {
    const given = new FormData();
    for (const [name, value] of new FormData(form)) if (value !== "") given.append(name, value);
    const onProgress = (done, total) =>
      fill(progress, progressBar("Uploading", done, total, `${bytes(done)} of ${bytes(total)}`));
    sending = new AbortController();
    stop.hidden = false;
    try {
      location.hash = jobLink((await upload("graphs", given, onProgress, sending.signal)).id);
    } finally {
      stop.hidden = true;
      fill(progress);
    }
  });
  const submit = h("div", { class: "row" }, h("button", { class: "primary" }, "Upload and ingest"), stop);
  const form = h("form", { class: "stack", onsubmit }, filePicker(), options(), progress, outlet, submit);
  root.classList.add("medium");
  fill(root, heading("Upload", "Make a graph"), card("Files and options", null, form));
}

/** The input covers the whole zone, so the browser itself handles a drop. */
function filePicker() {
  const chosen = h("strong", {}, "Drop files here, or click to choose");
  const onchange = ({ target }) => {
    const files = [...target.files].map((file) => `${file.name} (${bytes(file.size)})`);
    fill(chosen, files.join(", ") || "No file chosen");
  };
  return h(
    "div",
    { class: "drop" },
    h("input", {
      type: "file",
      name: "file",
      multiple: true,
      required: true,
      "aria-label": "Files",
      onchange,
    }),
    chosen,
    h("small", {}, "A MediaWiki XML dump, or an edge list as CSV, TSV or Parquet. Text may be compressed."),
  );
}

function options() {
  const text = (name, placeholder) => h("input", { name, placeholder, autocomplete: "off" });
  const flag = (name) => h("input", { name, type: "checkbox", value: "true" });
  const group = (title, ...fields) =>
    h("fieldset", {}, h("legend", {}, title), h("div", { class: "fields" }, fields));
  const ways = ["sum", "min", "max"].map((way) => h("option", {}, way));
  const repeats = h("select", { name: "repeats" }, h("option", { value: "" }, "refuse"), ways);
  return [
    group(
      "Any file",
      field("Name", text("name"), "By default, the first file's name."),
      field("Encoding", text("encoding", "utf-8")),
      field("Replace", flag("replace"), "Take the place of a graph with this name."),
      field("Undirected", flag("undirected"), "Follow each edge both ways."),
    ),
    group("Wiki dumps", field("Keep red links", flag("keep_red_links"), "Missing articles become vertices.")),
    group(
      "Edge lists",
      field(
        "Columns",
        text("columns", "source,target,weight"),
        "Which columns to read. The weight is optional.",
      ),
      field("Repeats", repeats, "What to do when an edge repeats with another weight."),
    ),
  ];
}
