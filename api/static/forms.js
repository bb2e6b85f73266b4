// Forms that show every error at once, each beside its field.

import { fill, h } from "./dom.js";
import { keyText } from "./format.js";
import { action, button, errorNotice } from "./parts.js";

const CONTROLS = "input, select, textarea";
const checks = new WeakMap();

/** The server's refusals are shown beside this field if they name `id` as their cause. */
export function field(label, control, hint, id) {
  const input = control.matches(CONTROLS) ? control : control.querySelector("input");
  const [name, described] = [h("span", {}, label), hint ? h("small", {}, hint) : null];
  input.setAttribute("aria-label", label);
  if (hint) input.setAttribute("aria-description", hint);
  if (id) input.dataset.field = id;
  return input.type === "checkbox"
    ? h("label", { class: "check" }, control, name, described)
    : h("label", { class: "field" }, name, control, described);
}

export const fieldGrid = (...fields) => h("div", { class: "fields" }, fields);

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
    const shown = () => [...node.querySelectorAll(CONTROLS)].filter((own) => !own.closest("[hidden]"));
    const controls = shown();
    for (const control of controls) clearFault(control);
    const faults = await Promise.all(controls.map(faultOf));
    const faulty = controls.filter((control, at) => faults[at] && showFault(control, faults[at]));
    if (faulty.length) return reveal(faulty[0]);
    try {
      await work();
    } catch (error) {
      // The fields may have been drawn anew meanwhile.
      const named = error.field && shown().find(({ dataset }) => dataset.field === error.field);
      if (!named) throw error;
      showFault(named, besideItsField(error));
      reveal(named);
    }
  });
  const oninput = ({ target }) => clearFault(target);
  const buttons = h("div", { class: "row" }, actions);
  const node = h("form", { class: "stack", novalidate: true, onsubmit, oninput }, content, outlet, buttons);
  return node;
}

function showFault(control, message) {
  clearFault(control);
  const pick = (key) => {
    control.value = key;
    clearFault(control);
    control.focus();
  };
  control.ariaInvalid = "true";
  // A message may end in a line of the user's text, with a caret under the mistake.
  const [, cause, excerpt] = message.match(/^(.*?)(?:\n([^\n]*\n *\^))?$/s);
  const isPickable = control.closest(".picker");
  const content = [isPickable ? withSuggestions(cause, pick) : cause, excerpt && h("pre", {}, excerpt)];
  containerOf(control).append(h("span", { class: "fault", role: "alert" }, content));
  for (const section of control.form?.querySelectorAll("details") ?? []) {
    section.open ||= section.contains(control);
  }
  return true;
}

/** A refusal begins by naming its option or parameter, which beside that field goes without saying. */
export function besideItsField({ message, field }) {
  const parameter = field.match(/^params\.(\w+)$/)?.[1];
  const lead = parameter ? new RegExp(`^[^:\\s]+: (${parameter}: )?`) : /^bad (option )?“[^”]*”(: | (?=at ))/;
  const cause = message.replace(lead, "");
  return cause === message || cause.startsWith(parameter) ? cause : cause[0].toUpperCase() + cause.slice(1);
}

/** Turns the keys that a message suggests into buttons. */
function withSuggestions(message, pick) {
  const [, fault, keys] = message.match(/^(.*; did you mean )(['"].*)\?$/s) ?? [];
  if (!keys) return message;
  const quoted = [...keys.matchAll(/'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"/g)];
  const suggested = quoted.map(([, single, double]) =>
    keyText((single ?? double).replace(/\\(['"\\])/g, "$1")),
  );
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
      fill(outlet, errorNotice(error, withSuggestions(error.message, pick)));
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

const containerOf = (control) => control.closest(".field, .check, .drop, .item") ?? control.parentNode;

function clearFault(control) {
  control.ariaInvalid = null;
  containerOf(control).querySelector(":scope > .fault")?.remove();
}

function reveal(control) {
  control.focus({ preventScroll: true });
  containerOf(control).scrollIntoView({ block: "center" });
}
