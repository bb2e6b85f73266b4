// Tells the user when the graph on the page has changed on the server.

import { everyGraph, hasOnlyGainedColumns } from "./api.js";
import { fill, h } from "./dom.js";
import { button, notice } from "./parts.js";
import { poll } from "./polling.js";
import { notePlace } from "./remembering.js";

const WATCH_MS = 3000;

export function changeNotice(graph, signal) {
  const node = h("div", {});
  let seen = graph.id;
  poll(signal, async () => {
    const now = (await everyGraph()).find(({ name }) => name === graph.name);
    if (now?.id === seen) return WATCH_MS;
    const again = () => {
      notePlace({ of: now.lineage ?? now.id });
      dispatchEvent(new Event("refresh"));
    };
    const way = now && button("Show it as it is now", again, { class: "link" });
    if (now && hasOnlyGainedColumns(graph, now)) {
      seen = now.id;
      fill(node, notice("note", "A column has been stored since this graph was opened. ", way));
      return WATCH_MS;
    }
    const isSameGraph = (now?.lineage ?? now?.id) === graph.lineage;
    const what = !now ? "deleted" : isSameGraph ? "changed" : "replaced by another";
    fill(node, notice("warning", `This graph has been ${what} since it was opened. `, way));
  }).catch((error) => fill(node, notice("warning", error.message)));
  return node;
}
