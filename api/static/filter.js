// Builds a filter, which is a SQL expression, from conditions that the user picks.

import { h } from "./dom.js";
import { checked, field, options, select, textInput } from "./forms.js";
import { button } from "./parts.js";

const COMPARISONS = [
  ["=", "is"],
  ["<>", "is not"],
  [">", "is above"],
  [">=", "is at least"],
  ["<", "is below"],
  ["<=", "is at most"],
];
const PRESENCE = [
  ["IS NULL", "is empty"],
  ["IS NOT NULL", "is not empty"],
];
const NUMBER = /^\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i;
const DATE = /^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:[\d.]+)?)?$/;

const quoted = (text, mark) => mark + text.replaceAll(mark, mark + mark) + mark;

/** `types` has each column's type by its name. `read` gives undefined while there is no condition. */
export function filterFields(noun, types) {
  const [list, conditions] = [h("div", { class: "repeated" }), new Map()];
  const sql = textInput({ placeholder: "optional" });
  const add = button(
    "Add a condition",
    () => {
      const { node, read } = condition(types, () => {
        conditions.delete(node);
        node.remove();
        add.focus();
      });
      conditions.set(node, read);
      list.append(node);
      node.firstChild.focus();
    },
    { "aria-label": `Add a condition on ${noun}`, hidden: !Object.keys(types).length },
  );
  const expression = h("details", {}, h("summary", {}, "Or write SQL"), field(`SQL on ${noun}`, sql));
  return {
    node: h("div", { class: "stack" }, list, h("div", {}, add), expression),
    read() {
      const parts = [...[...conditions.values()].map((read) => read()), sql.value.trim()].filter(Boolean);
      return parts.length > 1 ? parts.map((part) => `(${part})`).join(" AND ") : parts[0];
    },
  };
}

function condition(types, onRemove) {
  const column = select(Object.keys(types), { "aria-label": "Column", onchange: suit });
  const test = select([], {
    "aria-label": "Test",
    onchange: () => (given.hidden = test.value.startsWith("IS")),
  });
  const given = checked(textInput({ "aria-label": "Value", required: true }), (text) => {
    if (isNumber() && !NUMBER.test(text)) return "Give a number, such as 0.5.";
    return /^(date|timestamp)/.test(type()) && !DATE.test(text) && "Give a date, such as 2025-01-31.";
  });
  const type = () => types[column.value];
  const isNumber = () => /^(integer|float)$/.test(type());

  function suit() {
    const own = {
      text: [["contains"], ...COMPARISONS],
      boolean: [
        ["IS TRUE", "is true"],
        ["IS FALSE", "is false"],
      ],
    };
    const lists = type() === "list of text" ? [["has"]] : [];
    const tests = own[type()] ?? (type().startsWith("list") ? lists : COMPARISONS);
    test.replaceChildren(...options([...tests, ...PRESENCE]));
    test.dispatchEvent(new Event("change"));
  }

  function read() {
    const name = quoted(column.value, '"');
    const literal = isNumber() ? given.value.trim() : quoted(given.value, "'");
    if (test.value === "contains") return `contains(lower(${name}), lower(${literal}))`;
    if (test.value === "has") return `list_contains(${name}, ${literal})`;
    if (test.value === "IS TRUE" || test.value === "IS FALSE")
      return test.value === "IS TRUE" ? name : `NOT ${name}`;
    return given.hidden ? `${name} ${test.value}` : `${name} ${test.value} ${literal}`;
  }

  suit();
  const remove = button("×", onRemove, { "aria-label": "Remove this condition" });
  return { node: h("div", { class: "item" }, column, test, given, remove), read };
}
