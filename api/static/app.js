// Shows the view that the address names.

import { Problem, token } from "./api.js";
import { fill, h } from "./dom.js";
import { showGraph } from "./graph.js";
import { showJob } from "./job.js";
import { showOverview } from "./overview.js";
import { card, dialog, empty, heading, notice } from "./parts.js";
import { tokenForm } from "./token.js";
import { showUpload } from "./upload.js";

const VIEWS = [
  [/^(?:#\/?)?$/, "Overview", showOverview],
  [/^#\/upload$/, "Upload", showUpload],
  [/^#\/graphs\/(.+)$/, "Graph", showGraph],
  [/^#\/jobs\/(.+)$/, "Job", showJob],
];

const main = document.querySelector("main");
let visit;

async function route() {
  visit?.abort();
  const { signal } = (visit = new AbortController());
  // Each visit has its own root, so a late answer to an earlier one lands outside the document.
  const root = h("div", { class: "view" });
  for (const open of document.querySelectorAll("dialog")) open.close();
  for (const link of document.querySelectorAll("nav a:not(.brand)")) {
    link.ariaCurrent = link.hash === (location.hash || "#/") ? "page" : null;
  }
  fill(document.getElementById("connection"));
  main.replaceChildren(root);
  try {
    const view = VIEWS.find(([pattern]) => pattern.test(location.hash));
    if (!view) throw new Problem(404, "There is no page at this address.");
    const [pattern, title, show] = view;
    const name = decodeURIComponent(location.hash.match(pattern)[1] ?? "");
    document.title = `${title} ${name} · pregel`;
    await show(root, signal, name);
  } catch (error) {
    if (error.status === 401) return askForToken(root);
    const way = h("a", { class: "button", href: "#/" }, "Go to the overview");
    const title = error.status === 404 ? "Not found" : "This page cannot be shown";
    fill(root, h("div", { class: "card", role: "alert" }, empty(title, error.message, way)));
    if (!(error instanceof Problem || error instanceof URIError)) throw error;
  }
}

function askForToken(root) {
  const refused = token() ? notice("error", "The server refused that token.") : null;
  root.classList.add("slim");
  fill(
    root,
    heading("Access", "This server needs its token"),
    card("Token", null, refused, tokenForm(route)),
  );
  root.querySelector("input").focus();
}

document.getElementById("token").addEventListener("click", () => {
  dialog("Token", "slim", h("h2", {}, "Token"), tokenForm(route));
});
addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
route();
