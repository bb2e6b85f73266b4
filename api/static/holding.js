// A picker whose files the server holds, so that they outlive a failed job, Back and a reload.

import { get, Problem } from "./api.js";
import { fill } from "./dom.js";
import { discard, filePicker, hold, refuseChanged } from "./files.js";
import { bytes } from "./format.js";

const START_BYTES = 2 << 20;
// Parquet, a workbook, a JSON array and an archive cannot be read in part, so a preview takes all of one.
const WHOLE_BYTES = 32 << 20;
const READ_WHOLE = /\.(parquet|xls[xmb]?|ods|json|zip|tgz|tar(\.\w+)?)$/i;

/**
 * Small files are uploaded once, for their preview. Of large ones, a `sample` is uploaded first, and `all`
 * only when the form is sent. `saved` is what `state` gave on an earlier visit.
 */
export async function heldFiles({ label, hint, id, saved, signal, onChange }) {
  const picker = filePicker(label, hint, { "data-field": id });
  const { input, caption } = picker;
  let { files = [], sample, all } = saved ?? {};
  let sampling;

  const parts = () => [...input.files].map((file) => ["file", file]);
  const listed = () => files.map(({ name, size }) => `${name} (${bytes(size)})`).join(", ");
  const isLost = () => files.length > 0 && !all && !input.files.length;

  function describe() {
    if (files.length) fill(caption, isLost() ? `Choose ${listed()} again` : listed());
  }

  /** Forgets the uploads that have expired, or that a restart of the server has removed. */
  async function verify() {
    const isHeld = (upload) =>
      upload && get(`uploads/${upload}`).catch((error) => error.status !== 404 && Promise.reject(error));
    if (!(await isHeld(sample?.id))) sample = null;
    if (!(await isHeld(all))) all = null;
    if (!sample && all) sample = { id: all, whole: true };
    describe();
  }

  function release() {
    for (const upload of new Set([sample?.id, all])) if (upload) discard(upload);
    [sample, all, sampling] = [null, null, null];
  }

  async function sendSample() {
    const [chosen, first] = [files, input.files[0]];
    const most = READ_WHOLE.test(first.name) ? WHOLE_BYTES : START_BYTES;
    const isAll = files.reduce((sum, { size }) => sum + size, 0) <= most;
    const whole = first.size <= most;
    const upload = await hold(isAll ? parts() : [["file", first, !whole && START_BYTES]], () => {}, signal);
    if (chosen !== files) return discard(upload);
    sample = { id: upload, whole };
    if (isAll) all = upload;
  }

  function changed() {
    release();
    files = [...input.files].map(({ name, size }) => ({ name, size }));
    if (!files.length) fill(caption, "No file chosen");
    onChange();
  }

  input.addEventListener("change", changed);
  await verify();
  return {
    node: picker.node,
    names: () => files.map(({ name }) => name),
    state: () => ({ files, sample, all }),
    verify,
    release,
    clear() {
      input.value = "";
      changed();
    },
    /** The upload to preview, and whether it has all of the first file. */
    async sample() {
      if (!sample && input.files.length) {
        sampling ??= sendSample();
        const own = sampling;
        await own.finally(() => {
          if (sampling === own) sampling = null;
        });
      }
      return sample;
    },
    /** The id of the upload with all the files, which are sent unless the server has them. */
    async all(onProgress, stopped) {
      if (isLost())
        throw new Problem(422, `The server does not have ${listed()}. Choose it again.`, { field: id });
      await refuseChanged(parts()).catch((error) => {
        input.value = "";
        release();
        describe();
        throw Object.assign(error, { field: id });
      });
      const chosen = files;
      const upload = all ?? (files.length ? await hold(parts(), onProgress, stopped) : undefined);
      if (chosen !== files) throw new Problem(409, "Other files were chosen during the upload. Send those.");
      all = upload;
      return all;
    },
  };
}
