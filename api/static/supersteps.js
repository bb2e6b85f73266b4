// The four charts of a job's supersteps.

import { get, jobPath } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { count, percent } from "./format.js";

const PAGE = 1000;

export function superstepCharts(id) {
  const choice = h("select", { "aria-label": "Aggregate", onchange });
  const [active, messages] = [chart("Active vertices"), chart("Messages")];
  const [convergence, shares] = [chart("Convergence", choice), chart("Workers' share of the time")];
  const node = h(
    "div",
    { class: "charts", hidden: true },
    active.node,
    messages.node,
    convergence.node,
    shares.node,
  );
  let steps = [];
  let chosen = false;

  function onchange() {
    chosen = true;
    draw();
  }

  /** Each page overlaps what is known by one record. If that has changed, a recovery has repeated some supersteps. */
  async function refresh() {
    for (let more = true; more; ) {
      const offset = Math.max(steps.length - 1, 0);
      const { items, total } = await get(`${jobPath(id)}/supersteps`, { offset, limit: PAGE });
      const intact = !steps.length || JSON.stringify(items[0]) === JSON.stringify(steps[offset]);
      steps = intact ? [...steps.slice(0, offset), ...items] : [];
      more = steps.length < total && (!intact || items.length === PAGE);
    }
    draw();
  }

  function draw() {
    node.hidden = !steps.length;
    if (!steps.length) return;
    const where = (flag) => steps.filter((step) => step[flag]).map((step) => step.superstep);
    const axis = {
      xs: steps.map((step) => step.superstep),
      marks: { checkpoint: where("checkpoint"), recovery: where("resumed") },
      tick: count,
      describe: (superstep) => `Superstep ${count(superstep)}`,
    };
    const line = (name, values) => ({ ...axis, kind: "line", series: [{ name, values }] });
    active.show(
      line(
        "Active",
        steps.map((step) => step.active),
      ),
    );
    messages.show(
      line(
        "Sent",
        steps.map((step) => step.messages),
      ),
    );
    shares.show({ ...axis, kind: "shares", series: workerShares(steps) });

    const aggregates = steps.map((step) => new Map(numbers(step.aggregates)));
    const history = (name) => aggregates.map((found) => found.get(name) ?? null);
    const names = [...aggregates.at(-1).keys()].sort();
    choice.hidden = !names.length;
    if (!names.length) {
      return convergence.explain("This algorithm has no aggregates. Its active vertices show how far it is.");
    }
    if (!choice.length)
      fill(
        choice,
        names.map((name) => h("option", {}, name)),
      );
    if (!chosen) choice.value = names.sort((a, b) => remaining(history(a)) - remaining(history(b)))[0];
    convergence.show(line(choice.value, history(choice.value)));
  }

  return { node, refresh };
}

/** The share of its peak that an aggregate still has. The one that has fallen most shows convergence best. */
function remaining(values) {
  const peak = Math.max(...values.map(Math.abs));
  return peak ? Math.abs(values.at(-1)) / peak : 1;
}

/** Pairs of a name and a number or null. A named tuple gives one for each field. */
function numbers(aggregates, prefix = "") {
  return Object.entries(aggregates).flatMap(([name, aggregate]) => {
    // A Min or a Max to which nothing was added has the highest or the lowest 64-bit integer.
    const isEmpty = typeof aggregate === "string" && Math.abs(Number(aggregate)) === 2 ** 63;
    if (aggregate === null || isEmpty) return [[prefix + name, null]];
    return typeof aggregate === "object"
      ? numbers(aggregate, `${prefix}${name}.`)
      : [[prefix + name, Number(aggregate)]];
  });
}

/** A job may resume with another number of workers. */
function workerShares(steps) {
  const sum = (list) => list.reduce((total, item) => total + item, 0);
  const totals = steps.map((step) => sum(step.seconds));
  return Array.from({ length: Math.max(...steps.map((step) => step.seconds.length)) }, (_, worker) => {
    const seconds = steps.map((step) => step.seconds[worker] ?? 0);
    return {
      name: `Worker ${worker}`,
      note: percent(sum(seconds) / (sum(totals) || 1)),
      values: seconds.map((own, at) => own / (totals[at] || 1)),
    };
  });
}
