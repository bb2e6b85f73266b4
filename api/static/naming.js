// The name of a new graph. A name in use is found as it is typed, and replaced only by consent.

import { everyGraph, Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { counted, when } from "./format.js";
import { checked, field, textInput } from "./forms.js";

const EXTENSIONS =
  /(\.(csv|tsv|txt|edges|edgelist|adjlist|jsonl?|parquet|mtx|xml|sql|graphml|gexf|gml|net|gr|paj|dot|gv|nt|sif|xls[xmb]?|ods|gz|bz2|xz|zst|zip|tar|tgz))+$/i;

/** Only known extensions go, so that the files of two years get two names. */
export const nameOfFile = (file) => file.name.replace(EXTENSIONS, "");

/** What a page shows alike is the same name. */
const tidy = (name) =>
  name
    .normalize()
    .replace(/[\u200b\ufeff]/g, "")
    .replace(/\s+/g, " ")
    .trim();

export function nameFields(suggested = "", { replaceable = false } = {}) {
  const input = checked(textInput({ required: true, value: suggested, oninput, onchange: look }), check);
  const [consent, about] = [h("input", { type: "checkbox" }), h("small", {})];
  const offer = h("div", { hidden: true }, field("Replace", consent), about);
  let [rival, typed] = [null, false];

  function oninput() {
    [typed, consent.checked] = [true, false];
  }

  /** Consent is for the graph that was shown, and lapses if another has taken its place. */
  async function findRival() {
    const graphs = await everyGraph();
    const found = graphs.find(({ name }) => tidy(name) === tidy(input.value));
    if (found?.id !== rival?.id) consent.checked = false;
    [rival, offer.hidden] = [found, !(found && replaceable)];
    const size = found && `${counted(found.vertices, "vertex")} and ${counted(found.edges, "edge")}`;
    fill(about, found && `Delete the graph ${found.name} of ${when(found.created)}, which has ${size}.`);
  }

  async function look() {
    // The form reports a lost connection when it is sent.
    await findRival().catch((error) => error instanceof Problem || Promise.reject(error));
  }

  async function check(text) {
    if (/[/\\\p{Cc}]/u.test(text)) return "A name cannot have a slash.";
    if (/^[. ]*$/.test(tidy(text)) || tidy(text).length > 200)
      return "A name has 1 to 200 letters, not only dots.";
    await findRival();
    const ways = replaceable ? "Choose another name, or tick Replace." : "Choose another name.";
    return rival && !consent.checked ? `A graph is already named ${rival.name}. ${ways}` : null;
  }

  return {
    nodes: [field("Name", input), offer],
    suggest(name) {
      if (!typed) input.value = name;
      look();
    },
    /** The request's fields, and the version of the graph that may be replaced. */
    read: () => (rival ? [{ name: rival.name, replace: true }, rival.id] : [{ name: tidy(input.value) }]),
  };
}
