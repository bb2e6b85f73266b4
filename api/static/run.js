// The form that starts a job.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { jobLink } from "./format.js";
import { parameterFields } from "./parameters.js";
import { action, field } from "./parts.js";

const OPTIONS = [
  ["workers", "Workers", "At most one for each partition."],
  ["threads", "Threads", "In each worker."],
  ["max_supersteps", "Max supersteps", "Stop here, converged or not."],
  ["checkpoint_every", "Checkpoint every", "In supersteps."],
  ["checkpoint_seconds", "Checkpoint seconds", "The longest time between two."],
];

export function runForm(graph, algorithms) {
  const [about, fields, outlet] = [h("p", { class: "muted" }), h("div", { class: "fields" }), h("div", {})];
  const names = algorithms.map(({ name }) => h("option", { selected: name === "pagerank" }, name));
  const choice = h("select", { onchange: choose }, names);
  let parameters;

  function choose() {
    const algorithm = algorithms[choice.selectedIndex];
    parameters = parameterFields(algorithm.parameters);
    fill(about, algorithm.description);
    fields.replaceChildren(...parameters.nodes);
    fill(outlet);
  }

  const options = OPTIONS.map(([name, label, hint]) => {
    const range = name === "checkpoint_seconds" ? { min: 0, step: "any" } : { min: 1 };
    return field(label, h("input", { name, type: "number", ...range }), hint);
  });
  const more = h(
    "details",
    {},
    h("summary", {}, "Workers and checkpoints"),
    h("div", { class: "fields" }, options),
  );
  // The browser cannot point at a faulty field that is folded away.
  more.addEventListener("invalid", () => (more.open = true), true);

  const onsubmit = action(outlet, async () => {
    const request = {
      algorithm: algorithms[choice.selectedIndex].name,
      graph: graph.name,
      params: parameters.read(),
    };
    for (const input of more.querySelectorAll("input"))
      if (input.value) request[input.name] = input.valueAsNumber;
    location.hash = jobLink((await post("jobs", request)).id);
  });
  choose();
  const submit = h("div", {}, h("button", { class: "primary" }, "Run"));
  return h(
    "form",
    { class: "stack", onsubmit },
    field("Algorithm", choice),
    about,
    fields,
    more,
    outlet,
    submit,
  );
}
