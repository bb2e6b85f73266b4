// A field for a vertex's key, which completes as one types.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { keyText } from "./format.js";
import { checked, searchForm, textInput } from "./forms.js";

const PAUSE_MS = 120;
let pickers = 0;

// By input, the text that it had when its key was last known, and that key.
const known = new WeakMap();

/** The key that an input's text stands for. Until that has been picked or looked up, it is the text. */
export function keyIn(input) {
  const { text, key } = known.get(input) ?? {};
  return text === input.value ? key : input.value;
}

function showKey(input, key) {
  input.value = keyText(key);
  known.set(input, { text: input.value, key: String(key) });
}

async function lookUp(input, ask) {
  const text = input.value;
  const { vertex } = await ask("key", { text: keyIn(input) });
  known.set(input, { text, key: String(vertex) });
  return vertex;
}

/** `ask` gets from a route of a graph or of a job. Choosing a key sends the event `pick`. */
function vertexPicker(ask, attributes) {
  const id = `suggestions-${++pickers}`;
  const list = h("ul", { id, role: "listbox", "aria-label": "Suggestions", hidden: true });
  const roles = {
    role: "combobox",
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": "false",
  };
  const input = textInput({ ...roles, ...attributes, oninput, onkeydown, onblur: close });
  const node = h("span", { class: "picker" }, input, list);
  showKey(input, input.value);
  let [keys, active, timer, asked] = [[], -1, 0, 0];

  function oninput() {
    close();
    if (input.value.trim()) timer = setTimeout(suggest, PAUSE_MS, asked);
  }

  async function suggest(turn) {
    try {
      const { items } = await ask("keys", { text: input.value.slice(0, 300) });
      if (turn === asked) show(items, -1);
    } catch (error) {
      // Whatever keeps suggestions away is reported when the key is used.
      if (!(error instanceof Problem)) throw error;
    }
  }

  function show(found, chosen) {
    [keys, active] = [found, chosen];
    const option = (key, at) => {
      const onmousedown = (event) => event.preventDefault();
      const state = { id: `${id}-${at}`, role: "option", "aria-selected": String(at === active) };
      return h("li", { ...state, onmousedown, onclick: () => pick(key) }, keyText(key));
    };
    fill(list, keys.map(option));
    list.hidden = !keys.length;
    input.ariaExpanded = String(keys.length > 0);
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${id}-${active}`);
  }

  function close() {
    clearTimeout(timer);
    asked++;
    show([], -1);
  }

  function pick(key) {
    showKey(input, key);
    input.dispatchEvent(new Event("input", { bubbles: true }));
    close();
    node.dispatchEvent(new Event("pick"));
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: active < 0 ? 0 : -1 }[event.key];
    if (step !== undefined && keys.length) show(keys, (active + step + keys.length) % keys.length);
    else if (event.key === "Enter" && active >= 0) pick(keys[active]);
    else if (event.key === "Escape" && keys.length) close();
    else return event.key === "Enter" && close();
    event.preventDefault();
  }

  return node;
}

/** A form that calls `work` with the key that was meant, even if it was typed without its case or accents. */
export function keySearch(ask, label, attributes, work) {
  const node = vertexPicker(ask, attributes);
  return searchForm(node, label, async () => work(await lookUp(node.firstChild, ask)));
}

/** A picker for one of a graph's vertices, which a form will check. */
export function graphPicker(graph, attributes = {}) {
  const placeholder = graph.base_url ? "Title" : "Key";
  const node = vertexPicker(graph.get, { placeholder, ...attributes });
  checked(node.firstChild, async () => {
    try {
      await lookUp(node.firstChild, graph.get);
    } catch (error) {
      if (error.status !== 404) throw error;
      return error.message;
    }
  });
  return node;
}
