// One job, followed until it ends.

import { everyGraph, get, jobPath, openGraph, post, remove } from "./api.js";
import { clustersCards } from "./clusters.js";
import { fill, h } from "./dom.js";
import {
  bytes,
  count,
  counted,
  duration,
  graphLink,
  keyText,
  percent,
  value,
  when,
  words,
} from "./format.js";
import { graphTiles, reportCard } from "./graph.js";
import { resultGroups } from "./grouping.js";
import { matchesCard, searchCard } from "./matches.js";
import { action, badge, button, card, definitions, heading, notice, progressBar } from "./parts.js";
import { poll } from "./polling.js";
import { resultsCard } from "./results.js";
import { pathCard } from "./searches.js";
import { storedNotices } from "./stored.js";
import { superstepCharts } from "./supersteps.js";
import { tableCard } from "./tables.js";

const KEY_PARAMETERS = ["source", "target"];
const PAUSES = { queued: 250, running: 250, interrupted: 1000 };

export async function showJob(root, signal, [id]) {
  const [title, status] = [h("span", {}), h("span", { role: "status" })];
  const [buttons, outlet, headline] = [h("div", { class: "row" }), h("div", {}), h("div", {})];
  const [state, outcome, details] = [0, 1, 2].map(() => h("div", { class: "stack" }));
  const charts = superstepCharts(id);
  const controls = jobControls(id, outlet);
  let graph;
  await poll(signal, async () => {
    const job = await get(jobPath(id));
    const writesGraph = makesGraph(job);
    if (runsProgram(job)) await charts.refresh();
    if (graph === undefined || job.finished) graph = await stillThere(job.graph, job.lineage ?? job.graph_id);
    const made =
      writesGraph &&
      job.status === "succeeded" &&
      (await stillThere(job.summary.name, job.summary.lineage ?? job.summary.id));
    const answers =
      job.status === "succeeded" && (writesGraph ? reportCard(job.summary) : await answerCards(job, graph));
    const path = runsProgram(job) && (await pathCard(job, graph));
    const saved = job.saved_graph && (await stillThere(job.saved_graph.name, job.saved_graph.lineage));
    const stored = await storedNotices(job, graph, saved);
    if (!root.hasChildNodes()) {
      const head = heading(`Job ${job.id}`, title, h("div", { class: "row" }, status, buttons));
      fill(
        root,
        head,
        outlet,
        headline,
        state,
        h("div", { class: "columns uneven" }, outcome, details),
        charts.node,
      );
    }
    const gone = !graph && job.graph_id && h("small", {}, " (since replaced or deleted)");
    const subject = graph ? h("a", { href: graphLink(graph) }, job.graph) : [job.graph, gone];
    fill(title, job.algorithm, h("span", { class: "muted" }, writesGraph ? " of " : " on "), subject);
    fill(status, badge(job.status));
    fill(buttons, controls(job, graph, made));
    fill(headline, job.pattern ? searchCard(job, graph) : path);
    fill(
      state,
      notices(job),
      stored,
      progress(job),
      writesGraph ? answers && graphTiles(job.summary) : jobTiles(job),
    );
    const given = Object.entries(job.pattern ? {} : job.params).filter(([, parameter]) => parameter !== null);
    const summary = Object.entries(job.summary).filter(
      ([name]) => !(name === "path" && headline.hasChildNodes()),
    );
    fill(
      details,
      runsProgram(job) && factsCard("Summary", summary),
      factsCard("Parameters", given),
      runCard(job),
    );
    fill(outcome, answers);
    return PAUSES[job.status];
  });
}

/** The graph of that name, unless it is gone or another has taken the name. */
async function stillThere(name, lineage) {
  const found = (await everyGraph()).some((own) => own.name === name && (own.lineage ?? own.id) === lineage);
  return found ? openGraph(name, lineage) : null;
}

