// Makes a form's fields from a JSON Schema: that of an operation's options, or of an algorithm's parameters.

import { h } from "./dom.js";
import { words } from "./format.js";
import { checked, field, select, textInput } from "./forms.js";
import { button } from "./parts.js";
import { graphPicker, keyIn } from "./picker.js";

const BOUNDS = {
  minimum: ["at least", (number, bound) => number >= bound],
  exclusiveMinimum: ["above", (number, bound) => number > bound],
  maximum: ["at most", (number, bound) => number <= bound],
  exclusiveMaximum: ["below", (number, bound) => number < bound],
};

/**
 * `omit` names the options that the page handles itself or does not offer, and `extend` adds to the schemas of
 * others. `values` fills some fields. `read` leaves out the options that are hidden or have their default.
 */
export function optionFields(model, { graph, omit = [], extend = {}, values = {} } = {}) {
  const names = Object.keys(model.properties).filter((name) => !omit.includes(name));
  const fields = names.map((name) => {
    const { description: hint, default: initial, "x-section": section = "" } = model.properties[name];
    const { schema, ...rules } = propertyOf(model, name);
    const about = { ...rules, id: name, label: words(name), hint, graph, convert: optionValue };
    about.initial = values[name] ?? initial;
    return { name, section, initial, ...fieldFor({ ...schema, ...extend[name] }, about) };
  });
  const isSet = ({ node, read, initial }) =>
    !node.closest("[hidden]") && JSON.stringify(read()) !== JSON.stringify(initial);
  const bySection = Map.groupBy(fields, ({ section }) => section);
  return {
    nodes: Object.fromEntries(fields.map(({ name, node }) => [name, node])),
    /** The nodes by the title of their section. Those that have no section are under "". */
    sections: Object.fromEntries([...bySection].map(([title, own]) => [title, own.map(({ node }) => node)])),
    read: () => valuesOf(fields.filter(isSet)),
  };
}

/** `earlier` has the values of a job that is to be run again. */
export function parameterFields(model, graph, earlier = {}) {
  const fields = Object.entries(model.properties).map(([name, property]) => {
    const { schema, ...rules } = propertyOf(model, name);
    const limits = describeBounds(schema.items ?? schema);
    const hint = [property.description, limits && `(${limits})`].filter(Boolean).join(" ");
    const initial = Object.hasOwn(earlier, name) ? earlier[name] : property.default;
    // The server converts a parameter's text, so no digit of a 64-bit number is lost.
    const convert = (text) => text;
    const about = { ...rules, id: `params.${name}`, label: name, hint, initial, graph, convert };
    return { name, ...fieldFor(schema, about) };
  });
  return { nodes: fields.map(({ node }) => node), read: () => valuesOf(fields) };
}

const valuesOf = (fields) => Object.fromEntries(fields.map(({ name, read }) => [name, read()]));

/** Of the types in a union, a field takes text if it can. */
function propertyOf({ properties, required = [], $defs }, name) {
  const resolved = (schema) => (schema.$ref ? $defs[schema.$ref.split("/").at(-1)] : schema);
  const types = (properties[name].anyOf ?? [properties[name]]).map(resolved);
  return {
    schema: types.find(({ type }) => type === "string") ?? types.find(({ type }) => type !== "null"),
    nullable: types.some(({ type }) => type === "null"),
    required: required.includes(name),
  };
}

/** What cannot be converted exactly stays text, which the server then converts or refuses. */
function optionValue(text, { type, format }) {
  const isExact = { integer: Number.isSafeInteger, number: Number.isFinite }[type];
  if (isExact?.(Number(text))) return Number(text);
  try {
    if (type === "object") return JSON.parse(text);
  } catch {}
  return format === "vertex" ? text : text.trim() || undefined;
}

/** An empty field is null where that is allowed, and otherwise left out, which gives the default. */
function fieldFor(schema, about) {
  if (schema.type === "array") return listField(schema.items, about);
  const { node, read } = control(schema, about);
  return {
    node: field(about.label, node, about.hint, about.id),
    read: () => read() ?? (about.nullable ? null : undefined),
  };
}

