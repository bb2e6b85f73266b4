// What each column of an uploaded table is used as.
// The choices are kept apart from the controls, which are drawn anew for each preview, so none is ever reset.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { field, select } from "./forms.js";
import { notice } from "./parts.js";
import { columnsOf, firstRows } from "./preview.js";

const ROLES = ["Source", "Target", "Weight"];
const UNCLEAR = "It is not clear which columns are the source and the target. Choose them.";
// The values are those of `columnsOf`. `names` has the columns among which they were chosen.
const UNCHOSEN = { names: [], ends: null, dropped: [], key: "", links: [], hasHeader: false };

/** Another encoding may respell the names, so a name that is gone stands for the column in its place. */
function following(before, names, isSameFile) {
  const moved = (name) => isSameFile && before.length === names.length && names[before.indexOf(name)];
  return (name) => (!name || names.includes(name) ? name : moved(name) || name);
}

/** A choice that the file lacks stays on the list, since it is back once another option has been corrected. */
function columnList(found, value, blank, onchange) {
  const columns = columnsOf(found);
  const isMissing = value && !columns.some(([own]) => own === value);
  const offered = [...(blank ? [["", blank]] : []), ...columns];
  const node = select([...offered, ...(isMissing ? [[value, `${value} (not in the file)`]] : [])], {
    onchange: () => onchange(node.value),
  });
  node.value = value;
  return node;
}

function ticks(label, id, columns, isTicked, onchange) {
  const boxes = columns.map(([value, name]) => {
    const box = h("input", { type: "checkbox", checked: isTicked(value) });
    box.addEventListener("change", () => onchange(value, box.checked));
    const node = field(name, box, null, id);
    box.ariaLabel = `${label}: ${name}`;
    return node;
  });
  return (
    boxes.length > 0 &&
    h("div", { class: "field" }, h("span", {}, label), h("div", { class: "ticks" }, boxes))
  );
}

const toggled = (values, value, isIn) => [...values.filter((own) => own !== value), ...(isIn ? [value] : [])];

/** Draws anew, and gives the focus back to the control of the same name. */
function redraw(node, ...content) {
  const focused = node.contains(document.activeElement) && document.activeElement.ariaLabel;
  node.replaceChildren();
  fill(node, ...content);
  [...node.querySelectorAll("input, select")].find(({ ariaLabel }) => ariaLabel === focused)?.focus();
}

