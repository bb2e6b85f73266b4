// The components that every view is made of.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { count } from "./format.js";

const LONG_CELL = 40; // characters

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

/** Pairs of a name and a value. `className` is "tiles" or "facts". */
export function definitions(className, pairs) {
  const pair = ([name, shown]) => h("div", {}, h("dt", {}, name), h("dd", {}, shown));
  return h("dl", { class: className }, pairs.map(pair));
}

/** A column is a title, or a title, the class of its cells, and its aria-sort. */
export function table(columns, rows) {
  const described = columns.map((column) => [column].flat());
  const titles = described.map(([title, className, order]) =>
    h("th", { scope: "col", class: className, "aria-sort": order }, title),
  );
  const line = (cells) =>
    h(
      "tr",
      {},
      cells.map((content, at) => cell(content, described[at][1])),
    );
  const whole = h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows.map(line)));
  return h("div", { class: "scroll" }, whole);
}

function cell(content, className) {
  const node = h("td", { class: className }, content);
  if (node.textContent.length > LONG_CELL) node.classList.add("long");
  return node;
}

/** Without a `total`, the bar shows only that work goes on. */
export function progressBar(label, done, total, detail) {
  const bar = h("progress", { "aria-label": label, ...(total > 0 && { value: done, max: total }) });
  return h("div", { class: "card progress" }, h("p", {}, h("strong", {}, label), h("span", {}, detail)), bar);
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
    fill(outlet, errorNotice(error));
    outlet.scrollIntoView({ block: "nearest" });
  }
}

/** The notice for a failed request. If the server did not answer, it is replaced once the server is back. */
export function errorNotice(error, content = error.message) {
  const node = notice("error", content);
  node.classList.toggle("transient", error.status === 0);
  return node;
}

addEventListener("reconnected", () => {
  for (const node of document.querySelectorAll(".transient")) {
    node.replaceWith(notice("note", "The server is back. Try that again."));
  }
});

/** Moves `offset` by `size`, or to any page. At either end the buttons stay focusable, for the keyboard. */
export function pager(size, onTurn) {
  const place = h("span", { "aria-live": "polite" });
  const lastOffset = () => Math.max(Math.ceil(self.total / size) - 1, 0) * size;
  function turn(offset) {
    const before = self.offset;
    self.offset = Math.min(Math.max(offset, 0), lastOffset());
    self.show(self.total);
    if (self.offset !== before) onTurn();
  }
  const [back, forth] = [-size, size].map((by) =>
    button(by < 0 ? "Previous" : "Next", () => turn(self.offset + by)),
  );
  const onchange = () => turn((Math.round(page.valueAsNumber || 1) - 1) * size);
  const page = h("input", { type: "number", min: 1, "aria-label": "Page", title: "Page", onchange });
  const self = {
    node: h("div", { class: "pager", hidden: true }, place, back, page, forth),
    offset: 0,
    total: 0,
    show(total, text) {
      self.total = total;
      // Deleting rows may have left the current page past the end.
      if (self.offset > lastOffset()) return turn(self.offset);
      const last = Math.min(self.offset + size, total);
      self.node.hidden = total <= size;
      back.ariaDisabled = self.offset === 0;
      forth.ariaDisabled = last === total;
      if (document.activeElement !== page) page.value = self.offset / size + 1;
      fill(place, text ?? `${count(Math.min(self.offset + 1, last))}–${count(last)} of ${count(total)}`);
    },
  };
  return self;
}

/** Opens a modal dialog, which leaves the document when it closes. */
export function dialog(label, className, ...content) {
  const close = button("×", () => node.close(), { class: "close", "aria-label": "Close" });
  const node = h(
    "dialog",
    { class: className, "aria-label": label, onclose: () => node.remove() },
    content,
    close,
  );
  document.body.append(node);
  node.showModal();
  return node;
}
