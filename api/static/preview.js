// The first rows of a chosen file, and what a trial ingest has found in them.

import { post } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { notice, table } from "./parts.js";

const PREVIEW_OPTIONS = ["encoding", "format", "separator", "sheet", "vertex_sheet"];

/** `rowsAre` is edges, records or vertices. With `hasHeader`, a first row in doubt is taken as the header. */
export async function previewOf({ id, whole }, options, rowsAre, hasHeader = false) {
  const given = Object.entries(options).filter(([name]) => PREVIEW_OPTIONS.includes(name));
  const request = { whole, rows_are: rowsAre, ...Object.fromEntries(given) };
  const found = await post(`uploads/${id}/preview`, request);
  const isNumbered = found.names.length > 0 && found.names.every((name, at) => name === String(at + 1));
  const mayHaveHeader = isNumbered && found.rows[0]?.slice(0, 2).every((cell) => /\p{L}/u.test(cell));
  if (!(mayHaveHeader && hasHeader)) return { ...found, mayHaveHeader };
  const named = await post(`uploads/${id}/preview`, { ...request, columns: found.rows[0].slice(0, 2) });
  return { ...named, mayHaveHeader };
}

/** Each column's value in a request, and its label. A name that would not find its column gives way to its number. */
export const columnsOf = ({ names }) =>
  names.map((name, at) => [
    name && names.indexOf(name) === names.lastIndexOf(name) ? name : String(at + 1),
    name || `column ${at + 1}`,
  ]);

/** `roleOf` gets a column's value, and gives what the column is used as, if anything. */
export function firstRows(label, found, roleOf) {
  const columns = columnsOf(found);
  const titles = columns.map(([value, name]) =>
    roleOf(value) ? [`${name} · ${roleOf(value)}`, "chosen"] : name,
  );
  const rows = found.rows.map((row) => columns.map((_, at) => row[at]));
  return h("div", { role: "group", "aria-label": label }, table(titles, rows));
}

export function graphNotice({ edges, vertices, edge_columns: types, questions }, isSample) {
  if (edges === null || questions.length) return null;
  const columns = Object.entries(types).map(([name, type]) => `${name} (${type})`);
  return notice(
    "note",
    `${isSample ? "A sample from the start makes" : "The rows make"} ${counted(edges, "edge")} `,
    `between ${counted(vertices, "vertex")}. `,
    columns.length > 0 && `The edges keep ${columns.join(", ")}.`,
  );
}

export function matchNotice({ table: found }, isSample) {
  if (!found) return null;
  const share = `${count(found.matches)} of ${counted(found.rows, "row")} ${found.matches === 1 ? "has" : "have"} a key that is the end of an edge.`;
  if (isSample) {
    const caveat =
      "Only the start of the files was compared, so the share in the whole files may be far higher.";
    return notice("note", `In a sample, ${share} ${caveat}`);
  }
  if (!found.matches) return notice("warning", `${share} Choose another key, or another table.`);
  return notice("note", share, found.matches < found.rows && " The others become vertices without edges.");
}
