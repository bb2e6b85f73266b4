// The form that starts a job.

import { get, jobPath } from "./api.js";
import { fill, h } from "./dom.js";
import { edgeTypes, filterFields, vertexTypes } from "./filter.js";
import { jobLink } from "./format.js";
import { field, fieldGrid, form, options } from "./forms.js";
import { visitDraft } from "./remembering.js";
import { optionFields, parameterFields } from "./schemas.js";

const PART = "Part of the graph";

/**
 * It begins with what was typed before Back or a reload, or else with what the address gives: a job to run
 * `again`, or an `algorithm` and filters on `vertices` and `edges`.
 */
export async function runForm(graph, model, query) {
  const typed = visitDraft("run");
  const [{ items: algorithms }, start] = await Promise.all([
    get("algorithms", { limit: 1000 }),
    typed.read() ?? valuesIn(query),
  ]);
  const [about, fields] = [h("p", { class: "muted" }), fieldGrid()];
  const choice = h("select", { oninput: choose }, byQuestion(algorithms));
  const filters = {
    vertices: filterFields("vertices", vertexTypes(graph), { id: "vertices", initial: start.vertices }),
    edges: filterFields("edges", edgeTypes(graph), { id: "edges", initial: start.edges }),
  };
  const extend = { workers: { maximum: graph.partitions } };
  const settings = optionFields(model, { graph, extend, omit: Object.keys(filters), values: start.options });
  let parameters;

  function choose() {
    const algorithm = algorithms.find(({ name }) => name === choice.value);
    const earlier = start.algorithm === choice.value ? start.params : {};
    parameters = parameterFields(algorithm.parameters, graph, earlier);
    fill(about, algorithm.description, algorithm.cost && h("small", {}, " Cost: ", algorithm.cost));
    fields.replaceChildren(...parameters.nodes);
  }

  const chosen = () => ({ algorithm: choice.value, params: parameters.read() });

  function remember() {
    const part = { vertices: filters.vertices.state(), edges: filters.edges.state() };
    typed.write({ ...chosen(), ...part, options: settings.read() });
  }

  async function submit() {
    remember();
    const part = { vertices: filters.vertices.read(), edges: filters.edges.read() };
    location.hash = jobLink((await graph.run({ ...chosen(), ...part, ...settings.read() })).id);
  }

  /** A section is open if something in it is set, so that no filter or option applies unseen. */
  function section([title, nodes]) {
    const own = title === PART ? Object.entries(filters) : [];
    const isSet = Object.keys(settings.read()).some((name) => nodes.includes(settings.nodes[name]));
    const groups = own.map(([noun, { node }]) =>
      h("fieldset", {}, h("legend", {}, `Only these ${noun}`), node),
    );
    return h(
      "details",
      { open: isSet || own.some(([, { read }]) => read()) },
      h("summary", {}, title),
      h("div", { class: "stack" }, groups, fieldGrid(nodes)),
    );
  }

  choice.value = algorithms.some(({ name }) => name === start.algorithm) ? start.algorithm : "pagerank";
  choose();
  const { "": general, ...others } = settings.sections;
  const sections = Object.entries(others).map(section);
  const content = [field("Algorithm", choice), about, fields, fieldGrid(general), sections];
  const node = form(submit, content, h("button", { class: "primary" }, "Run"));
  // A click or a key may have picked a vertex, or removed one of several values.
  for (const event of ["input", "click", "keyup"]) node.addEventListener(event, remember);
  return node;
}

async function valuesIn(query) {
  if (!query.get("again")) {
    return Object.fromEntries(["algorithm", "vertices", "edges"].map((name) => [name, query.get(name)]));
  }
  const { algorithm, params, part } = await get(jobPath(query.get("again")));
  const { vertices, edges, ...options } = part;
  return { algorithm, params, vertices, edges, options };
}

function byQuestion(algorithms) {
  const groups = Map.groupBy(algorithms, ({ question }) => question ?? "Other programs");
  return [...groups].map(([label, own]) => h("optgroup", { label }, options(own.map(({ name }) => name))));
}
