// One job, followed until it ends.

import { get, jobPath, post, remove } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes, count, duration, graphLink, value, when, words } from "./format.js";
import { graphTiles, reportCard } from "./graph.js";
import { action, badge, button, card, definitions, heading, notice, progressBar } from "./parts.js";
import { poll } from "./polling.js";
import { resultsCard } from "./results.js";
import { superstepCharts } from "./supersteps.js";

const PAUSES = { queued: 250, running: 250, interrupted: 1000 };

export async function showJob(root, signal, id) {
  const [title, status] = [h("span", {}), h("span", { role: "status" })];
  const [buttons, outlet, outcome] = [h("div", { class: "row" }), h("div", {}), h("div", {})];
  const [state, details] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const charts = superstepCharts(id);
  const controls = jobControls(id, outlet);
  await poll(signal, async () => {
    const job = await get(jobPath(id));
    const ingest = makesGraph(job);
    if (!ingest) await charts.refresh();
    if (!root.hasChildNodes()) {
      const head = heading(`Job ${job.id}`, title, h("div", { class: "row" }, status, buttons));
      fill(root, head, outlet, state, charts.node, h("div", { class: "columns uneven" }, outcome, details));
    }
    const made = ingest && job.status === "succeeded";
    const graph = ingest && !made && !job.operation ? job.graph : h("a", { href: graphLink(job.graph) }, job.graph);
    fill(title, job.algorithm, h("span", { class: "muted" }, ingest ? " of " : " on "), graph);
    fill(status, badge(job.status));
    fill(buttons, controls(job));
    fill(state, notices(job), progress(job), made && graphTiles(job.summary), !ingest && jobTiles(job));
    const given = Object.entries(job.params).filter(([, parameter]) => parameter !== null);
    fill(
      details,
      !ingest && factsCard("Summary", Object.entries(job.summary)),
      factsCard("Parameters", given),
      runCard(job),
    );
    if (job.status === "succeeded") fill(outcome, ingest ? reportCard(job.summary) : resultsCard(job));
    return PAUSES[job.status];
  });
}

const makesGraph = (job) => job.algorithm === "ingest" || job.operation;

function jobControls(id, outlet) {
  const cancel = action(outlet, () => post(`${jobPath(id)}/cancel`));
  const resume = action(outlet, () => post(`${jobPath(id)}/resume`));
  const erase = action(outlet, async () => {
    if (!confirm("Delete this job and its result?")) return;
    await remove(jobPath(id));
    location.hash = "#/";
  });
  return ({ status, summary, ...job }) => [
    status === "interrupted" && button("Resume", resume, { class: "primary" }),
    status === "succeeded" &&
      makesGraph(job) &&
      h("a", { class: "button primary", href: graphLink(summary.name) }, "Open the graph"),
    status in PAUSES ? button("Cancel", cancel) : button("Delete", erase, { class: "danger" }),
  ];
}

/** The server's warnings include those for `converged: false` and `compiled: false`, with their causes. */
function notices(job) {
  const resumable = "The process that ran this job has stopped. Resume goes on from the last checkpoint.";
  return [
    job.status === "interrupted" ? notice("warning", resumable) : job.error && notice("error", job.error),
    job.warnings.map((warning) => notice("warning", warning)),
  ];
}

function progress(job) {
  if (job.status === "queued") return progressBar("Waiting in the queue", 0, 0);
  if (job.status !== "running") return null;
  if (!job.progress) return job.supersteps ? null : progressBar("Starting", 0, 0);
  const { stage, done, total, unit } = job.progress;
  const amount =
    unit === "bytes" ? `${bytes(done)} of ${bytes(total)}` : `${count(done)} of ${count(total)} ${unit}`;
  return progressBar(words(stage), done, total, total > 0 && amount);
}

function jobTiles(job) {
  const elapsed = (job.finished ? new Date(job.finished) : Date.now()) - new Date(job.created);
  return definitions("tiles", [
    ["Supersteps", count(job.supersteps)],
    ["Converged", job.stopped_by === "iterations" ? "Ran the iterations asked for" : job.converged === null ? "—" : job.converged ? "Yes" : "No"],
    ["Workers", job.workers.length || "—"],
    ["Recoveries", count(job.recoveries)],
    ["Elapsed", job.status === "interrupted" ? "—" : duration(Math.max(elapsed, 0) / 1000)],
  ]);
}

function factsCard(title, facts) {
  const shown = (name, fact) =>
    name === "path" && Array.isArray(fact) ? fact.map(value).join(" → ") : value(fact);
  const pairs = facts.map(([name, fact]) => [name, shown(name, fact)]);
  return pairs.length > 0 && card(title, null, definitions("facts", pairs));
}

function runCard(job) {
  const timings = Object.entries(job.timings).filter(([, seconds]) => seconds > 0);
  const threads = job.workers.reduce((sum, worker) => sum + worker.threads, 0);
  const facts = [
    ["Created", when(job.created)],
    ...timings.map(([phase, seconds]) => [words(phase), duration(seconds)]),
    job.engine !== null && ["Engine", job.engine === "ray" ? "Ray" : "Inline"],
    threads > 0 && ["Threads", count(threads)],
    job.compiled !== null && ["Compiled", job.compiled ? "Yes" : "No"],
    job.resumed_from !== null && ["Resumed from", `superstep ${count(job.resumed_from)}`],
  ];
  return card("Run", null, definitions("facts", facts.filter(Boolean)));
}
