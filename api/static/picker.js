// A field for a vertex's key, which completes as one types.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { checked, textInput } from "./forms.js";

const PAUSE_MS = 120;
let pickers = 0;

/** `complete` asks the server for the keys that have some text. Choosing one sends the event `pick`. */
export function vertexPicker(complete, attributes = {}) {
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
  let [keys, active, timer, asked] = [[], -1, 0, 0];

  function oninput() {
    close();
    if (input.value.trim()) timer = setTimeout(suggest, PAUSE_MS, asked);
  }

  async function suggest(turn) {
    try {
      const { items } = await complete(input.value.slice(0, 300));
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
      return h("li", { ...state, onmousedown, onclick: () => pick(key) }, String(key));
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
    input.value = key;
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

/** A picker for one of a graph's vertices, which a form will check. */
export function graphPicker(graph, attributes = {}) {
  const placeholder = graph.base_url ? "Title" : "Key";
  const node = vertexPicker((text) => graph.get("keys", { text }), { placeholder, ...attributes });
  checked(node.firstChild, async (vertex) => {
    try {
      await graph.get("neighbors", { vertex, limit: 0 });
    } catch (error) {
      if (error.status !== 404) throw error;
      return error.message;
    }
  });
  return node;
}