async function answerCards(job, graph) {
  if (job.pattern) return matchesCard(job, graph);
  const [first] = (await get(`${jobPath(job.id)}/results`, { limit: 1 })).items;
  const tables = await Promise.all(Object.keys(job.tables).map((name) => tableCard(job, name, graph)));
  const clusters = job.algorithm === "clusters" && clustersCards(job, graph);
  return [graph && (await resultGroups(job, graph, first)), clusters, tables, await resultsCard(job, graph)];
}

const makesGraph = (job) => job.algorithm === "ingest" || job.operation;
const runsProgram = (job) => !makesGraph(job) && !job.pattern;

function jobControls(id, outlet) {
  const cancel = action(outlet, () => post(`${jobPath(id)}/cancel`));
  const resume = action(outlet, () => post(`${jobPath(id)}/resume`));
  const erase = action(outlet, async () => {
    if (!confirm("Delete this job and its result?")) return;
    await remove(jobPath(id));
    location.hash = "#/";
  });
  return ({ status, ...job }, graph, made) => [
    status === "interrupted" && button("Resume", resume, { class: "primary" }),
    made && h("a", { class: "button primary", href: graphLink(made) }, "Open the graph"),
    graph &&
      runsProgram(job) &&
      h("a", { class: "button", href: graphLink(graph, { again: id }) }, "Run again…"),
    status in PAUSES ? button("Cancel", cancel) : button("Delete", erase, { class: "danger" }),
  ];
}

/** The server's warnings include those for `converged: false` and `compiled: false`, with their causes. */
function notices(job) {
  const resumable = "This job was interrupted. Resume goes on from the last checkpoint.";
  return [
    job.error && notice("error", job.error),
    job.status === "interrupted" && notice("warning", resumable),
    job.warnings.map((warning) => notice("warning", warning)),
  ];
}

function progress(job) {
  if (job.status === "queued") return progressBar(`Waiting for ${job.waiting_for ?? "its turn"}`, 0, 0);
  if (job.status !== "running") return null;
  if (!job.progress) {
    const done = job.supersteps > 0 && `${counted(job.supersteps, "superstep")} so far`;
    return progressBar(job.workers.length ? "Running" : "Starting", 0, 0, done);
  }
  const { stage, done, total, unit } = job.progress;
  const amount =
    unit === "bytes" ? `${bytes(done)} of ${bytes(total)}` : `${count(done)} of ${count(total)} ${unit}`;
  return progressBar(words(stage), done, total, total > 0 && `${amount} · ${percent(done / total)}`);
}

function jobTiles(job) {
  const elapsed = (job.finished ? new Date(job.finished) : Date.now()) - new Date(job.created);
  const converged =
    job.stopped_by === "iterations" ? "Not asked" : ({ true: "Yes", false: "No" }[job.converged] ?? "—");
  const outcome = job.pattern
    ? [["Matches", job.status === "succeeded" ? count(job.summary.matches) : "—"]]
    : [
        ["Supersteps", count(job.supersteps)],
        ["Converged", converged],
      ];
  return definitions("tiles", [
    ...outcome,
    ["Workers", job.workers.length || "—"],
    ["Recoveries", count(job.recoveries + job.restarts)],
    ["Elapsed", job.status === "interrupted" ? "—" : duration(Math.max(elapsed, 0) / 1000)],
  ]);
}

function factsCard(title, facts) {
  const asKeys = (fact) =>
    Array.isArray(fact) ? fact.map(asKeys) : typeof fact === "string" ? keyText(fact) : fact;
  const pairs = facts.map(([name, fact]) => [
    name,
    value(KEY_PARAMETERS.includes(name) ? asKeys(fact) : fact),
  ]);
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
    job.restarts > 0 && ["Restarts", count(job.restarts)],
    job.resumed_from !== null && ["Resumed from", `superstep ${count(job.resumed_from)}`],
  ];
  return card("Run", null, definitions("facts", facts.filter(Boolean)));
}
