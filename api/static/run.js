// The form that starts a job.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { jobLink } from "./format.js";
import { field, fieldGrid, form, options } from "./forms.js";
import { optionFields, parameterFields } from "./schemas.js";

/** `earlier` is a job whose algorithm, parameters and part of the graph the form begins with. */
export function runForm(graph, model, algorithms, earlier) {
  const [about, fields] = [h("p", { class: "muted" }), fieldGrid()];
  const byQuestion = Map.groupBy(algorithms, ({ question }) => question ?? "Other programs");
  const groups = [...byQuestion].map(([label, own]) =>
    h("optgroup", { label }, options(own.map(({ name }) => name))),
  );
  const choice = h("select", { onchange: choose }, groups);
  const extend = { workers: { maximum: graph.partitions } };
  const settings = optionFields(model, { graph, extend, values: earlier?.part });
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
    const request = { algorithm: choice.value, graph: graph.name, params: parameters.read() };
    const job = await post("jobs", { ...request, ...settings.read() }, graph.id);
    location.hash = jobLink(job.id);
  }

  choice.value = algorithms.some(({ name }) => name === earlier?.algorithm) ? earlier.algorithm : "pagerank";
  choose();
  const { "": general, ...others } = settings.sections;
  const isFromEarlier = (node) =>
    Object.keys(earlier?.part ?? {}).some((name) => settings.nodes[name] === node);
  const sections = Object.entries(others).map(([title, nodes]) =>
    h("details", { open: nodes.some(isFromEarlier) }, h("summary", {}, title), fieldGrid(nodes)),
  );
  const content = [field("Algorithm", choice), about, fields, fieldGrid(general), sections];
  return form(submit, content, h("button", { class: "primary" }, "Run"));
}
