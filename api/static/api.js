// Requests to the server. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "pregel-token";
const UNREACHABLE = "The server does not answer. Check that it is still running.";
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
let watching;

/** `status` is 0 when no answer came. `field` is the option at fault, or params.NAME for a parameter. */
export class Problem extends Error {
  constructor(status, detail, { field, parameter } = {}) {
    super(detail);
    this.status = status;
    this.field = parameter ? `params.${parameter}` : field;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? "";
export function setToken(text) {
  sessionStorage.setItem(TOKEN, text);
  dispatchEvent(new Event("token"));
}

export const graphPath = (name) => `graphs/${encodeURIComponent(name)}`;
export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;

// With a `version`, the server acts only on that version of the graph.
export function get(path, query = {}, version = null) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return json("GET", `${path}?${new URLSearchParams(given)}`, undefined, version);
}
export const post = (path, body = {}, version = null) => json("POST", path, JSON.stringify(body), version);
export const remove = (path, version = null) => json("DELETE", path, undefined, version);

export const everyGraph = async () => (await get("graphs", { limit: 10_000 })).items;

/**
 * A graph's record, with requests that are bound to this version, or to a later one that has only gained
 * columns. Any `lineage` must match the graph's.
 */
export async function openGraph(name, lineage) {
  const record = await get(graphPath(name));
  record.lineage ??= record.id;
  if (lineage && lineage !== record.lineage) {
    throw new Problem(404, `The graph that this link meant is gone, and another is now named ${name}.`);
  }
  let version = record.id;
  async function bound(request) {
    const tried = version;
    try {
      return await request(tried);
    } catch (error) {
      const now = error.status === 409 && (await get(graphPath(name)));
      if (!now || now.id === tried || !hasOnlyGainedColumns(record, now)) throw error;
      version = now.id;
      return bound(request);
    }
  }
  return {
    ...record,
    bound,
    get: (route, query) => bound((id) => get(`${graphPath(name)}/${route}`, query, id)),
    post: (route, body) => bound((id) => post(`${graphPath(name)}/${route}`, body, id)),
    run: (request, query = "") => bound((id) => post(`jobs${query}`, { graph: name, ...request }, id)),
    // Nobody should delete a column that they have not seen.
    remove: () => remove(graphPath(name), record.id),
  };
}

/** Whether all that the page knows of a graph still holds, and a job has only stored more. */
export function hasOnlyGainedColumns(known, now) {
  const since = now.made_from.filter(({ created }) => Date.parse(created) > lastChange(known));
  const isKept = (side) => Object.entries(known[side]).every(([name, type]) => now[side][name] === type);
  return (
    (now.lineage ?? now.id) === known.lineage &&
    since.every(({ operation }) => operation !== "append") &&
    ["vertices", "edges"].every((size) => now[size] === known[size]) &&
    ["vertex_columns", "edge_columns"].every(isKept)
  );
}

const lastChange = ({ made_from: steps }) => (steps.length ? Date.parse(steps.at(-1).created) : 0);

/** The query that makes a job temporary: it is not listed, and the server deletes it if this tab does not. */
export const TEMPORARY = "?temporary=true";

/** Waits for a job that the page has started for itself, and throws unless it succeeds. */
export async function outcome({ id }, signal) {
  while (!signal.aborted) {
    const job = await get(jobPath(id), { wait: 1 });
    if (job.status === "succeeded") return job;
    if (["queued", "running"].includes(job.status)) continue;
    const cause = { field: job.error_field, parameter: job.error_parameter };
    throw new Problem(422, job.error ?? `The job was ${job.status}.`, cause);
  }
  throw new Problem(409, "The job was left.");
}

/** Deletes a temporary job at once. If that fails, the server does it a little later. */
export async function discardJob({ id }) {
  try {
    if (!(await get(jobPath(id))).finished) await post(`${jobPath(id)}/cancel`);
    await remove(jobPath(id));
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
}

/** Posts a form. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export async function upload(path, form, onProgress, signal) {
  // A server that refuses the token breaks off an upload, which would look as if it were down.
  await get("graphs", { limit: 1 });
  if (signal.aborted) throw stopped();
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    for (const header of Object.entries(headers())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    request.onload = () =>
      request.status < 400
        ? resolve(parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.onerror = () => reject(lost(`The upload broke off. ${UNREACHABLE}`));
    request.onabort = () => reject(stopped());
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

const stopped = () => new Problem(409, "The upload was stopped, and nothing has changed.");

async function json(method, path, body, version) {
  const more = {
    ...(body && { "Content-Type": "application/json" }),
    ...(version && { "Pregel-Graph-Id": version }),
  };
  const sentToken = token();
  const request = { method, headers: { ...headers(), ...more }, body, cache: "no-store" };
  const response = await fetch(path, request).catch(unreachable);
  const text = await response.text().catch(unreachable);
  if (response.status === 401) {
    if (token() === sentToken) await anotherToken();
    return json(method, path, body, version);
  }
  if (!response.ok) throw refusal(response.status, text);
  return parse(text);
}

/** Sends the window the event `unauthorized`, and waits for a token for as long as the view is shown. */
function anotherToken() {
  return new Promise((resolve, reject) => {
    const left = () => reject(new Problem(401, "The server needs its token."));
    addEventListener("token", resolve, { once: true });
    addEventListener("leave", left, { once: true });
    dispatchEvent(new Event("unauthorized"));
  });
}

/** An integer that a double would round becomes a string, which the server takes back as the same key. */
function parse(text) {
  const rounds = (literal) => /^-?\d+$/.test(literal) && !Number.isSafeInteger(Number(literal));
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (literal) => (rounds(literal) ? `"${literal}"` : literal)),
  );
}

function headers() {
  return { "Pregel-Interface": "web", ...(token() && { Authorization: `Bearer ${token()}` }) };
}

function refusal(status, text) {
  try {
    const problem = JSON.parse(text);
    return new Problem(status, problem.detail, problem);
  } catch {
    const detail = `The server, or a proxy before it, answered with status ${status}.`;
    return [502, 503, 504].includes(status) ? lost(detail) : new Problem(status, detail);
  }
}

function unreachable() {
  throw lost(UNREACHABLE);
}

/** Also watches for the server's return, and then sends the window the event `reconnected`. */
function lost(detail) {
  watching ??= setInterval(async () => {
    if (!(await fetch("health", { cache: "no-store" }).catch(() => null))?.ok) return;
    watching = clearInterval(watching);
    dispatchEvent(new Event("reconnected"));
  }, 1000);
  return new Problem(0, detail);
}
