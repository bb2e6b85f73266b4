// The forms that make a graph out of another.

import { discardJob, outcome, TEMPORARY } from "./api.js";
import { fill, h } from "./dom.js";
import { edgeTypes, filterFields } from "./filter.js";
import { count, counted, jobLink } from "./format.js";
import { field, fieldGrid, form, select } from "./forms.js";
import { nameFields } from "./naming.js";
import { dialog, notice } from "./parts.js";
import { keepDraft, visitDraft } from "./remembering.js";
import { optionFields } from "./schemas.js";

const follow = (job) => location.assign(jobLink(job.id));

/**
 * `vertices` and `ofEdges` are the filters of the table that the user was looking at. A first submission only
 * counts.
 */
export function openSubgraph(graph, model, vertices, ofEdges) {
  const typed = visitDraft(`subgraph ${JSON.stringify([vertices, ofEdges])}`);
  const earlier = typed.read() ?? { name: `${graph.name} part`, edges: ofEdges };
  const naming = nameFields(earlier.name);
  const edges = filterFields("edges", edgeTypes(graph), { id: "edges", initial: earlier.edges });
  const options = optionFields(model, {
    graph,
    omit: ["name", "replace", "vertices", "edges", "preview"],
    extend: { around: { format: "vertex" } },
    values: earlier.options,
  });
  const [counts, press] = [h("div", {}), h("button", { class: "primary" }, "Count")];
  let countedFor = null;

  const conditions = () => ({ vertices, edges: edges.read(), ...options.read() });

  function show(size, asked) {
    countedFor = size && JSON.stringify(asked);
    fill(press, size ? "Make the subgraph" : "Count");
    const share =
      size &&
      `${counted(size.vertices, "vertex")} of ${count(graph.vertices)}, and ${counted(size.edges, "edge")} of ${count(graph.edges)}`;
    fill(counts, size && notice("note", `It will have ${share}.`));
  }

  const forgetIfChanged = () => countedFor === JSON.stringify(conditions()) || show(null);

  async function submit() {
    const [asked, [name]] = [conditions(), naming.read()];
    if (countedFor === JSON.stringify(asked))
      return follow(await graph.post("subgraph", { ...asked, ...name }));
    const job = await graph.post(`subgraph${TEMPORARY}`, { ...asked, ...name, preview: true });
    show((await outcome(job, left.signal).finally(() => discardJob(job))).summary, asked);
    forgetIfChanged();
  }

  const content = [
    h(
      "p",
      { class: "muted" },
      vertices
        ? ["It keeps the vertices that pass ", h("code", {}, vertices)]
        : "It begins with every vertex.",
    ),
    h("fieldset", {}, h("legend", {}, "Keep only these edges"), edges.node),
    fieldGrid(Object.values(options.nodes), naming.nodes),
    counts,
  ];
  const left = new AbortController();
  const node = dialog("Subgraph", "medium", h("h2", {}, "Make a subgraph"), form(submit, content, press));
  for (const event of ["input", "click"]) node.addEventListener(event, forgetIfChanged);
  node.addEventListener("close", () => left.abort());
  keepDraft(typed, node, () => ({
    name: naming.read()[0].name,
    edges: edges.state(),
    options: options.read(),
  }));
  return node;
}

export function openContraction(graph, model, by) {
  const typed = visitDraft(`contraction ${by}`);
  const earlier = typed.read() ?? { name: `${graph.name} by ${by}`.replace(/[/\\]/g, " "), aggregate: {} };
  const omit = ["name", "replace", "by", "aggregate"];
  const options = optionFields(model, { graph, omit, values: earlier });
  const naming = nameFields(earlier.name);
  const numeric = Object.entries({ ...graph.vertex_columns, ...graph.edge_columns }).filter(
    ([name, type]) => name !== by && /^(integer|float)$/.test(type),
  );
  const ways = numeric.map(([name]) => [name, select([["", "leave out"], "sum", "mean", "min", "max"])]);
  for (const [name, way] of ways)
    if (Object.hasOwn(earlier.aggregate, name)) way.value = earlier.aggregate[name];
  function read() {
    const aggregate = Object.fromEntries(
      ways.map(([name, { value }]) => [name, value]).filter(([, way]) => way),
    );
    return { ...naming.read()[0], ...options.read(), by, aggregate };
  }
  const submit = async () => follow(await graph.post("contract", read()));
  const about = `The new graph has a vertex for each value of ${by}, and one edge for all those between two of them.`;
  const fields = fieldGrid(
    naming.nodes,
    ways.map(([name, way]) => field(name, way)),
    Object.values(options.nodes),
  );
  const press = h("button", { class: "primary" }, "Contract");
  const node = dialog(
    "Contraction",
    "medium",
    h("h2", {}, "Contract the groups"),
    form(submit, [h("p", { class: "muted" }, about), fields], press),
  );
  keepDraft(typed, node, read);
}
