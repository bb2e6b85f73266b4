// The name of a new graph. A name in use is found as it is typed, and replaced only by consent.

import { everyGraph, Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, when } from "./format.js";
import { checked, field, textInput } from "./forms.js";

const EXTENSIONS =
  /(\.(csv|tsv|txt|edges|edgelist|adjlist|jsonl?|parquet|mtx|xml|sql|graphml|gexf|gml|net|gr|paj|dot|gv|nt|sif|xls[xmb]?|ods|gz|bz2|xz|zst|zip|tar|tgz))+$/i;

/** Only known extensions are removed, so sales.2024.csv and sales.2025.csv get different names. */
export const nameOfFile = (file) => file.name.replace(EXTENSIONS, "");

/** Two names that look the same on the page count as one name. */
const normalized = (name) =>
  name
    .normalize()
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/\s+/g, " ")
    .trim();

/** `saved` is what `state` gave on an earlier visit. */
export function nameFields(suggested = "", { replaceable = false, saved } = {}) {
  const input = checked(
    textInput({ required: true, value: saved?.name ?? suggested, oninput, onchange: refreshOffer }),
    check,
  );
  const [consent, about] = [h("input", { type: "checkbox" }), h("small", {})];
  const offer = h("div", { hidden: true }, field("Replace", consent), about);
  let [existing, typed] = [null, saved?.typed ?? false];
  if (saved?.name) refreshOffer();

  function oninput() {
    [typed, consent.checked] = [true, false];
  }

  /** Replace is unticked if another graph has taken the name since the user ticked it. */
  async function findExisting() {
    const graphs = await everyGraph();
    const found = graphs.find(({ name }) => normalized(name) === normalized(input.value));
    if (found?.id !== existing?.id) consent.checked = false;
    [existing, offer.hidden] = [found, !(found && replaceable)];
    const size = found && `${counted(found.vertices, "vertex")} and ${counted(found.edges, "edge")}`;
    fill(about, found && `Delete the graph ${found.name} of ${when(found.created)}, which has ${size}.`);
  }

  async function refreshOffer() {
    // The form reports a lost connection when it is sent.
    await findExisting().catch((error) => error instanceof Problem || Promise.reject(error));
  }

  async function check(text) {
    if (/[/\\\p{Cc}]/u.test(text)) return "A name cannot have a slash.";
    if (/^[. ]*$/.test(normalized(text)) || normalized(text).length > 200)
      return "A name has 1 to 200 letters, not only dots.";
    await findExisting();
    const ways = replaceable ? "Choose another name, or tick Replace." : "Choose another name.";
    return existing && !consent.checked ? `A graph is already named ${existing.name}. ${ways}` : null;
  }

  return {
    nodes: [field("Name", input, null, "name"), offer],
    suggest(name) {
      if (!typed) input.value = name;
      refreshOffer();
    },
    /** Consent to replace a graph is not kept, since that may be another graph by then. */
    state: () => ({ name: input.value, typed }),
    /** The request's fields, and the version of the graph that may be replaced. */
    read: () =>
      existing ? [{ name: existing.name, replace: true }, existing.id] : [{ name: normalized(input.value) }],
  };
}
