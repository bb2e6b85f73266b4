// Groups side by side: a map with a disc for each, and their list.

import { fill, h } from "./dom.js";
import { leftOut } from "./excerpt.js";
import { count, counted, groupName, keyText, vertexLink } from "./format.js";
import { network } from "./network.js";
import { button, empty, pager, reporting, table } from "./parts.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";

const [PAGE, ON_A_MAP, COLOURS] = [10, 40, 5];

/** A whole number from 1 up that the address has under this name, or else 1. */
export const placedNumber = (name) => (/^[1-9]\d{0,9}$/.test(place(name)) ? Number(place(name)) : 1);

/** A pager whose page is kept in the address, under `name`. */
export function placedPager(name, size, onTurn) {
  const pages = pager(size, () => {
    notePlace({ [name]: pages.offset ? pages.offset / size + 1 : null });
    onTurn();
  });
  pages.offset = (placedNumber(name) - 1) * size;
  return pages;
}

/**
 * The groups at `query.level`, or the subgroups of `query.group`. The list goes through all of them, and
 * the map follows it. `open` gets a group's `value` and `level`, and `onMap` what the server gave.
 */
export async function groupMap({ graph, ask, linkQuery }, query, open, onMap) {
  const isInside = "group" in query;
  const [drawing, list, outlet] = [h("div", { class: "stack" }), h("div", {}), h("div", {})];
  const pages = placedPager(isInside ? "subgroup_page" : "group_page", PAGE, () => reporting(outlet, load));
  const fetchMap = latest(async (offset) => {
    if (offset === shown?.offset) return shown;
    const map = await ask("map", { ...query, offset });
    return { offset, map, plot: map.rows.length > 0 && (await network("Map", discs(map), map.links)) };
  });
  let shown;

  const opener = ({ level }, { value }) => open.bind(null, { value, level });

  function discs(map) {
    const examples = (group) => group.top.slice(0, 3).map(keyText).join(", ");
    return map.rows.map((group, at) => ({
      label: groupName(group.value),
      title: `${groupName(group.value)}: ${counted(group.size, "vertex")}, such as ${examples(group)}`,
      size: group.size,
      className: `series-${Math.min(at, COLOURS)}`,
      open: opener(map, group),
    }));
  }

  function caption({ map, offset }) {
    const omitted = leftOut(
      [map.rows_left_out, offset ? "other group" : "smaller group"],
      [map.in_smaller, "vertex in them"],
      [isInside ? 0 : map.ungrouped, "vertex in no group"],
      [map.links_left_out, "weaker link"],
    );
    const about = h("p", {}, `Each disc is a ${isInside ? "subgroup" : "group"}. Open one to see inside.`);
    return h("div", { class: "caption" }, about, omitted);
  }

  function groupTable({ map, offset }) {
    const member = (key, at) => [
      at > 0 && ", ",
      h("a", { href: vertexLink(graph, key, linkQuery) }, keyText(key)),
    ];
    const line = (group) => [
      button(groupName(group.value), opener(map, group), { class: "link" }),
      count(group.size),
      count(group.internal_edges),
      group.top.map(member),
    ];
    const columns = ["Group", ["Vertices", "number"], ["Edges inside", "number minor"], "Best-known members"];
    return table(
      columns,
      map.rows
        .slice(pages.offset - offset)
        .slice(0, PAGE)
        .map(line),
    );
  }

  async function load() {
    const before = shown;
    shown = await fetchMap(pages.offset - (pages.offset % ON_A_MAP));
    const total = shown.map.rows.length + shown.map.rows_left_out;
    onMap?.(shown.map);
    fill(outlet);
    if (!total) fill(drawing, empty("No groups", "No vertex has a value in this column."));
    if (shown.plot && shown !== before) drawing.replaceChildren(shown.plot, caption(shown));
    if (shown.plot) list.replaceChildren(groupTable(shown));
    pages.show(total);
  }

  await load();
  const label = isInside ? "Subgroups" : "All groups";
  return h("section", { class: "stack", "aria-label": label }, drawing, outlet, list, pages.node);
}
