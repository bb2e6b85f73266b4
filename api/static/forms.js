// Forms that show every fault at once, each beside its field.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { action, button, complaint } from "./parts.js";

const checks = new WeakMap();

export function field(label, control, hint) {
  const input = control.matches("input, select") ? control : control.querySelector("input");
  const [name, described] = [h("span", {}, label), hint ? h("small", {}, hint) : null];
  input.setAttribute("aria-label", label);
  if (hint) input.setAttribute("aria-description", hint);
  return input.type === "checkbox"
    ? h("label", { class: "check" }, control, name, described)
    : h("label", { class: "field" }, name, control, described);
}

/** `check` gets the control's text, and returns what is wrong with it, if anything. */
export function checked(control, check) {
  checks.set(control, check);
  return control;
}

export const textInput = (attributes = {}) =>
  h("input", { autocomplete: "off", spellcheck: "false", ...attributes });

/** Each choice is a value, or a value and its label. */
export function select(choices, attributes = {}) {
  return h("select", attributes, options(choices));
}

export function options(choices) {
  return choices.map((choice) => {
    const [value, label = value] = [choice].flat();
    return h("option", { value }, label);
  });
}

/** `work` runs once every field has passed. `actions` are the buttons, of which the first submits. */
export function form(work, content, ...actions) {
  const outlet = h("div", {});
  const onsubmit = action(outlet, async () => {
    const controls = [...node.querySelectorAll("input, select")].filter((own) => !own.closest("[hidden]"));
    for (const control of controls) clearFault(control);
    const faults = await Promise.all(controls.map(faultOf));
    const faulty = controls.filter((control, at) => faults[at] && showFault(control, faults[at]));
    if (faulty.length) return reveal(faulty[0]);
    try {
      await work();
    } catch (error) {
      const named = error instanceof Problem && controls.findLast((own) => mentions(error.message, own));
      if (!named) throw error;
      showFault(named, error.message);
      reveal(named);
    }
  });
  const oninput = ({ target }) => clearFault(target);
  const buttons = h("div", { class: "row" }, actions);
  const node = h("form", { class: "stack", novalidate: true, onsubmit, oninput }, content, outlet, buttons);
  return node;
}

export function showFault(control, message) {
  clearFault(control);
  const pick = (key) => {
    control.value = key;
    clearFault(control);
    control.focus();
  };
  control.ariaInvalid = "true";
  holder(control).append(h("span", { class: "fault", role: "alert" }, suggesting(message, pick)));
  control.closest("details")?.setAttribute("open", "");
  return true;
}

/** Turns the keys that a message suggests into buttons. */
export function suggesting(message, pick) {
  const [, fault, keys] = message.match(/^(.*; did you mean )(['"].*)\?$/s) ?? [];
  if (!keys) return message;
  const quoted = [...keys.matchAll(/'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g)];
  const suggested = quoted.map(([, single, double]) => (single ?? double).replace(/\\(['"\\])/g, "$1"));
  return [
    fault,
    suggested.map((key, at) => [at > 0 && ", ", button(key, () => pick(key), { class: "link" })]),
    "?",
  ];
}

/** A form of one field and one button, on one line. */
export function searchForm(control, label, work) {
  const outlet = h("div", {});
  const input = control.querySelector("input");
  const onsubmit = action(outlet, async () => {
    try {
      if (input.value) await work(input.value);
    } catch (error) {
      const pick = (key) => {
        input.value = key;
        line.requestSubmit();
      };
      if (error.status !== 404) throw error;
      fill(outlet, complaint(error, suggesting(error.message, pick)));
    }
  });
  const line = h("form", { class: "search", role: "search", onsubmit }, control, h("button", {}, label));
  control.addEventListener("pick", () => line.requestSubmit());
  return h("div", { class: "stack" }, line, outlet);
}

async function faultOf(control) {
  if (!control.value.trim() && control.required) return "This is needed.";
  return control.value ? await checks.get(control)?.(control.value) : null;
}

/** The server names an option in quotation marks, and a parameter after its algorithm. */
function mentions(message, { ariaLabel: label }) {
  const start = message.replace(/^(bad (option )?|[\w-]+: )/, "").toLowerCase();
  const name = label?.toLowerCase().replaceAll(" ", "_");
  return message.includes(`“${label}”`) || start.startsWith(`${name}:`) || start.startsWith(`${name} cannot`);
}

const holder = (control) => control.closest(".field, .check, .drop, .item") ?? control.parentNode;

function clearFault(control) {
  control.ariaInvalid = null;
  holder(control).querySelector(":scope > .fault")?.remove();
}

function reveal(control) {
  control.focus({ preventScroll: true });
  holder(control).scrollIntoView({ block: "center" });
}
