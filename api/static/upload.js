// Sends files to be made into a graph. The form stays until the job has succeeded, so a failure can be mended.

import { get, jobPath, Problem, post } from "./api.js";
import { fill, h } from "./dom.js";
import { discard } from "./files.js";
import { bytes, jobLink } from "./format.js";
import { fieldGrid, form } from "./forms.js";
import { heldFiles } from "./holding.js";
import { guardLeaving } from "./leaving.js";
import { nameFields, nameOfFile } from "./naming.js";
import { button, card, heading, notice, progressBar } from "./parts.js";
import { poll } from "./polling.js";
import { readingFields } from "./reading.js";
import { draft } from "./remembering.js";

const KINDS =
  "A MediaWiki dump, edges or records as CSV, TSV, Parquet or a workbook, or a graph file. Text may be compressed.";
const TABLE_KINDS = "Optional: a table with a row for each vertex, as CSV, Parquet or a workbook.";

const isActive = ({ status }) => ["queued", "running"].includes(status);

const failureOf = (job) =>
  new Problem(422, job.error ?? `The job was ${job.status}.`, { field: job.error_field });

/** What an earlier visit left, and its job. A form whose job has succeeded since is done with. */
async function earlierVisit(kept) {
  const saved = kept.read() ?? {};
  const job =
    saved.job &&
    (await get(jobPath(saved.job)).catch((error) => error.status !== 404 && Promise.reject(error)));
  if (job?.status !== "succeeded") return [saved, job];
  for (const { sample, all } of [saved.edges, saved.vertices])
    for (const upload of new Set([sample?.id, all])) if (upload) discard(upload);
  kept.clear();
  return [{}, null];
}

export async function showUpload(root, signal) {
  const kept = draft("ingest");
  const [{ ingest }, [saved, earlier]] = await Promise.all([get("operations"), earlierVisit(kept)]);
  const files = (label, hint, id, state) =>
    heldFiles({ label, hint, id, saved: state, signal, onChange: () => noteOtherFile(id) });
  const edges = await files("Files", KINDS, "file", saved.edges);
  const vertices = await files("Vertices", TABLE_KINDS, "vertices", saved.vertices);
  const naming = nameFields("", { replaceable: true, saved: saved.naming });
  const reading = readingFields(ingest, edges, vertices, saved.reading, save);
  const progress = h("div", {});
  const stop = button("Stop", () => sending?.abort(), { hidden: true });
  const remove = button("Remove the table", vertices.clear, {
    class: "link",
    hidden: !vertices.names().length,
  });
  let [sending, jobId, isDone] = [null, earlier?.id, false];

  function save() {
    if (isDone || signal.aborted) return;
    const parts = Object.entries({ edges, vertices, naming, reading });
    kept.write({ ...Object.fromEntries(parts.map(([name, part]) => [name, part.state()])), job: jobId });
  }

  function noteOtherFile(id) {
    if (id === "file" && edges.names().length) naming.suggest(nameOfFile({ name: edges.names()[0] }));
    [jobId, remove.hidden] = [null, !vertices.names().length];
    fill(progress);
    reading.noteOtherFile(id === "file" ? edges : vertices);
  }

  function finish() {
    isDone = true;
    for (const held of [edges, vertices]) held.release();
    kept.clear();
  }

  /** A job takes its upload away, so it is given a copy. */
  async function sendFiles() {
    const onProgress = (done, total) =>
      fill(progress, progressBar("Uploading", done, total, `${bytes(done)} of ${bytes(total)}`));
    [sending, stop.hidden] = [new AbortController(), false];
    try {
      await Promise.all([edges.verify(), vertices.verify()]);
      const id = await edges.all(onProgress, sending.signal);
      const table = await vertices.all(onProgress, sending.signal);
      return (await post(`uploads/${id}/copy`, { vertices: table })).id;
    } finally {
      [sending, stop.hidden] = [null, true];
      fill(progress);
      save();
    }
  }

  function showProgress(job) {
    const { stage = job.status, done, total } = job.progress ?? {};
    const link = h("a", { href: jobLink(job.id) }, "Open the job");
    fill(
      progress,
      progressBar(
        stage.replace(/^./, (first) => first.toUpperCase()),
        done,
        total,
        link,
      ),
    );
  }

  async function follow(job) {
    await poll(signal, async () => {
      showProgress(job);
      job = await get(jobPath(job.id), { wait: 1 });
      return isActive(job) && 100;
    });
    fill(progress);
    if (signal.aborted) return;
    if (job.status !== "succeeded") throw failureOf(job);
    if (job.id === jobId) finish();
    location.hash = jobLink(job.id);
  }

  async function submit() {
    if (!edges.names().length) throw new Problem(422, "This is needed.", { field: "file" });
    const [name, version] = naming.read();
    const request = { ...name, ...(await reading.read()) };
    const upload = await sendFiles();
    const job = await post("graphs", { ...request, upload }, version).catch((error) => {
      discard(upload);
      throw error;
    });
    jobId = job.id;
    save();
    await follow(job);
  }

  function startAgain() {
    finish();
    dispatchEvent(new Event("refresh"));
  }

  const { nodes } = reading;
  const table = h(
    "details",
    { open: vertices.names().length > 0 },
    h("summary", {}, "Add a table of vertices"),
    h("div", { class: "stack" }, vertices.node, nodes.table, h("div", {}, remove)),
  );
  const content = [edges.node, nodes.edges, table, fieldGrid(naming.nodes, nodes.general), nodes.fieldsets];
  const buttons = [
    h("button", { class: "primary" }, "Upload and ingest"),
    stop,
    button("Clear the form", startAgain),
  ];
  const node = form(submit, [content, progress], ...buttons);
  node.addEventListener("input", save);
  signal.addEventListener("abort", () => sending?.abort());
  guardLeaving(signal, () => Boolean(sending));
  root.classList.add("medium");
  fill(root, heading("Upload", "Make a graph"), card("Files and options", null, node));

  await reading.refresh();
  if (!earlier || earlier.id !== jobId) return;
  const link = h("a", { href: jobLink(earlier.id) }, "Open the job");
  if (isActive(earlier)) fill(progress, notice("note", "These files are being ingested. ", link));
  else reading.showBeside(failureOf(earlier));
}
