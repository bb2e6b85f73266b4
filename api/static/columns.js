// A graph's columns, which can be renamed and dropped.

import { h } from "./dom.js";
import { checked, field, form, textInput } from "./forms.js";
import { action, button, card, dialog, table } from "./parts.js";
import { visitDraft } from "./remembering.js";

const RESERVED = { vertices: ["vertex", "in_degree", "out_degree"], edges: ["source", "target", "weight"] };

const columnsOf = (graph, of) => (of === "vertices" ? graph.vertex_columns : graph.edge_columns);
const showAnew = () => dispatchEvent(new Event("refresh"));

export function columnsCard(graph, { areChangeable = false } = {}) {
  const outlet = h("div", {});

  function changes(column, of) {
    const drop = action(outlet, async () => {
      if (!confirm(`Drop the column ${column} of the ${of}? Its values will be lost.`)) return;
      await graph.post("drop-column", { column, of });
      showAnew();
    });
    const named = (verb) => ({ class: "link", "aria-label": `${verb} ${column} of the ${of}` });
    const rename = button("Rename…", () => openRenaming(graph, column, of), named("Rename"));
    return h("div", { class: "row" }, rename, button("Drop", drop, named("Drop")));
  }

  const rows = ["vertices", "edges"].flatMap((of) =>
    Object.entries(columnsOf(graph, of)).map(([name, type]) => [
      name,
      of,
      type,
      ...(areChangeable ? [changes(name, of)] : []),
    ]),
  );
  const titles = ["Name", "Of", "Type", ...(areChangeable ? ["Change"] : [])];
  const none = h("p", { class: "muted" }, "It has none yet. Store a result, or join a file.");
  return card("Columns", null, outlet, rows.length ? table(titles, rows) : none);
}

function openRenaming(graph, column, of) {
  const typed = visitDraft(`renaming ${of} ${column}`);
  const oninput = () => typed.write(name.value);
  const name = checked(textInput({ required: true, value: typed.read() ?? column, oninput }), (text) => {
    const to = text.trim();
    if (RESERVED[of].includes(to)) return `The table of ${of} uses ${to} itself. Choose another name.`;
    const isTaken = Object.hasOwn(columnsOf(graph, of), to);
    return isTaken && `The ${of} already have a column ${to}. Choose another name.`;
  });
  async function submit() {
    await graph.post("rename-column", { column, of, to: name.value.trim() });
    typed.write(null);
    showAnew();
  }
  const press = h("button", { class: "primary" }, "Rename");
  dialog(
    "Renaming",
    "slim",
    h("h2", {}, `Rename ${column}`),
    form(submit, field("New name", name, null, "to"), press),
  );
  name.select();
}
