// One condition of a filter: the tests that suit a column's type, and the SQL that each stands for.

const COMPARISONS = [
  ["=", "is"],
  ["<>", "is not"],
  [">", "is above"],
  [">=", "is at least"],
  ["<", "is below"],
  ["<=", "is at most"],
];
const TRUTH = [
  ["IS TRUE", "is true"],
  ["IS FALSE", "is false"],
];
const PRESENCE = [
  ["IS NULL", "is empty"],
  ["IS NOT NULL", "is not empty"],
];
const KEYS = ["vertex", "source", "target"];
const NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?(\.\d+)?(Z|[-+]\d\d:\d\d)?)?$/;

const quoted = (text, mark) => mark + text.replaceAll(mark, mark + mark) + mark;

export const isNumeric = (type) => /^(integer|float)$/.test(type);
export const needsValue = (test) => !test.startsWith("IS");

/** Each test is its SQL and its label. */
export function testsOf(type) {
  const own = { text: [["contains"], ...COMPARISONS], boolean: TRUTH, "list of text": [["has"]] };
  return [...(own[type] ?? (type.startsWith("list") ? [] : COMPARISONS)), ...PRESENCE];
}

/** What is wrong with a value for a column of this type, if anything. */
export function faultOfValue(type, text) {
  if (isNumeric(type)) return NUMBER.test(text.trim()) ? null : "Give a number, such as 0.5.";
  if (!/^(date|timestamp)/.test(type)) return null;
  const [, day, minute, second] = text.trim().match(MOMENT) ?? [];
  if (type === "date" && minute) return "This column has no time of day. Give a date, such as 2025-01-31.";
  if (!day) return `Give a date, such as 2025-01-31${type === "date" ? "" : " or 2025-01-31 14:30"}.`;
  // A browser reads 30 February as a day in March, so the moment must read back as it was given.
  const moment = `${day}T${minute ?? "00:00"}${second ?? ":00"}`;
  return new Date(`${moment}Z`).toJSON()?.startsWith(moment) ? null : "There is no such day or time.";
}

export function conditionSql({ column, test, value }, type) {
  const name = quoted(column, '"');
  if (test === "IS TRUE") return name;
  if (test === "IS FALSE") return `NOT ${name}`;
  if (!needsValue(test)) return `${name} ${test}`;
  if (test === "contains") return containing(name, value);
  if (test === "has") return `list_contains(${name}, ${quoted(value, "'")})`;
  if (type === "text" && KEYS.includes(column) && ["=", "<>"].includes(test))
    return naming(name, test, value);
  if (type.startsWith("timestamp")) return comparingMoments(name, test, value.trim());
  return `${name} ${test} ${isNumeric(type) ? value.trim() : quoted(type === "date" ? value.trim() : value, "'")}`;
}

/** A day, a minute or a second stands for the whole of it, so the column is cut down to the same unit. */
function comparingMoments(name, test, text) {
  const [, day, minute, second, fraction = "", zone = ""] = text.match(MOMENT) ?? [];
  if (!minute) return `CAST(${name} AS DATE) ${test} ${quoted(text, "'")}`;
  const cut = fraction ? name : `date_trunc('${second ? "second" : "minute"}', ${name})`;
  return `${cut} ${test} '${day} ${minute}${second ?? ":00"}${fraction}${zone}'`;
}

/** The page shows a percent-encoded key decoded, so either spelling names it. */
function naming(name, test, text) {
  const usual = encodeURIComponent(text.toWellFormed());
  const strict = usual.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt().toString(16).toUpperCase()}`);
  const spellings = [...new Set([text, usual, strict])].map((own) => quoted(own, "'"));
  if (spellings.length === 1) return `${name} ${test} ${spellings[0]}`;
  return `${name} ${test === "=" ? "IN" : "NOT IN"} (${spellings.join(", ")})`;
}

/** Case is ignored. The text may be percent-encoded in the column, with underscores for its spaces. */
function containing(name, text) {
  if (/^[\w.-]*$/.test(text)) return `contains(lower(${name}), ${quoted(text.toLowerCase(), "'")})`;
  const encoded = (letter) =>
    [...new TextEncoder().encode(letter)].map((byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
  const spellings = (letter) => {
    const plain = letter === " " ? "[ _]" : letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&");
    const cases = [letter.toLowerCase(), letter.toUpperCase()].filter((own) => [...own].length === 1);
    return `(${[plain, ...new Set([letter, ...cases].map(encoded))].join("|")})`;
  };
  return `regexp_matches(${name}, ${quoted(text.replace(/[^\w-]/gu, spellings), "'")}, 'i')`;
}
