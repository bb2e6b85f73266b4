// Shows the view that the address names.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { showGraph } from "./graph.js";
import { showJob } from "./job.js";
import { mayLeave } from "./leaving.js";
import { showOverview } from "./overview.js";
import { empty } from "./parts.js";
import { askAfterRefusal, askForToken } from "./token.js";
import { showUpload } from "./upload.js";
import { showVertex } from "./vertex.js";

const VIEWS = [
  [/^(?:#\/?)?$/, "Overview", showOverview],
  [/^#\/upload$/, "Upload", showUpload],
  [/^#\/graphs\/([^/]+)$/, "Graph", showGraph],
  [/^#\/graphs\/([^/]+)\/vertices\/([^/]*)$/, "Vertex", showVertex],
  [/^#\/jobs\/(.+)$/, "Job", showJob],
];

const main = document.querySelector("main");
let visit, shown, failed;

async function route() {
  if (!mayLeave()) return history.replaceState(null, "", shown || "#/");
  [shown, failed] = [location.hash, false];
  visit?.abort();
  dispatchEvent(new Event("leave"));
  visit = new AbortController();
  const { signal } = visit;
  // Each visit has its own root, so a late answer to an earlier visit changes only a detached element.
  const root = h("div", { class: "view" });
  for (const open of document.querySelectorAll("dialog")) open.close();
  for (const link of document.querySelectorAll(".masthead a:not(.brand)")) {
    link.ariaCurrent = link.hash === (location.hash || "#/") ? "page" : null;
  }
  fill(document.getElementById("connection"));
  main.replaceChildren(root);
  try {
    const [address, query] = location.hash.split(/\?(.*)/s);
    const view = VIEWS.find(([pattern]) => pattern.test(address));
    if (!view) throw new Problem(404, "There is no page at this address.");
    const [pattern, title, show] = view;
    const names = address.match(pattern).slice(1).map(decodeURIComponent);
    document.title = `${title} ${names.at(-1) ?? ""} · pregel`;
    await show(root, signal, names, new URLSearchParams(query));
  } catch (error) {
    failed = error.status === 0 && !signal.aborted;
    const way = h("a", { class: "button", href: "#/" }, "Go to the overview");
    const title = error.status === 404 ? "Not found" : "This page cannot be shown";
    fill(root, h("div", { class: "card", role: "alert" }, empty(title, error.message, way)));
    if (!(error instanceof Problem || error instanceof URIError)) throw error;
  }
}

document.getElementById("token").addEventListener("click", () => askForToken());
addEventListener("unauthorized", askAfterRefusal);
addEventListener("refresh", route);
addEventListener("placed", () => (shown = location.hash));
addEventListener("reconnected", () => failed && route());
addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
