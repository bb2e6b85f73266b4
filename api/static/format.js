// Numbers, times and addresses as the page shows them.

const LOCALE = "en-US";
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => number.toLocaleString(LOCALE);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const when = (time) =>
  new Date(time).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short" });

/** The noun may be followed by more words, as in "vertex in no group". */
export function counted(amount, noun) {
  const plural = /vertex/.test(noun) ? noun.replace("vertex", "vertices") : `${noun}s`;
  return `${count(amount)} ${amount === 1 ? noun : plural}`;
}

// A link names the graph's lineage, so it never leads to another graph that has taken the name.
const withLineage = ({ lineage, id }, query) => new URLSearchParams({ of: lineage ?? id, ...query });
export const graphLink = (graph, query) =>
  `#/graphs/${encodeURIComponent(graph.name)}?${withLineage(graph, query)}`;
export const vertexLink = (graph, key, query) =>
  `#/graphs/${encodeURIComponent(graph.name)}/vertices/${encodeURIComponent(key)}?${withLineage(graph, query)}`;
export const jobLink = (id, query) =>
  `#/jobs/${encodeURIComponent(id)}${query ? `?${new URLSearchParams(query)}` : ""}`;

/**
 * A key as people read it, so "S%C3%A3o_Paulo" is "São_Paulo". A key that is not valid percent-encoding,
 * such as "100%", stays as it is. So does one that would decode to invisible characters.
 */
export function keyText(key) {
  const text = String(key);
  // A tuple's parts are joined by colons, so the colons and percent signs within them must stay escaped.
  if (text.includes(":") && !/%(?!3A|25)/.test(text)) return text;
  try {
    const decoded = decodeURIComponent(text);
    return /[\p{Cc}\p{Cf}]/u.test(decoded) ? text : decoded;
  } catch {
    return text;
  }
}

/** A group's one name is its value, so it is the same on a map, in a table and in a filter. */
export const groupName = (given) => (String(given).trim() ? keyText(given) : `“${given}”`);

/** Any JSON value. An integer may be a key, so it keeps every digit and gets no separators. */
export function value(given, mostItems = 12) {
  if (given === null) return "—";
  if (Array.isArray(given)) {
    const more = given.length > mostItems ? `, and ${count(given.length - mostItems)} more` : "";
    return (
      given
        .slice(0, mostItems)
        .map((item) => value(item))
        .join(", ") + more
    );
  }
  if (typeof given === "object") {
    return Object.entries(given)
      .map(([name, inner]) => `${name}: ${value(inner)}`)
      .join(", ");
  }
  if (typeof given !== "number" || Number.isInteger(given)) return String(given);
  // Six digits are shown, but all those before the point and two after it. A fraction never looks whole.
  const rounded = Number(Math.abs(given) >= 1e4 ? given.toFixed(2) : given.toPrecision(6));
  if (Number.isInteger(rounded)) return `≈${rounded}`;
  return Math.abs(rounded) < 1e-4 ? rounded.toExponential() : String(rounded);
}

/** A number short enough for an axis. */
export function brief(number) {
  const size = Math.abs(number);
  const extreme = size > 0 && (size < 1e-3 || size >= 1e15);
  return extreme ? Number(number.toPrecision(2)).toExponential() : COMPACT.format(number);
}

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  return hours ? `${hours} h ${minutes % 60} min` : `${minutes} min ${Math.floor(seconds % 60)} s`;
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${Number((size / 1000 ** power).toFixed(1))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
