// Numbers, times and addresses as the page shows them.

const LOCALE = "en-US";
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });

export const count = (number) => number.toLocaleString(LOCALE);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const when = (time) =>
  new Date(time).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short" });

export const graphLink = (name) => `#/graphs/${encodeURIComponent(name)}`;
export const jobLink = (id) => `#/jobs/${encodeURIComponent(id)}`;

/** Any JSON value. An integer may be a key, so it keeps every digit and gets no separators. */
export function value(given) {
  if (given === null) return "—";
  if (Array.isArray(given)) return given.map(value).join(", ");
  if (typeof given === "object") {
    return Object.entries(given)
      .map(([name, inner]) => `${name}: ${value(inner)}`)
      .join(", ");
  }
  if (typeof given !== "number" || Number.isInteger(given)) return String(given);
  const rounded = Number(given.toPrecision(6));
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
