// The pieces that every view is made of.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";

export function heading(kind, title, ...beside) {
  return h(
    "div",
    { class: "heading" },
    h("div", {}, h("p", { class: "kind" }, kind), h("h1", {}, title)),
    beside,
  );
}

export function card(title, tools, ...content) {
  const head = h("header", {}, h("h2", {}, title), tools);
  return h("section", { class: "card", "aria-label": title }, head, content);
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

export function notice(kind, ...content) {
  return h("div", { class: `notice ${kind}`, role: kind === "error" ? "alert" : "status" }, content);
}

export function empty(title, advice, action) {
  return h("div", { class: "empty" }, h("h3", {}, title), h("p", {}, advice), action);
}

export function badge(status) {
  return h("span", { class: `badge ${status}` }, status);
}

/** Pairs of a name and a value. `look` is "tiles" or "facts". */
export function definitions(look, pairs) {
  const pair = ([name, shown]) => h("div", {}, h("dt", {}, name), h("dd", {}, shown));
  return h("dl", { class: look }, pairs.map(pair));
}

/** A column is a title, or a title and the class of its cells. */
export function table(columns, rows) {
  const described = columns.map((column) => [column].flat());
  const titles = described.map(([title, look]) => h("th", { scope: "col", class: look }, title));
  const line = (cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h("td", { class: described[at][1] }, cell)),
    );
  const whole = h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows.map(line)));
  return h("div", { class: "scroll" }, whole);
}

/** Without a `total`, the bar shows only that work goes on. */
export function progressBar(label, done, total, detail) {
  const bar = h("progress", { "aria-label": label, ...(total > 0 && { value: done, max: total }) });
  return h("div", { class: "card progress" }, h("p", {}, h("strong", {}, label), h("span", {}, detail)), bar);
}

export function field(label, control, hint) {
  const described = hint && h("small", {}, hint);
  const name = h("span", {}, label);
  control.setAttribute("aria-label", label);
  if (hint) control.setAttribute("aria-description", hint);
  return control.type === "checkbox"
    ? h("label", { class: "check" }, control, name, described || null)
    : h("label", { class: "field" }, name, control, described || null);
}

/** An event handler that runs once at a time, and shows in `outlet` what the server refused. */
export function action(outlet, work) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    const control = event?.submitter ?? event?.currentTarget;
    busy = true;
    control?.setAttribute("aria-busy", "true");
    fill(outlet);
    await reporting(outlet, work);
    control?.removeAttribute("aria-busy");
    busy = false;
  };
}

export async function reporting(outlet, work) {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    fill(outlet, notice("error", error.message));
  }
}

/** Buttons that move `offset` by `size`. At either end they stay focusable, so the keyboard keeps its place. */
export function pager(size, onTurn) {
  const place = h("span", { "aria-live": "polite" });
  const step = (label, by) =>
    button(label, ({ currentTarget }) => {
      if (currentTarget.ariaDisabled === "true") return;
      self.offset += by;
      self.show(self.total);
      onTurn();
    });
  const [back, forth] = [step("Previous", -size), step("Next", size)];
  const self = {
    node: h("div", { class: "pager", hidden: true }, place, back, forth),
    offset: 0,
    total: 0,
    show(total, text) {
      const last = Math.min(self.offset + size, total);
      self.total = total;
      self.node.hidden = total <= size && self.offset === 0;
      back.ariaDisabled = self.offset === 0;
      forth.ariaDisabled = last === total;
      fill(place, text ?? `${count(Math.min(self.offset + 1, last))}–${count(last)} of ${count(total)}`);
    },
  };
  return self;
}

/** Opens a modal dialog, which leaves the document when it closes. */
export function dialog(label, look, ...content) {
  const close = button("×", () => node.close(), { class: "close", "aria-label": "Close" });
  const node = h(
    "dialog",
    { class: look, "aria-label": label, onclose: () => node.remove() },
    content,
    close,
  );
  document.body.append(node);
  node.showModal();
  return node;
}
