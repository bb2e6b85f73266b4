// Where groups come from: a column of a graph's vertices, or of a job's result.

import { h } from "./dom.js";
import { graphLink } from "./format.js";
import { field, select } from "./forms.js";
import { groupsCard } from "./groups.js";
import { button, card, empty } from "./parts.js";
import { openContraction } from "./reshaping.js";

export function groupsTab(graph, { operations, query }) {
  const columns = Object.keys(graph.vertex_columns).filter(
    (name) => !/float/.test(graph.vertex_columns[name]),
  );
  if (!columns.length) {
    const advice =
      "Run leiden or connected-components and store the result, or join a file that has a column of groups.";
    return card("Groups", null, empty("No column to group by", advice));
  }
  const by = columns.includes(query.get("by")) ? query.get("by") : columns[0];
  const choice = select(columns, {
    onchange: () => location.assign(graphLink(graph, { tab: "groups", by: choice.value })),
  });
  choice.value = by;
  const tools = h(
    "div",
    { class: "row bottom" },
    field("Group by", choice),
    !graph.vertex_columns[by].startsWith("list") &&
      button("Contract…", () => openContraction(graph, operations.contract, by)),
  );
  return groupsCard(graph, (more) => graph.get("map", { by, ...more }), tools);
}
