// Fields for an algorithm's parameters, made from their JSON Schema.
// What the user types is sent as text for the server to convert, so no digit of a 64-bit number is lost.

import { h } from "./dom.js";
import { button, field } from "./parts.js";

const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };

export function parameterFields({ properties, required = [] }) {
  const fields = Object.entries(properties).map(([name, property]) => {
    const forms = property.anyOf ?? [property];
    const schema = forms.find((form) => form.type !== "null");
    const nullable = forms.some((form) => form.type === "null");
    const hint = [property.description, bounds(schema.items ?? schema)].filter(Boolean).join(" ");
    const about = { name, hint, nullable, required: required.includes(name), initial: property.default };
    return { name, ...(schema.type === "array" ? several(schema.items, about) : single(schema, about)) };
  });
  return {
    nodes: fields.map(({ node }) => node),
    read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])),
  };
}

/** An empty field is null where that is allowed, and otherwise left out, which gives the default. */
function single(schema, about) {
  const { node, read } = control(schema, about);
  return {
    node: field(about.name, node, about.hint),
    read: () => read() ?? (about.nullable ? null : undefined),
  };
}

function several(schema, { name, hint, nullable, required, initial }) {
  const list = h("div", { class: "repeated" });
  const readers = new Map();
  function add(item) {
    const { node, read } = control(schema, {
      initial: item,
      nullable: true,
      required: required && !readers.size,
    });
    const drop = () => {
      readers.delete(row);
      row.remove();
      another.focus();
    };
    const row = h("div", {}, node, button("×", drop, { "aria-label": `Remove this ${name}` }));
    node.setAttribute("aria-label", name);
    readers.set(row, read);
    list.append(row);
    return node;
  }
  const another = button("Add another", () => add().focus(), {
    class: "link",
    "aria-label": `Add another ${name}`,
  });
  (initial?.length ? initial : [undefined]).forEach((item) => add(item));
  return {
    node: h("div", { class: "field" }, h("span", {}, name), list, h("small", {}, hint, " ", another)),
    read() {
      const items = [...readers.values()].map((read) => read()).filter((item) => item !== undefined);
      return items.length || !nullable ? items : null;
    },
  };
}

/** `read` gives undefined while the control is empty. */
function control(schema, { initial, nullable, required }) {
  if (schema.type === "boolean" && !nullable) {
    const node = h("input", { type: "checkbox", checked: initial === true });
    return { node, read: () => node.checked };
  }
  const choices =
    schema.type === "boolean" ? [true, false] : (schema.enum ?? ("const" in schema && [schema.const]));
  if (choices) {
    const offered = nullable || required ? [undefined, ...choices] : choices;
    const option = (choice) => h("option", { selected: choice === initial }, String(choice ?? ""));
    const node = h("select", { required }, offered.map(option));
    return { node, read: () => offered[node.selectedIndex] };
  }
  const kind = schema.format === "vertex" ? "title or key" : schema.type;
  const placeholder = required ? kind : nullable ? `${kind}, optional` : String(initial);
  const node = h("input", {
    value: String(initial ?? ""),
    placeholder,
    required,
    autocomplete: "off",
    spellcheck: "false",
  });
  return { node, read: () => node.value || undefined };
}

function bounds(schema) {
  const limits = Object.keys(BOUNDS).filter((bound) => bound in schema);
  return limits.length
    ? `(${limits.map((bound) => `${BOUNDS[bound]}\u00a0${schema[bound]}`).join(", ")})`
    : "";
}
