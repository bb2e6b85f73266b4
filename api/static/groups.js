// Groups of vertices, such as countries or communities: all of them, or the one that the address names.

import { h } from "./dom.js";
import { count, groupName } from "./format.js";
import { field, options, select } from "./forms.js";
import { groupView } from "./group.js";
import { groupMap, placedNumber } from "./groupmap.js";
import { button, card, reporting } from "./parts.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";

// The address has `group=:Spain`. Without that mark, a group whose value is the empty text would be no group.
const MARK = ":";

/**
 * `source` has the `graph`, the column `by`, the server's `operations`, and two functions. `ask(route, query)`
 * asks about that column. `withFilter(query, goOn)` calls `goOn` with the graph and a filter for one group.
 * Any `linkQuery` goes into the links to vertices.
 */
export function groupsCard(source, ...tools) {
  const [trail, body] = [h("div", {}), h("div", { class: "stack" }, h("p", { class: "muted" }, "Drawing…"))];
  const level = select([], { onchange: () => go({ level: level.value, group_page: null }) });
  const levelField = h("div", { hidden: true }, field("Level", level));
  const build = latest(async () => {
    const marked = place("group");
    if (marked === null) {
      const map = await groupMap(source, { level: placedNumber("level") }, open, offerLevels);
      return { content: map };
    }
    const query = { group: marked.slice(MARK.length), level: placedNumber("group_level") };
    const group = await source.ask("group", query);
    return { group, content: await groupView(source, query, group, open) };
  });

  function offerLevels(map) {
    level.replaceChildren(...options(Array.from({ length: map.levels }, (_, at) => at + 1)));
    level.value = map.level;
  }

  async function show() {
    // The way back is there even if the address names a group or a level that no longer exists.
    let way = trailTo(null);
    await reporting(body, async () => {
      const { group, content } = await build();
      way = group ? trailTo(group) : "";
      body.replaceChildren(content);
    });
    trail.replaceChildren(way);
    levelField.hidden = Boolean(way) || level.length < 2;
  }

  async function go(values) {
    const closed = { group: null, group_level: null, member_page: null, subgroup_page: null };
    notePlace({ ...closed, ...values }, { isStep: true });
    await show();
  }

  async function open({ value, level }) {
    await go({ group: MARK + value, group_level: level > 1 ? level : null });
    [...trail.querySelectorAll("button")].at(-1)?.focus();
  }

  /** The keyboard goes back to the disc of the group that was open, if that is on the map. */
  async function showAll(group) {
    await go(group ? {} : { level: null, group_page: null });
    const name = group && `${groupName((group.ancestors[0] ?? group).value)}: `;
    const discs = [...body.querySelectorAll("circle")];
    (discs.find((disc) => disc.ariaLabel.startsWith(name)) ?? discs[0])?.focus();
  }

  function trailTo(group) {
    const size = (own) => h("span", { class: "muted" }, ` (${count(own.size)})`);
    const step = (own) =>
      h(
        "li",
        {},
        button(groupName(own.value), () => open(own), { class: "link" }),
        size(own),
      );
    const steps = [
      h(
        "li",
        {},
        button("All groups", () => showAll(group), { class: "link" }),
      ),
      group?.ancestors.map(step),
      group && h("li", { "aria-current": "location" }, groupName(group.value), size(group)),
    ];
    return h("nav", { "aria-label": "Trail" }, h("ol", { class: "trail" }, steps));
  }

  show();
  return card("Groups", h("div", { class: "row bottom" }, levelField, tools), trail, body);
}
