// Chooses files and sends them. The server holds them until a second request says what they are for.
// So a stopped upload never starts a job, and a refused request need not upload the files again.

import { Problem, remove, upload } from "./api.js";
import { fill, h } from "./dom.js";
import { bytes } from "./format.js";
import { guardLeaving } from "./leaving.js";
import { button, progressBar } from "./parts.js";

/** The input covers the whole zone, so the browser itself handles a drop. */
export function filePicker(label, hint, attributes) {
  const chosen = h("strong", {}, "Drop files here, or click to choose");
  let first;
  const onchange = () => {
    first = input.files[0];
    const files = [...input.files].map((file) => `${file.name} (${bytes(file.size)})`);
    fill(chosen, files.join(", ") || "No file chosen");
  };
  const input = h("input", { type: "file", multiple: true, "aria-label": label, onchange, ...attributes });
  // This is what a browser reports if the same path is chosen again, although the file may have been edited.
  input.addEventListener("cancel", () => {
    if (input.files.length && input.files[0] !== first)
      input.dispatchEvent(new Event("change", { bubbles: true }));
  });
  return { input, caption: chosen, node: h("div", { class: "drop" }, input, chosen, h("small", {}, hint)) };
}

/** `inputs` has the file input for each name of a part. */
export function sender(signal, inputs) {
  const progress = h("div", {});
  const stop = button("Stop", () => sending?.abort(), { hidden: true });
  let sending, held;

  function forget() {
    sending?.abort();
    if (held) discard(held);
    held = null;
  }

  async function send() {
    const parts = Object.entries(inputs).flatMap(([name, { files }]) =>
      [...files].map((file) => [name, file]),
    );
    const onProgress = (done, total) =>
      fill(progress, progressBar("Uploading", done, total, `${bytes(done)} of ${bytes(total)}`));
    [sending, stop.hidden] = [new AbortController(), false];
    try {
      return await hold(parts, onProgress, sending.signal);
    } finally {
      [sending, stop.hidden] = [null, true];
      fill(progress);
    }
  }

  /** Uploads the files unless the server has them, and returns what `request` makes of the upload's id. */
  async function use(request) {
    held ??= await send();
    try {
      const answer = await request(held);
      held = null;
      return answer;
    } catch (error) {
      if (error.status === 404) forget();
      throw error;
    }
  }

  for (const input of Object.values(inputs)) input.addEventListener("change", forget);
  signal.addEventListener("abort", forget);
  guardLeaving(signal, () => Boolean(sending || held));
  return { progress, stop, use };
}

/** Each part is its name, a file, and perhaps how many of its first bytes to send. Returns the upload's id. */
export async function hold(parts, onProgress, signal) {
  const form = new FormData();
  for (const [name, file, size] of parts) form.append(name, size ? file.slice(0, size) : file, file.name);
  await refuseChanged(parts);
  try {
    return (await upload("uploads", form, onProgress, signal)).id;
  } catch (error) {
    if (!signal.aborted) await refuseChanged(parts);
    throw error;
  }
}

/** The server drops an unused upload by itself after a while, so a failure here is no loss. */
export const discard = (id) => remove(`uploads/${id}`).catch(() => {});

/** A browser reports a file that it can no longer read just as it does a lost connection. */
export async function refuseChanged(parts) {
  for (const [, file] of parts) {
    try {
      await file.slice(0, 1).arrayBuffer();
    } catch {
      throw new Problem(422, `${file.name} has been changed or moved since you chose it. Choose it again.`);
    }
  }
}