function listField(schema, about) {
  const { id, label, hint, nullable, required, initial } = about;
  const list = h("div", { class: "repeated" });
  const readers = new Map();
  function add(item) {
    const { node, read } = control(schema, {
      ...about,
      initial: item,
      nullable: true,
      required: required && !readers.size,
    });
    const drop = () => {
      readers.delete(row);
      row.remove();
      another.focus();
    };
    const remove = button("×", drop, { "aria-label": `Remove this ${label}` });
    const row = h("div", { class: "item" }, node, remove);
    const input = row.querySelector("input, select");
    input.setAttribute("aria-label", label);
    input.dataset.field = id;
    readers.set(row, read);
    list.append(row);
    return input;
  }
  const another = button("Add another", () => add().focus(), {
    class: "link",
    "aria-label": `Add another ${label}`,
  });
  for (const item of initial?.length !== 0 ? [initial].flat() : [undefined]) add(item);
  return {
    node: h("div", { class: "field" }, h("span", {}, label), list, h("small", {}, hint, " ", another)),
    read() {
      const items = [...readers.values()].map((read) => read()).filter((item) => item !== undefined);
      return items.length || !nullable ? items : null;
    },
  };
}

/** `read` gives undefined while the control is empty. */
function control(schema, { initial, nullable, required, graph, convert }) {
  if (schema.type === "boolean" && !nullable) {
    const node = h("input", { type: "checkbox", checked: initial === true });
    return { node, read: () => node.checked };
  }
  const choices = choicesOf(schema, graph);
  if (choices) {
    // An earlier job may have had a result or a mapping here, which the server then takes or refuses.
    const known = choices.includes(initial) || !initial ? choices : [initial, ...choices];
    const offered = nullable || required ? [undefined, ...known] : known;
    const shown = (choice) => (typeof choice === "boolean" ? (choice ? "yes" : "no") : String(choice ?? ""));
    const node = select(
      offered.map((choice) => [String(choice ?? ""), shown(choice)]),
      { required },
    );
    node.selectedIndex = Math.max(offered.indexOf(initial), 0);
    return { node, read: () => offered[node.selectedIndex] };
  }
  const value = initial instanceof Object ? JSON.stringify(initial) : String(initial ?? "");
  const attributes = { value, required };
  const placeholder = required ? null : nullable ? "optional" : value;
  const node =
    schema.format === "vertex"
      ? graphPicker(graph, attributes)
      : ["integer", "number"].includes(schema.type)
        ? numberInput(schema, { placeholder, ...attributes })
        : textInput({ placeholder, ...attributes });
  const input = node.firstChild ?? node;
  return { node, read: () => (input.value ? convert(keyIn(input), schema) : undefined) };
}

function numberInput(schema, attributes) {
  return checked(textInput({ inputmode: "decimal", ...attributes }), (text) => {
    const number = Number(text.trim().replace(/^(-?)inf$/, "$1Infinity"));
    if (schema.type === "integer" && !/^\s*[-+]?\d+\s*$/.test(text))
      return "Give a whole number, such as 10.";
    if (Number.isNaN(number) || /^\s*(0[box]|$)/i.test(text)) return "Give a number, such as 0.5.";
    const fits = boundsOf(schema).every((bound) => BOUNDS[bound][1](number, schema[bound]));
    return fits ? null : `It must be ${describeBounds(schema)}.`;
  });
}

function choicesOf(schema, graph) {
  if (schema.format === "vertex-column") return fitting(graph.vertex_columns, schema);
  if (schema.format === "edge-column") {
    return fitting({ ...(graph.weighted && { weight: "float" }), ...graph.edge_columns }, schema);
  }
  return schema.type === "boolean" ? [true, false] : (schema.enum ?? ("const" in schema && [schema.const]));
}

const fitting = (types, { "x-column-types": wanted }) =>
  Object.keys(types).filter((name) => wanted?.includes(types[name]) ?? true);

/** A bound as large as a machine integer would only clutter a message, so it is left to the server. */
const boundsOf = (schema) => Object.keys(BOUNDS).filter((bound) => Math.abs(schema[bound]) < 2 ** 31);

function describeBounds(schema) {
  const phrases = boundsOf(schema).map((bound) => `${BOUNDS[bound][0]} ${schema[bound]}`);
  return phrases.join(" and ");
}
