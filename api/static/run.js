// The form that starts a job.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { jobLink } from "./format.js";
import { field, form, options, textInput } from "./forms.js";
import { numberInput, parameterFields } from "./parameters.js";

const COUNT = { type: "integer", minimum: 1 };

/** `earlier` is a job whose algorithm and parameters the form begins with. */
export function runForm(graph, algorithms, earlier) {
  const [about, fields] = [h("p", { class: "muted" }), h("div", { class: "fields" })];
  const byQuestion = Map.groupBy(algorithms, ({ question }) => question ?? "Other programs");
  const groups = [...byQuestion].map(([label, own]) =>
    h("optgroup", { label }, options(own.map(({ name }) => name))),
  );
  const choice = h("select", { onchange: choose }, groups);
  const store = textInput({ placeholder: "optional" });
  const tuning = tuningFields(graph);
  let parameters;

  function choose() {
    const algorithm = algorithms.find(({ name }) => name === choice.value);
    parameters = parameterFields(
      algorithm.parameters,
      graph,
      earlier?.algorithm === choice.value ? earlier.params : {},
    );
    fill(about, algorithm.description, algorithm.cost && h("small", {}, " Cost: ", algorithm.cost));
    fields.replaceChildren(...parameters.nodes);
  }

  async function submit() {
    const request = {
      algorithm: choice.value,
      graph: graph.name,
      params: parameters.read(),
      ...tuning.read(),
    };
    const job = await post("jobs", { ...request, store: store.value.trim() || undefined }, graph.id);
    location.hash = jobLink(job.id);
  }

  choice.value = algorithms.some(({ name }) => name === earlier?.algorithm) ? earlier.algorithm : "pagerank";
  choose();
  const keeping = field("Store", store, "Also keep the result as a vertex column of this name.");
  const content = [field("Algorithm", choice), about, fields, keeping, tuning.node];
  return form(submit, content, h("button", { class: "primary" }, "Run"));
}

function tuningFields(graph) {
  const all = [
    ["workers", "Workers", "At most one for each partition.", { ...COUNT, maximum: graph.partitions }],
    ["threads", "Threads", "In each worker.", { ...COUNT, maximum: 1024 }],
    ["max_supersteps", "Max supersteps", "Stop here, converged or not.", { ...COUNT, maximum: 1e15 }],
    ["checkpoint_every", "Checkpoint every", "In supersteps.", { ...COUNT, maximum: 1e15 }],
    ["checkpoint_seconds", "Checkpoint seconds", "The longest time between two.", { exclusiveMinimum: 0 }],
  ].map(([name, label, hint, schema]) => field(label, numberInput(schema, { name }), hint));
  const node = h(
    "details",
    {},
    h("summary", {}, "Workers and checkpoints"),
    h("div", { class: "fields" }, all),
  );
  const filled = () => [...node.querySelectorAll("input")].filter(({ value }) => value);
  return { node, read: () => Object.fromEntries(filled().map(({ name, value }) => [name, Number(value)])) };
}
