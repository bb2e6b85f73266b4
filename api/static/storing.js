// The dialog that keeps a job's result on its graph, as a column.

import { jobPath, post } from "./api.js";
import { h } from "./dom.js";
import { field, form, textInput } from "./forms.js";
import { dialog } from "./parts.js";

/** The suggested name is none of those in `taken`. `onStored` gets the graph's new record. */
export function openStoring(job, { title, reason, label, taken = [] }, onStored) {
  const isTaken = (name) => taken.some((own) => own === name || own.startsWith(`${name}_`));
  const base = job.algorithm.replaceAll("-", "_");
  let suggested = base;
  for (let number = 2; isTaken(suggested); number++) suggested = `${base}${number}`;
  const name = textInput({ required: true, value: suggested });
  const replace = h("input", { type: "checkbox" });
  async function submit() {
    const request = { column: name.value.trim(), replace: replace.checked };
    await onStored(await post(`${jobPath(job.id)}/store`, request));
    node.close();
  }
  const hint = `The name of the column in ${job.graph}. It replaces one from the same algorithm.`;
  const content = [
    reason && h("p", { class: "muted" }, reason),
    field("Store", name, hint, "store"),
    field("Replace", replace, "Let it take the place of any other column of that name."),
  ];
  const press = h("button", { class: "primary" }, label);
  const node = dialog("Storing", "slim", h("h2", {}, title), form(submit, content, press));
}
