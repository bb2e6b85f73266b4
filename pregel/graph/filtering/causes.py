"""Says what DuckDB found wrong with a filter, in words for someone who has never heard of DuckDB."""

import re
from collections.abc import Iterable, Sequence

# What each of DuckDB's types holds, by a pattern for its name.
_NOUNS = {
    r".*\[\]": "a list",
    r"VARCHAR|STRING.*": "text",
    r"BOOL.*": "true or false",
    r"U?(TINY|SMALL|BIG|HUGE)?INT.*(?<!ERVAL)": "a whole number",
    r"DOUBLE|FLOAT|DECIMAL.*": "a number",
    r"DATE": "a date",
    r"TIMESTAMP.*": "a date with a time",
    r"TIME.*": "a time",
    r"INTERVAL": "an interval",
}
_DATE_ADVICE = "write a date in single quotes, as in '2025-01-31'"
_TYPE = r"[A-Z][A-Z_0-9]*(?:\([\d, ]+\))?(?: WITH TIME ZONE)?(?:\[\])?"


def noun_for(kind: object) -> str:
    fitting = (noun for pattern, noun in _NOUNS.items() if re.fullmatch(pattern, str(kind)))
    return next(fitting, "another kind of value")


def syntax_cause(message: str, text: str) -> str:
    """`message` is the parser's."""
    if not text.strip():
        return "it is empty: write a condition, such as amount > 10"
    if "unterminated" in message:
        return "a quote is not closed"
    if sign := re.search("[≥≤≠]", text):
        return f"write {dict(zip('≥≤≠', ('>=', '<=', '<>'), strict=True))[sign[0]]} for {sign[0]}"
    if text.count("(") > text.count(")"):
        return "a bracket is not closed"
    if near := re.search(r'at or near "(.*)"', message, re.DOTALL):
        return f"something is missing or out of place near {near[1]!r:.80}"
    return "it ends too soon" if "end of input" in message else _as_clause(message)


def advice_on_quotes(text: str, columns: Iterable[str]) -> str:
    """A sentence to add to an error, if the filter has a name such as `Value Date` without its quotes."""
    outside = re.sub(r"'[^']*'|\"[^\"]*\"", "''", text)
    for name in sorted(columns, key=len, reverse=True):
        if not re.fullmatch(r"[\w.]*", name) and (
            found := re.search(rf"(?i)(?<!\w)(\w+\.)?{re.escape(name)}(?!\w)", outside)
        ):
            quoted = name.replace('"', '""')
            return f'. Put the name of the column in double quotes: {found[1] or ""}"{quoted}"'
    return ""


def cause_of(error: Exception, columns: Sequence[tuple[str, object]]) -> str:
    """`columns` are the names and the cells of what the rewritten filter calls `c0`, `c1` and so on."""
    names = [name for name, _ in columns]
    message = str(error).partition("\n")[0][:300]  # The other lines quote the rewritten filter.
    if found := re.search(rf"Cannot compare values of type ({_TYPE}) and type ({_TYPE})", message):
        first, second = map(noun_for, found.groups())
        advice = f": {_DATE_ADVICE}" if "date" in first + second else ""
        return f"{first} cannot be compared with {second}{advice}"
    if found := re.search(r"No function matches the given name and argument types '(.+?)\((.*)\)'", message):
        nouns = list(map(noun_for, re.findall(_TYPE, found[2])))
        if found[1] == "regexp_full_match" and nouns[0] != "text":  # LIKE is rewritten to this.
            return f"only text can be matched with a pattern, and this is {nouns[0]}"
        return f"{found[1]} cannot take {' and '.join(nouns) or 'nothing'}"
    if found := re.search(r'invalid (?:date|timestamp) field format: "(.*?)"', message):
        return f"{found[1]!r} is not a date{_in_column(message, names)}: {_DATE_ADVICE}"
    if found := re.search(rf"Could not convert string ['\"](.*)['\"] to ({_TYPE})", message):
        return f"{found[1]!r} is not {noun_for(found[2])}{_in_column(message, names)}"
    if re.search("Overflow|out of range for the destination|Could not cast value", message):
        return "a number is too large for its type: cast it, as in amount::DOUBLE"
    if re.search(r"Invalid Input Error: (missing|invalid|unexpected|no argument|bad rep|trailing)", message):
        return f"a regular expression is malformed: {_as_clause(message)}"
    return re.sub(r"column c(\d+)", lambda own: f"column {names[int(own[1])]!r}", _as_clause(message))


def _in_column(message: str, names: Sequence[str]) -> str:
    found = re.search(r"from source column c(\d+)", message)
    return f", in the column {names[int(found[1])]!r}" if found else ""


def _as_clause(message: str) -> str:
    """The message without its class, its advice and its capital."""
    clause = re.sub(r"^[\w ]+ Error: |, you can consider.*", "", message).rstrip(".!")
    return clause[:1].lower() + clause[1:] if clause[1:2].islower() else clause
