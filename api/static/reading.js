// The part of the upload form that says how the files are read. Each change previews and tries them again.

import { Problem, post } from "./api.js";
import { fill, h } from "./dom.js";
import { besideItsField, field, fieldGrid, select } from "./forms.js";
import { errorNotice, notice } from "./parts.js";
import { graphNotice, matchNotice, previewOf } from "./preview.js";
import { columnRoles, tableKey } from "./roles.js";
import { optionFields } from "./schemas.js";

const ROW_KINDS = [
  ["edges", "an edge"],
  ["records", "a record, linked by shared values"],
];
const CHOICE_LABELS = {
  "": "automatic",
  dmy: "dmy, as in 31/01/2025",
  mdy: "mdy, as in 01/31/2025",
  ymd: "ymd, as in 2025/01/31",
};
// An ingest would fail without an answer for these, so the form is not sent.
const NEEDING_ANSWERS = ["decimal", "date_order", "bipartite"];

/** `edges` and `vertices` are held files. `saved` is what `state` gave on an earlier visit. */
export function readingFields(model, edges, vertices, saved, onChange) {
  const options = optionFields(model, { omit: ["name", "replace", "wiki", "date"] });
  const controls = Object.values(options.nodes).map((node) => node.querySelector("input, select"));
  const property = ({ type }) => (type === "checkbox" ? "checked" : "value");
  for (const control of controls) {
    const value = saved?.options[control.dataset.field];
    if (value !== undefined) control[property(control)] = value;
    for (const choice of control.options ?? []) choice.text = CHOICE_LABELS[choice.value] ?? choice.text;
    control.addEventListener("change", refresh);
  }
  const kind = select(ROW_KINDS, { onchange: refresh });
  kind.value = saved?.kind ?? "edges";
  const kindField = field("Each row is", kind);
  const [roles, key] = [columnRoles(saved?.roles, refresh), tableKey(saved?.key, refresh)];
  const [aboutEdges, aboutTable] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const { "": general, ...sections } = options.sections;
  const fieldsets = Object.entries(sections).map(([title, nodes]) =>
    h("fieldset", {}, h("legend", {}, title), fieldGrid(nodes)),
  );
  const found = { edges: null, vertices: null, trial: null, faults: [], drawn: null };
  let [pending, turns] = [Promise.resolve(), 0];

  function hideWhatDoesNotApply() {
    const format = found.edges?.format;
    const isWiki = ["mediawiki", "sql"].includes(format);
    const [areRecords, hasNames] = [kind.value === "records", found.edges?.names.length > 0];
    const hasTable = vertices.names().length > 0;
    for (const node of sections["Wiki dumps"])
      node.hidden = areRecords || (Boolean(format) && format !== "archive" && !isWiki);
    for (const node of sections["Edge lists"]) node.hidden = isWiki || areRecords;
    const applies = {
      columns: !(isWiki || areRecords || hasNames),
      edge_columns: !(isWiki || areRecords || hasNames),
      sheet: !format || ["workbook", "archive"].includes(format),
      vertex_sheet: hasTable && ["workbook", "archive", undefined].includes(found.vertices?.format),
      separator: !isWiki && !["workbook", "parquet", "json", "jsonl"].includes(format),
      key: areRecords ? !hasNames : hasTable && !found.vertices?.names.length,
      link_by: areRecords && !hasNames,
      max_shared: areRecords,
    };
    for (const [name, isShown] of Object.entries(applies)) options.nodes[name].hidden = !isShown;
    for (const fieldset of fieldsets) fieldset.hidden = !fieldset.querySelector(".fields > :not([hidden])");
    kindField.hidden = !edges.names().length || (isWiki && !areRecords);
  }

  /** Shows a message beside the field that it names, or else in `outlet`. */
  function showBeside(error, outlet = aboutEdges) {
    const named = [...(aboutEdges.closest("form")?.querySelectorAll("[data-field]") ?? [])].find(
      (control) =>
        control.dataset.field === error.field && !control.closest("[hidden]") && control.type !== "file",
    );
    if (!named) return (error.field === "vertices" ? aboutTable : outlet).append(errorNotice(error));
    named.ariaInvalid = "true";
    const container = named.closest(".field") ?? named.closest(".check");
    if (container.querySelector(".fault")) return;
    container.append(h("span", { class: "fault question", role: "alert" }, besideItsField(error)));
  }

  function clearMessages() {
    for (const message of aboutEdges.closest("form")?.querySelectorAll(".question") ?? []) {
      for (const control of message.parentNode.querySelectorAll("[aria-invalid]")) control.ariaInvalid = null;
      message.remove();
    }
    fill(aboutEdges);
    fill(aboutTable);
  }

  function read() {
    const given = options.read();
    return { ...given, ...roles.read(given), ...key.read() };
  }

  async function previewAndTry(isLatest) {
    const faults = [];
    const attempt = (outlet, work) =>
      work().catch((error) => {
        if (!(error instanceof Problem)) throw error;
        faults.push([error, outlet]);
        return null;
      });
    async function preview(files, rowsAre, hasHeader) {
      const sample = await files.sample();
      try {
        return sample && (await previewOf(sample, options.read(), rowsAre, hasHeader));
      } catch (error) {
        if (error.status !== 404) throw error;
        await files.verify();
        if ((await files.sample())?.id === sample.id) throw error;
        return preview(files, rowsAre, hasHeader);
      }
    }
    const [ofEdges, ofTable] = await Promise.all([
      attempt(aboutEdges, () => preview(edges, kind.value, roles.state().hasHeader)),
      attempt(aboutTable, () => preview(vertices, "vertices")),
    ]);
    if (!isLatest()) return;
    const drawn = JSON.stringify([ofEdges, ofTable, kind.value]);
    Object.assign(found, { edges: ofEdges, vertices: ofTable, trial: null, faults: [...faults] });
    if (drawn !== found.drawn) {
      found.drawn = drawn;
      roles.show(ofEdges, kind.value);
      key.show(ofTable, kind.value);
    }
    hideWhatDoesNotApply();
    onChange();
    const trial = ofEdges?.names.length ? await attempt(aboutEdges, tryFiles) : null;
    if (!isLatest()) return;
    found.trial = trial;
    clearMessages();
    if (ofEdges && !ofEdges.names.length)
      fill(aboutEdges, notice("note", `${edges.names()[0]} will be read as ${ofEdges.format}.`));
    if (trial) showTrial(trial);
    for (const [error, outlet] of faults) showBeside(error, outlet);
  }

  async function tryFiles() {
    let request;
    try {
      request = read();
    } catch (error) {
      if (error instanceof Problem) return null; // The missing choice is asked for when the form is sent.
      throw error;
    }
    const [sample, table] = [await edges.sample(), found.vertices?.names.length && (await vertices.sample())];
    return post(`uploads/${sample.id}/trial`, {
      ...request,
      whole: sample.whole,
      ...(table && { vertices: table.id, vertices_whole: table.whole }),
    });
  }

  function showTrial(trial) {
    const isSample = trial.is_sample || [edges, vertices].some((files) => files.names().length > 1);
    key.show(found.vertices, kind.value, trial.table?.key);
    fill(aboutEdges, graphNotice(trial, isSample));
    fill(aboutTable, matchNotice(trial, isSample));
    for (const { text, field } of trial.questions) showBeside(new Problem(422, text, { field }));
  }

  function refresh() {
    const turn = ++turns;
    onChange();
    pending = previewAndTry(() => turn === turns);
    return pending;
  }

  hideWhatDoesNotApply();
  return {
    nodes: { edges: [kindField, roles.node, aboutEdges], table: [key.node, aboutTable], general, fieldsets },
    refresh,
    showBeside,
    noteOtherFile(files) {
      (files === edges ? roles : key).noteOtherFile();
      Object.assign(found, { drawn: null, [files === edges ? "edges" : "vertices"]: null });
      hideWhatDoesNotApply();
      clearMessages();
      if (files.names().length)
        fill(
          files === edges ? aboutEdges : aboutTable,
          h("p", { class: "muted" }, "Reading the first rows…"),
        );
      refresh();
    },
    state: () => ({
      options: Object.fromEntries(controls.map((own) => [own.dataset.field, own[property(own)]])),
      kind: kind.value,
      roles: roles.state(),
      key: key.state(),
    }),
    /** The request's options, once the latest trial has ended. It throws what is still to be answered. */
    async read() {
      if (found.faults.some(([{ status }]) => status !== 422)) refresh();
      for (let awaited; awaited !== pending; await awaited) awaited = pending;
      clearMessages();
      if (found.trial) showTrial({ ...found.trial, questions: [] });
      // Without its preview, a file would be sent without the columns that were chosen in it.
      for (const [error, outlet] of found.faults)
        if ((outlet === aboutEdges ? roles : key).isChosen()) throw error;
      const request = read();
      const [first, ...others] =
        found.trial?.questions.filter(({ field }) => NEEDING_ANSWERS.includes(field)) ?? [];
      for (const { text, field } of others) showBeside(new Problem(422, text, { field }));
      if (first) throw new Problem(422, first.text, first);
      if (kind.value === "records" && !request.link_by)
        throw new Problem(422, "This is needed.", { field: "link_by" });
      return request;
    },
  };
}
