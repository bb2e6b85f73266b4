// Fields for an algorithm's parameters, made from their JSON Schema.
// What the user types is sent as text for the server to convert, so no digit of a 64-bit number is lost.

import { h } from "./dom.js";
import { checked, field, select, textInput } from "./forms.js";
import { button } from "./parts.js";
import { graphPicker } from "./picker.js";

const BOUNDS = {
  minimum: ["at least", (number, bound) => number >= bound],
  exclusiveMinimum: ["above", (number, bound) => number > bound],
  maximum: ["at most", (number, bound) => number <= bound],
  exclusiveMaximum: ["below", (number, bound) => number < bound],
};

/** `earlier` has the values of a job that is to be run again. */
export function parameterFields({ properties, required = [] }, graph, earlier = {}) {
  const fields = Object.entries(properties).map(([name, property]) => {
    const forms = property.anyOf ?? [property];
    const schema = forms.find((form) => form.type !== "null");
    const nullable = forms.some((form) => form.type === "null");
    const limits = bounds(schema.items ?? schema);
    const hint = [property.description, limits && `(${limits})`].filter(Boolean).join(" ");
    const initial = Object.hasOwn(earlier, name) ? earlier[name] : property.default;
    const about = { name, hint, nullable, required: required.includes(name), initial, graph };
    return { name, ...(schema.type === "array" ? several(schema.items, about) : single(schema, about)) };
  });
  return {
    nodes: fields.map(({ node }) => node),
    read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])),
  };
}

/** A field for a number, which a form holds to the type and the bounds in `schema`. */
export function numberInput(schema, attributes) {
  return checked(textInput({ inputmode: "decimal", ...attributes }), (text) => {
    const number = Number(text.trim().replace(/^(-?)inf$/, "$1Infinity"));
    if (schema.type === "integer" && !/^\s*[-+]?\d+\s*$/.test(text))
      return "Give a whole number, such as 10.";
    if (Number.isNaN(number) || /^\s*(0[box]|$)/i.test(text)) return "Give a number, such as 0.5.";
    const fits = Object.entries(BOUNDS).every(
      ([name, [, holds]]) => !(name in schema) || holds(number, schema[name]),
    );
    return fits ? null : `It must be ${bounds(schema)}.`;
  });
}

/** An empty field is null where that is allowed, and otherwise left out, which gives the default. */
function single(schema, about) {
  const { node, read } = control(schema, about);
  return {
    node: field(about.name, node, about.hint),
    read: () => read() ?? (about.nullable ? null : undefined),
  };
}

function several(schema, { name, hint, nullable, required, initial, graph }) {
  const list = h("div", { class: "repeated" });
  const readers = new Map();
  function add(item) {
    const { node, read } = control(schema, {
      initial: item,
      nullable: true,
      required: required && !readers.size,
      graph,
    });
    const drop = () => {
      readers.delete(row);
      row.remove();
      another.focus();
    };
    const row = h("div", { class: "item" }, node, button("×", drop, { "aria-label": `Remove this ${name}` }));
    const input = row.querySelector("input, select");
    input.setAttribute("aria-label", name);
    readers.set(row, read);
    list.append(row);
    return input;
  }
  const another = button("Add another", () => add().focus(), {
    class: "link",
    "aria-label": `Add another ${name}`,
  });
  for (const item of initial?.length !== 0 ? [initial].flat() : [undefined]) add(item);
  return {
    node: h("div", { class: "field" }, h("span", {}, name), list, h("small", {}, hint, " ", another)),
    read() {
      const items = [...readers.values()].map((read) => read()).filter((item) => item !== undefined);
      return items.length || !nullable ? items : null;
    },
  };
}

/** `read` gives undefined while the control is empty. */
function control(schema, { initial, nullable, required, graph }) {
  if (schema.type === "boolean" && !nullable) {
    const node = h("input", { type: "checkbox", checked: initial === true });
    return { node, read: () => node.checked };
  }
  const choices = choicesOf(schema, graph);
  if (choices) {
    // An earlier job may have had a result or a mapping here, which the server then takes or refuses.
    const known = choices.includes(initial) || !initial ? choices : [initial, ...choices];
    const offered = nullable || required ? [undefined, ...known] : known;
    const node = select(
      offered.map((choice) => String(choice ?? "")),
      { required },
    );
    node.selectedIndex = Math.max(offered.indexOf(initial), 0);
    return { node, read: () => offered[node.selectedIndex] };
  }
  const attributes = { value: String(initial ?? ""), required };
  const placeholder = required ? null : nullable ? "optional" : String(initial);
  const node =
    schema.format === "vertex"
      ? graphPicker(graph, attributes)
      : ["integer", "number"].includes(schema.type)
        ? numberInput(schema, { placeholder, ...attributes })
        : textInput({ placeholder, ...attributes });
  return { node, read: () => (node.firstChild ?? node).value || undefined };
}

function choicesOf(schema, graph) {
  if (schema.format === "vertex-column") return Object.keys(graph.vertex_columns);
  if (schema.format === "edge-column")
    return [...(graph.weighted ? ["weight"] : []), ...Object.keys(graph.edge_columns)];
  return schema.type === "boolean" ? [true, false] : (schema.enum ?? ("const" in schema && [schema.const]));
}

function bounds(schema) {
  const limits = Object.keys(BOUNDS).filter((bound) => bound in schema);
  return limits.map((bound) => `${BOUNDS[bound][0]} ${schema[bound]}`).join(" and ");
}
