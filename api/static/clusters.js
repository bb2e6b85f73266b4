// The clusters that a job has found, largest first, and the members of one.

import { get, jobPath } from "./api.js";
import { keyLink } from "./cells.js";
import { fill, h } from "./dom.js";
import { count, counted, keyText } from "./format.js";
import { button, card, reporting } from "./parts.js";
import { keySearch } from "./picker.js";
import { latest } from "./polling.js";
import { notePlace, place } from "./remembering.js";
import { cellsWithKeys, pagedRows } from "./tables.js";

/** `graph` is null if the job's graph is gone. */
export function clustersCards(job, graph) {
  const path = jobPath(job.id);
  const [outlet, opened] = [h("div", {}), h("div", {})];
  const fetchRow = latest((vertex) => get(`${path}/results`, { vertex }));

  /** Opens the cluster of any of its members. */
  async function open(vertex, isNew) {
    const [row] = (await fetchRow(vertex)).items;
    if (isNew && !opened.isConnected) return;
    if (isNew) notePlace({ cluster: row.cluster, member: null });
    opened.replaceChildren(membersCard(job, graph, row, close));
    if (!isNew) return;
    opened.firstChild.focus({ preventScroll: true });
    opened.scrollIntoView({ block: "start" });
  }

  function close() {
    notePlace({ cluster: null, member: null });
    fill(opened);
  }

  const opener = (key) =>
    button(keyText(key), () => reporting(outlet, () => open(key, true)), {
      class: "link",
      title: "Show its members",
    });
  const cells = { cluster: opener, size: count, survivor: (key) => keyLink(graph, key, { job: job.id }) };
  const rows = pagedRows("clusters", (query) => get(`${path}/clusters`, query), {
    cell: (name, given) => cells[name](given),
  });
  const ask = (route, query) => get(`${path}/${route}`, query);
  const attributes = { "aria-label": "Find the cluster of a vertex", placeholder: "Key of any member" };
  const search = keySearch(ask, "Open", attributes, (vertex) => open(vertex, true));
  const about = h("p", { class: "muted" }, "The largest come first. Choose a cluster to see its members.");
  if (place("cluster") !== null) reporting(outlet, () => open(place("cluster"), false));
  return [opened, card("Clusters", null, about, outlet, search, rows)];
}

function membersCard(job, graph, { cluster, size, survivor }, close) {
  const plain = cellsWithKeys(graph, ["vertex"], { job: job.id });
  const mark = () => [" ", h("span", { class: "badge succeeded" }, "survivor")];
  const request = (query) => get(`${jobPath(job.id)}/clusters/members`, { vertex: cluster, ...query });
  const rows = pagedRows("member", request, {
    cell: (name, given) => [plain(name, given), name === "vertex" && given === survivor && mark()],
  });
  const columns = graph ? "with the columns that the graph has now" : "whose columns are gone with the graph";
  const about = h("p", { class: "muted" }, `${counted(size, "member")}, ${columns}.`);
  const node = card(`Cluster ${keyText(cluster)}`, button("Close", close), about, rows);
  node.tabIndex = -1;
  return node;
}
