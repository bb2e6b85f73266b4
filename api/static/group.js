// One opened group: its members, its subgroups, and what can be done with it.

import { fill, h } from "./dom.js";
import { cellText, vertexDrawing } from "./excerpt.js";
import { count, counted, graphLink, groupName, keyText, vertexLink } from "./format.js";
import { groupMap, placedPager } from "./groupmap.js";
import { action, button, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { openSubgraph } from "./reshaping.js";

const PAGE = 20;

/** `group` is what the server gave for `query`. `open` shows another group. */
export async function groupView(source, query, group, open) {
  const level = group.levels > 1 && ` · level ${group.level} of ${group.levels}`;
  const title = h("h3", {}, `${groupName(group.value)}: ${counted(group.size, "vertex")}`);
  const drawing = await vertexDrawing("Members", source.graph, group.drawing, "less known member", {
    linkQuery: source.linkQuery,
  });
  const inside = group.has_subgroups
    ? [
        h("h4", {}, "Subgroups"),
        await groupMap(source, query, open),
        h("details", {}, h("summary", {}, "Drawing of the best-known members"), drawing),
      ]
    : [group.levels > 1 && h("p", { class: "muted" }, "It has no subgroups."), drawing];
  return h(
    "div",
    { class: "stack" },
    h("div", { class: "group-title" }, title, h("p", { class: "muted" }, `By ${source.by}`, level)),
    ways(source, query),
    inside,
    await memberList(source, query),
  );
}

function ways(source, query) {
  const outlet = h("div", {});
  const way = (label, goOn) =>
    button(
      label,
      action(outlet, () => source.withFilter(query, goOn)),
    );
  const buttons = [
    way("Make a subgraph…", (graph, where) => openSubgraph(graph, source.operations.subgraph, where)),
    way("Run an algorithm inside…", (graph, vertices) =>
      location.assign(graphLink(graph, { tab: "run", vertices })),
    ),
    way("Filter and sort the members", (graph, where) =>
      location.assign(graphLink(graph, { tab: "vertices", where })),
    ),
  ];
  return [h("div", { class: "row" }, buttons), outlet];
}

async function memberList({ graph, ask, linkQuery }, query) {
  const [body, outlet] = [h("div", {}), h("div", {})];
  const fetchRows = latest((offset) => ask("members", { ...query, offset, limit: PAGE }));
  const pages = placedPager("member_page", PAGE, () => reporting(outlet, load));
  const degrees = graph.directed
    ? { in_degree: "In-degree", out_degree: "Out-degree" }
    : { in_degree: "Degree" };
  const types = graph.vertex_columns;
  const others = Object.keys(types).filter((name) => !types[name].startsWith("list") && !(name in degrees));
  const columns = [
    ["#", "place"],
    "Member",
    ...Object.values(degrees).map((title) => [title, "number"]),
    ...others.map((name) => [name, /^(integer|float)$/.test(types[name]) ? "number" : null]),
  ];

  async function load() {
    const { items, total } = await fetchRows(pages.offset);
    const line = (row, at) => [
      count(pages.offset + at + 1),
      h("a", { href: vertexLink(graph, row.vertex, linkQuery) }, keyText(row.vertex)),
      ...[...Object.keys(degrees), ...others].map((name) => cellText(row[name] ?? null)),
    ];
    fill(outlet);
    fill(body, table(columns, items.map(line)));
    pages.show(total);
  }

  await load();
  const title = h("h4", {}, "Members, the best known first");
  return h("section", { class: "stack", "aria-label": "All members" }, title, outlet, body, pages.node);
}
