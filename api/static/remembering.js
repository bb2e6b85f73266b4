// What Back and reload keep: a view's place in the address, and what was typed in this tab's storage.

const split = () => location.hash.split(/\?(.*)/s);

/** One value of the address's query, or null. */
export const place = (name) => new URLSearchParams(split()[1]).get(name);

/**
 * Notes in the address where the user is, without showing the view anew. An empty value is removed.
 * With `isStep`, Back returns to the place before.
 */
export function notePlace(values, { isStep = false } = {}) {
  const [path, before] = split();
  const query = new URLSearchParams(before);
  for (const [name, value] of Object.entries(values)) {
    if ([undefined, null, ""].includes(value)) query.delete(name);
    else query.set(name, value);
  }
  const address = query.size ? `${path}?${query}` : path;
  if (address === location.hash) return;
  history[isStep ? "pushState" : "replaceState"](history.state, "", address);
  dispatchEvent(new Event("placed"));
}

/** A form's values, as JSON. `name` tells the forms of this view's path apart. */
export function draft(name) {
  const key = `pregel-draft ${split()[0]} ${name}`;
  return {
    read: () => JSON.parse(sessionStorage.getItem(key)),
    write(values) {
      try {
        sessionStorage.setItem(key, JSON.stringify(values));
      } catch {
        // The storage is full, and the form still works without a draft.
      }
    },
    clear: () => sessionStorage.removeItem(key),
  };
}

/** Like `draft`, but only Back and reload bring it back. A link to the view begins with an empty form. */
export function visitDraft(name) {
  return {
    read: () => JSON.parse(history.state?.[name] ?? null),
    write(values) {
      const text = JSON.stringify(values);
      try {
        if (text !== history.state?.[name]) history.replaceState({ ...history.state, [name]: text }, "");
      } catch {
        // Browsers limit how often the history may change, and the next change writes all the values.
      }
    },
  };
}

/** Writes what `read` gives to a draft, whenever the user changes something within `node`. */
export function keepDraft(kept, node, read) {
  // A click or a key may have picked a vertex, or removed one of several values.
  for (const event of ["input", "click", "keyup"]) node.addEventListener(event, () => kept.write(read()));
}
