// The first rows of a chosen file, and which of its columns make the edges.

import { post } from "./api.js";
import { fill, h } from "./dom.js";
import { discard, hold } from "./files.js";
import { checked, field, select } from "./forms.js";
import { notice, reporting, table } from "./parts.js";
import { latest } from "./polling.js";

const START_BYTES = 2 << 20;
// Parquet, a workbook, a JSON array and an archive cannot be read in part, so a preview takes all of one.
const WHOLE_BYTES = 32 << 20;
const READ_WHOLE = /\.(parquet|xls[xmb]?|ods|json|zip|tgz|tar(\.\w+)?)$/i;
const ROLES = ["Source", "Target", "Weight"];

export function filePreview(signal, onFormat) {
  const node = h("div", { class: "stack" });
  const roles = h("div", { class: "stack" });
  let [choices, found] = [[], null];
  let mark = () => {};

  const ask = latest(async (file, options) => {
    const whole = file.size <= (READ_WHOLE.test(file.name) ? WHOLE_BYTES : START_BYTES);
    const id = await hold([["file", file, !whole && START_BYTES]], () => {}, signal);
    return post(`uploads/${id}/preview`, { whole, ...options }).finally(() => discard(id));
  });

  function draw() {
    const columns = found.names.map((name, at) => [String(at + 1), name || `column ${at + 1}`]);
    choices = ROLES.map((role, at) => {
      const isEnd = role !== "Weight";
      const blank = isEnd ? (found.chosen.length ? [] : [["", "choose"]]) : [["", "none"]];
      const choice = select([...blank, ...columns], { onchange: () => mark(), required: isEnd });
      choice.value = at in found.chosen ? found.chosen[at] + 1 : "";
      const isTaken = (value) => choices.slice(0, at).some((other) => other.value === value);
      return checked(choice, (value) => isTaken(value) && "Another role has this column.");
    });
    const rows = h("div", { role: "group", "aria-label": "First rows" });
    mark = () => {
      const roleOf = (number) => !roles.hidden && ROLES[choices.findIndex(({ value }) => value === number)];
      const titles = columns.map(([number, name]) =>
        roleOf(number) ? [`${name} · ${roleOf(number)}`, "chosen"] : name,
      );
      fill(
        rows,
        table(
          titles,
          found.rows.map((row) => columns.map((_, at) => row[at])),
        ),
      );
    };
    mark();
    const fields = choices.map((choice, at) => field(ROLES[at], choice));
    const question = !found.chosen.length && found.question && notice("warning", found.question);
    fill(roles, question, h("div", { class: "fields thirds" }, fields));
    fill(node, rows, roles);
  }

  return {
    node,
    async show(file, options) {
      [choices, found] = [[], null];
      onFormat(null);
      fill(node, file && h("p", { class: "muted" }, "Reading the first rows…"));
      if (!file) return;
      await reporting(node, async () => {
        found = await ask(file, options);
        onFormat(found);
        if (found.names.length) return draw();
        fill(node, notice("note", `${file.name} will be read as ${found.format}.`));
      });
    },
    /** Records have no source and target to choose. */
    showRoles(areShown) {
      roles.hidden = !areShown;
      if (choices.length) mark();
    },
    /** Columns are named only if the user changed them, since each of several files may have its own order. */
    read() {
      const numbers = choices.map(({ value }) => value).filter(Boolean);
      return !roles.hidden && numbers.length && String(numbers) !== String(found.chosen.map((at) => at + 1))
        ? numbers
        : undefined;
    },
  };
}
