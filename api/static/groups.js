// Groups of vertices, such as components or communities: a map with a disc for each, and their list.

import { fill, h } from "./dom.js";
import { leftOut, vertexDrawing } from "./excerpt.js";
import { count, counted, value, vertexLink } from "./format.js";
import { network } from "./network.js";
import { button, card, empty, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";

const [PAGE, COLOURS] = [10, 5];

/** `getMap` asks the server for the map or, given a `group`, for that one's best-known vertices. */
export function groupsCard(graph, getMap, tools) {
  const [drawing, list] = [
    h("div", { class: "stack" }, h("p", { class: "muted" }, "Drawing…")),
    h("div", {}),
  ];
  const pages = pager(PAGE, drawList);
  const show = latest((make) => make());
  let map;

  const name = (group) => `Group ${map.rows.indexOf(group) + 1}`;

  async function drawMap(focused) {
    const discs = map.rows.map((group, at) => ({
      label: String(group.top[0]),
      title: `${name(group)}: ${counted(group.size, "vertex")}, such as ${group.top.slice(0, 3).join(", ")}`,
      size: group.size,
      className: `series-${Math.min(at, COLOURS)}`,
      open: () => open(at),
    }));
    const omitted = leftOut(
      [map.rows_left_out, "smaller group"],
      [map.in_smaller, "vertex in them"],
      [map.ungrouped, "vertex in no group"],
      [map.links_left_out, "weaker link"],
    );
    const about = h(
      "p",
      {},
      "Each disc is a group, named after its best-known member. Open one to see inside.",
    );
    drawing.replaceChildren(
      await show(() => network("Map", discs, map.links)),
      h("div", { class: "caption" }, about, omitted),
    );
    drawing.querySelectorAll("circle")[focused]?.focus();
  }

  function open(at) {
    const back = button("← All groups", () => drawMap(at));
    const title = h("h3", {}, `${name(map.rows[at])}: ${counted(map.rows[at].size, "vertex")}`);
    const inside = h("div", {}, h("p", { class: "muted" }, "Drawing…"));
    drawing.replaceChildren(h("div", { class: "row" }, back, title), inside);
    back.focus();
    reporting(inside, async () => {
      const members = await getMap({ group: at });
      inside.replaceChildren(await vertexDrawing("Members", graph, members, "less known member"));
    });
  }

  function drawList() {
    const member = (key, at) => [at > 0 && ", ", h("a", { href: vertexLink(graph, key) }, String(key))];
    const line = (group, at) => [
      button(name(group), () => open(pages.offset + at), { class: "link" }),
      count(group.size),
      count(group.internal_edges),
      group.top.map(member),
      value(group.value),
    ];
    const columns = [
      "Group",
      ["Vertices", "number"],
      ["Edges inside", "number minor"],
      "Best-known members",
      ["Value", "minor wrapping"],
    ];
    fill(list, table(columns, map.rows.slice(pages.offset, pages.offset + PAGE).map(line)));
    pages.show(map.rows.length);
  }

  reporting(drawing, async () => {
    map = await getMap({});
    if (!map.rows.length) return fill(drawing, empty("No groups", "No vertex has a value in this column."));
    drawList();
    await drawMap();
  });
  return card("Groups", tools, drawing, list, pages.node);
}
