// Asks before the user leaves a view that has work to lose.

const QUESTION = "Leave this page? The upload will be lost.";
const guards = new Set();

/** Until the view is left, `hasWork` says whether to ask. */
export function guardLeaving(signal, hasWork) {
  guards.add(hasWork);
  signal.addEventListener("abort", () => guards.delete(hasWork));
}

const wouldLoseWork = () => [...guards].some((hasWork) => hasWork());

export const mayLeave = () => !wouldLoseWork() || confirm(QUESTION);

addEventListener("beforeunload", (event) => wouldLoseWork() && event.preventDefault());
