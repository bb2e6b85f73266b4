// The cells of a result: keys as links, similar vertices beside their scores, walks as lines, and long lists folded.

import { h } from "./dom.js";
import { count, keyText, value, vertexLink } from "./format.js";

const [SHOWN_ITEMS, SHOWN_WALKS, SHOWN_NUMBERS] = [10, 3, 4];

/** `graph` is null if it is gone. */
export function keyLink(graph, key, query) {
  return graph ? h("a", { href: vertexLink(graph, key, query) }, keyText(key)) : keyText(key);
}

/** What is folded may be very long, so it is made only once it is opened. */
function folded(summary, content) {
  const node = h("details", { class: "folded" }, h("summary", {}, summary));
  node.addEventListener("toggle", () => node.append(h("div", {}, content())), { once: true });
  return node;
}

/** The first few items, as `list` shows them, and the others folded. */
function firstOf(items, most, list) {
  const rest = items.slice(most);
  const more = rest.length > 0 && folded(`and ${count(rest.length)} more`, () => list(rest));
  return [list(items.slice(0, most)), more];
}

/** `link` shows a key. */
export function scoredVertices(keys, scores, link) {
  const pair = (key, at) => h("li", {}, link(key), " ", h("span", { class: "muted" }, value(scores[at])));
  return firstOf(keys.map(pair), SHOWN_ITEMS, (pairs) => h("ol", { class: "scored" }, pairs));
}

/** Any cell. If its column holds keys, `link` shows each of them. */
export function resultCell(given, link) {
  const item = (own) => (link && own !== null ? link(own) : value(own));
  if (!Array.isArray(given)) return link ? item(given) : h("span", { title: given }, value(given));
  const line = (items) => items.map((own, at) => [at > 0 && ", ", item(own)]);
  if (given.some(Array.isArray)) {
    const lines = (walks) => walks.map((walk) => h("li", {}, line(walk)));
    return firstOf(given, SHOWN_WALKS, (walks) => h("ul", { class: "walks" }, lines(walks)));
  }
  const isVector = !link && given.length > SHOWN_NUMBERS && typeof given[0] === "number";
  if (isVector) return folded(`${count(given.length)} numbers`, () => line(given));
  return firstOf(given, SHOWN_ITEMS, line);
}
