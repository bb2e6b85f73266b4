// Where groups come from: a column of a graph's vertices, or of a job's result.

import { get, jobPath, openGraph } from "./api.js";
import { h } from "./dom.js";
import { graphLink } from "./format.js";
import { field, select } from "./forms.js";
import { groupsCard } from "./groups.js";
import { button, card, empty } from "./parts.js";
import { openContraction } from "./reshaping.js";
import { openStoring } from "./storing.js";

const RESULT_COLUMNS = ["component", "community", "label"];

export function groupsTab(graph, { operations, query }) {
  const columns = Object.keys(graph.vertex_columns).filter(
    (name) => !/float/.test(graph.vertex_columns[name]),
  );
  if (!columns.length) {
    const advice =
      "Run leiden or connected-components and store the result, or join a file that has a column of groups.";
    const run = graphLink(graph, { tab: "run", algorithm: "leiden" });
    const way = h("a", { class: "button", href: run }, "Find communities");
    return card("Groups", null, empty("No column to group by", advice, way));
  }
  const by = columns.includes(query.get("by")) ? query.get("by") : columns[0];
  const choice = select(columns, {
    onchange: () => location.assign(graphLink(graph, { tab: "groups", by: choice.value })),
  });
  choice.value = by;
  const ask = (route, more) => graph.get(route, { by, ...more });
  const withFilter = async (group, goOn) => goOn(graph, (await ask("group", group)).where);
  return groupsCard(
    { graph, by, operations, ask, withFilter },
    field("Group by", choice),
    !graph.vertex_columns[by].startsWith("list") &&
      button("Contract…", () => openContraction(graph, operations.contract, by)),
  );
}

/** The groups of a result that has any, which its first `row` tells. */
export async function resultGroups(job, graph, row) {
  const by = RESULT_COLUMNS.find((column) => column in row);
  if (!by) return null;
  const ask = (route, more) => get(`${jobPath(job.id)}/${route}`, { by, ...more });

  /** A filter reads the graph's columns, so the result must be among them. */
  async function withFilter(group, goOn) {
    const { where } = await ask("group", group);
    if (where === null) return offerStoring(job, graph, () => withFilter(group, goOn));
    goOn(await openGraph(graph.name, graph.lineage), where);
  }

  const hasNoLevels = by === "community" && "levels" in job.params && !job.params.levels;
  return groupsCard(
    { graph, by, operations: await get("operations"), ask, withFilter, linkQuery: { job: job.id } },
    hasNoLevels && h("small", { class: "muted" }, "For subgroups, run again with levels."),
  );
}

/** The name that it suggests is free, so going on does not replace an earlier result unnoticed. */
async function offerStoring(job, graph, goOn) {
  const taken = Object.keys((await openGraph(graph.name, graph.lineage)).vertex_columns);
  const reason = `For this step, ${graph.name} must keep each vertex's group in a column.`;
  openStoring(job, { title: "Store the groups first", reason, label: "Store and go on", taken }, goOn);
}
