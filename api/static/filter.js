// Builds a filter, which is a SQL expression, from conditions that the user picks.

import { conditionSql, faultOfValue, needsValue, testsOf } from "./conditions.js";
import { h } from "./dom.js";
import { checked, field, options, select, textInput } from "./forms.js";
import { button } from "./parts.js";

/** The type of each column that a filter on a graph's edges can test, those of the two ends included. */
export function edgeTypes(graph) {
  const ofEnds = ["source", "target"].flatMap((end) =>
    Object.entries(graph.vertex_columns).map(([name, type]) => [`${end}.${name}`, type]),
  );
  return { ...(graph.weighted && { weight: "float" }), ...graph.edge_columns, ...Object.fromEntries(ofEnds) };
}

/** The type of each column that a filter on a graph's vertices can test. */
export const vertexTypes = (graph) => ({
  ...graph.vertex_columns,
  in_degree: "integer",
  out_degree: "integer",
});

/**
 * `types` has each column's type by its name. The server's refusals of `id` are shown beside the filter.
 * `initial` is SQL, or what `state` once returned. `read` gives undefined while there is no condition.
 * Every change sends an `input` event.
 */
export function filterFields(noun, types, { id, initial } = {}) {
  const start = typeof initial === "string" ? { sql: initial } : (initial ?? {});
  const [list, conditions] = [h("div", { class: "repeated" }), new Map()];
  const sql = textInput({ placeholder: "optional", value: start.sql });
  const announce = () => sql.dispatchEvent(new Event("input", { bubbles: true }));

  function append(given) {
    const { node, state } = conditionFields(types, given, () => {
      conditions.delete(node);
      node.remove();
      add.focus();
      announce();
    });
    conditions.set(node, state);
    list.append(node);
    return node;
  }

  const add = button(
    "Add a condition",
    () => {
      append({}).firstChild.focus();
      announce();
    },
    { "aria-label": `Add a condition on ${noun}`, hidden: !Object.keys(types).length },
  );
  // A column may have been dropped or renamed since the state was kept.
  for (const given of start.conditions ?? []) if (Object.hasOwn(types, given.column)) append(given);
  const expression = h(
    "details",
    { open: Boolean(start.sql) },
    h("summary", {}, "Or write SQL"),
    field(`SQL on ${noun}`, sql, null, id),
  );
  const state = () => ({ conditions: [...conditions.values()].map((own) => own()), sql: sql.value });
  return {
    node: h("div", { class: "stack" }, list, h("div", {}, add), expression),
    state,
    read() {
      const picked = state().conditions.map((own) => conditionSql(own, types[own.column]));
      const parts = [...picked, sql.value.trim()].filter(Boolean);
      return parts.length > 1 ? parts.map((part) => `(${part})`).join(" AND ") : parts[0];
    },
  };
}

function conditionFields(types, initial, onRemove) {
  const column = select(Object.keys(types), { "aria-label": "Column", oninput: () => offerTests() });
  const test = select([], { "aria-label": "Test", oninput: askForValue });
  const given = checked(textInput({ "aria-label": "Value", required: true, value: initial.value }), (text) =>
    faultOfValue(types[column.value], text),
  );

  function offerTests(wanted) {
    const tests = testsOf(types[column.value]);
    test.replaceChildren(...options(tests));
    if (tests.some(([own]) => own === wanted)) test.value = wanted;
    askForValue();
  }

  function askForValue() {
    given.hidden = !needsValue(test.value);
  }

  column.value = initial.column ?? column.value;
  offerTests(initial.test);
  const remove = button("×", onRemove, { "aria-label": "Remove this condition" });
  return {
    node: h("div", { class: "item" }, column, test, given, remove),
    state: () => ({ column: column.value, test: test.value, value: given.value }),
  };
}
