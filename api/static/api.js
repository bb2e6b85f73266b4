// Requests to the server. Paths are relative, so the page also works under a proxy's prefix.

const TOKEN = "pregel-token";
const UNREACHABLE = "The server does not answer. Check that it is still running.";
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** `status` is 0 when no answer came. */
export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? "";
export const setToken = (text) => sessionStorage.setItem(TOKEN, text);

export const graphPath = (name) => `graphs/${encodeURIComponent(name)}`;
export const jobPath = (id) => `jobs/${encodeURIComponent(id)}`;

export const get = (path, query = {}) => json("GET", `${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => json("POST", path, JSON.stringify(body));
export const remove = (path) => json("DELETE", path);

/** Saves a file, and returns the server's warning about it. A plain link could not carry the token. */
export async function download(path, filename) {
  const response = await send("GET", path);
  const href = URL.createObjectURL(await response.blob().catch(unreachable));
  Object.assign(document.createElement("a"), { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return response.headers.get("Pregel-Warning");
}

/** Posts a form. Unlike fetch, XMLHttpRequest tells how much has been sent. */
export function upload(path, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", path);
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded, event.total);
    request.onload = () =>
      request.status < 400
        ? resolve(parse(request.responseText))
        : reject(refusal(request.status, request.responseText));
    request.onerror = () => reject(new Problem(0, `The upload broke off. ${UNREACHABLE}`));
    request.onabort = () => reject(new Problem(0, "The upload was stopped."));
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

async function json(method, path, body) {
  const response = await send(method, path, body);
  return parse(await response.text().catch(unreachable));
}

async function send(method, path, body) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method, headers, body, cache: "no-store" }).catch(unreachable);
  if (!response.ok) throw refusal(response.status, await response.text().catch(unreachable));
  return response;
}

/** An integer that a double would round becomes a string, which the server takes back as the same key. */
function parse(text) {
  const rounds = (literal) => /^-?\d+$/.test(literal) && !Number.isSafeInteger(Number(literal));
  return JSON.parse(
    text.replace(STRING_OR_NUMBER, (literal) => (rounds(literal) ? `"${literal}"` : literal)),
  );
}

function authorization() {
  return token() ? { Authorization: `Bearer ${token()}` } : {};
}

function refusal(status, text) {
  try {
    return new Problem(status, JSON.parse(text).detail);
  } catch {
    return new Problem(status, `The server, or a proxy before it, answered with status ${status}.`);
  }
}

function unreachable() {
  throw new Problem(0, UNREACHABLE);
}
