// Keeps a view current, and retries while the server restarts.

import { Problem } from "./api.js";
import { fill } from "./dom.js";
import { notice } from "./parts.js";

const RETRY_MS = 2000;

/** Calls `refresh` until the view is left. It returns the milliseconds to the next call, or nothing to stop. */
export async function poll(signal, refresh) {
  const connection = document.getElementById("connection");
  while (!signal.aborted) {
    let pause = RETRY_MS;
    try {
      pause = await refresh();
      fill(connection);
    } catch (error) {
      if (error instanceof Problem && signal.aborted) return;
      if (!(error instanceof Problem) || ![0, 503].includes(error.status)) throw error;
      fill(connection, notice("warning", `${error.message} Trying again…`));
    }
    if (!pause) return;
    await new Promise((resolve) => setTimeout(resolve, pause));
    // A hidden tab gets no frames, so it asks nothing of the server.
    await new Promise(requestAnimationFrame);
  }
}

/** Wraps a request so that only its latest call settles. Stale answers are dropped. */
export function latest(request) {
  let calls = 0;
  return (...given) => {
    const call = ++calls;
    return new Promise((resolve, reject) => {
      const ifLatest = (settle) => (outcome) => call === calls && settle(outcome);
      request(...given).then(ifLatest(resolve), ifLatest(reject));
    });
  };
}