/** The columns of the edges, or of the records. */
export function columnRoles(saved, onChange) {
  const node = h("div", { class: "stack" });
  const chosen = { ...UNCHOSEN, ...saved };
  let [found, areRecords, isSameFile] = [null, false, true];

  function choose(update) {
    Object.assign(chosen, update);
    draw();
    onChange();
  }

  const detected = () => ROLES.map((_, at) => columnsOf(found)[found.chosen[at]]?.[0] ?? "");
  const ends = () => chosen.ends ?? detected();
  // A weight that the user has chosen, such as an amount, also stays under its own name.
  const isOther = ([value]) =>
    !ends().includes(value) ||
    (value === ends()[2] && value !== detected()[2] && !/^(weight|\d+)$/.test(value));
  const others = () => columnsOf(found).filter((column, at) => found.names[at] && isOther(column));

  function edgeFields() {
    const lists = ROLES.map((role, at) => {
      const blank = role === "Weight" ? "none" : !ends()[at] && "choose";
      const list = columnList(found, ends()[at], blank, (value) => choose({ ends: ends().with(at, value) }));
      return field(role, list, null, at ? role : "columns");
    });
    const header = h("input", { type: "checkbox", checked: chosen.hasHeader });
    header.addEventListener("change", () => choose({ hasHeader: header.checked }));
    return [
      found.mayHaveHeader && field("The first row has the columns' names", header),
      !(ends()[0] && ends()[1]) && notice("warning", UNCLEAR),
      h("fieldset", {}, h("legend", {}, "Columns"), h("div", { class: "fields thirds" }, lists)),
      ticks(
        "Edge columns",
        "edge_columns",
        others(),
        (value) => !chosen.dropped.includes(value),
        (value, isKept) => choose({ dropped: toggled(chosen.dropped, value, !isKept) }),
      ),
    ];
  }

  function recordFields() {
    const key = columnList(found, chosen.key, "choose", (value) => choose({ key: value }));
    const missing = chosen.links.filter((link) => !columnsOf(found).some(([value]) => value === link));
    return [
      field("Key", key, "The column that names each record.", "key"),
      ticks(
        "Link by",
        "link_by",
        [...columnsOf(found), ...missing.map((link) => [link, `${link} (not in the file)`])],
        (value) => chosen.links.includes(value),
        (value, isLink) => choose({ links: toggled(chosen.links, value, isLink) }),
      ),
    ];
  }

  function roleOf(value) {
    if (!areRecords) return ROLES[ends().indexOf(value)];
    return value === chosen.key ? "Key" : chosen.links.includes(value) && "Link";
  }

  function draw() {
    if (!found?.names.length) return fill(node);
    redraw(node, firstRows("First rows", found, roleOf), areRecords ? recordFields() : edgeFields());
  }

  function readEdges(repeats) {
    for (const [at, value] of ends().entries()) {
      const isTaken = value && ends().indexOf(value) < at;
      const fault = isTaken ? "Another role has this column." : !value && at < 2 && "This is needed.";
      if (fault) throw new Problem(422, fault, { field: at ? ROLES[at] : "columns" });
    }
    // Columns are named only if the user changed them, since each of several files may have its own order.
    const isChanged = String(ends()) !== String(detected()) || (found.mayHaveHeader && chosen.hasHeader);
    const kept = others().flatMap(([value]) => (chosen.dropped.includes(value) ? [] : [value]));
    // Given the ends or a rule for repeats, an ingest would by default drop the other columns.
    const needsList = isChanged || repeats || kept.length < others().length;
    return {
      ...(isChanged && { columns: ends().filter(Boolean) }),
      ...(needsList && { edge_columns: kept }),
    };
  }

  function readRecords() {
    if (!chosen.key) throw new Problem(422, "This is needed.", { field: "key" });
    if (!chosen.links.length) throw new Problem(422, "Tick at least one column.", { field: "link_by" });
    return { key: chosen.key, link_by: chosen.links };
  }

  return {
    node,
    state: () => chosen,
    isChosen: () => Boolean(chosen.ends || chosen.dropped.length || chosen.hasHeader),
    noteOtherFile() {
      isSameFile = false;
    },
    /** `preview` is null while there is none. */
    show(preview, rowsAre) {
      [found, areRecords] = [preview, rowsAre === "records"];
      if (found?.names.length) {
        const names = columnsOf(found).map(([value]) => value);
        const now = following(chosen.names, names, isSameFile);
        const isOfThisFile = (name) => isSameFile || !name || names.includes(name);
        chosen.ends = chosen.ends?.every(isOfThisFile) ? chosen.ends.map(now) : null;
        chosen.key = isOfThisFile(chosen.key) ? now(chosen.key) : "";
        for (const list of ["dropped", "links"]) chosen[list] = chosen[list].filter(isOfThisFile).map(now);
        if (names.length > 1) chosen.names = names;
        isSameFile = true;
      }
      draw();
    },
    /** The request's options. It throws if a choice is missing. */
    read: ({ repeats }) => (!found?.names.length ? {} : areRecords ? readRecords() : readEdges(repeats)),
  };
}

/** The key of the table of vertices. Until the user chooses one, it is the one that the server finds. */
export function tableKey(saved, onChange) {
  const node = h("div", { class: "stack" });
  const chosen = { names: [], key: "", ...saved };
  let [found, isChoosable, isSameFile, drawn] = [null, true, true, null];

  function draw(detected) {
    const shown = JSON.stringify([found, isChoosable, chosen.key, detected]);
    if (shown === drawn) return;
    drawn = shown;
    if (!found?.names.length) return fill(node);
    const automatic = detected ? `automatic: ${detected}` : "automatic";
    const list = columnList(found, chosen.key, automatic, (key) => {
      chosen.key = key;
      onChange();
    });
    const key = (isChoosable && chosen.key) || detected;
    redraw(
      node,
      firstRows("First rows of the vertices", found, (value) => value === key && "Key"),
      isChoosable && field("Key", list, "The column whose values are the ends of the edges.", "key"),
    );
  }

  return {
    node,
    state: () => chosen,
    isChosen: () => Boolean(chosen.key),
    noteOtherFile() {
      isSameFile = false;
    },
    /** Beside records, the option `key` is theirs. */
    show(preview, rowsAre, detected) {
      [found, isChoosable] = [preview, rowsAre === "edges"];
      if (found?.names.length) {
        const names = columnsOf(found).map(([value]) => value);
        const key = following(chosen.names, names, isSameFile)(chosen.key);
        [chosen.key, chosen.names, isSameFile] = [isSameFile || names.includes(key) ? key : "", names, true];
      }
      draw(detected);
    },
    read: () => (found?.names.length && isChoosable && chosen.key ? { key: chosen.key } : {}),
  };
}
