"""Rewrites numbers and dates from the notation of some country to the standard one, a column at a time."""

import re

import pyarrow as pa
import pyarrow.compute as pc

DECIMAL_MARKS = "point", "comma"
DATE_ORDERS = "dmy", "mdy", "ymd"

_SAMPLE = 256
_CURRENCY = r"(?:US\$|R\$|[$€£¥₹]|EUR|USD|GBP|CHF)"
_GAP = r"[ \x{a0}\x{202f}]?"
_SEPARATED = r"[1-9][0-9]{0,2}(?:[%s][0-9]{3})+"
_DECIMAL_POINT = re.compile(r"\.(?![0-9]{3}(?![0-9]))")
_NUMERIC_DAY = (
    r"[0-9]{1,2}[-./][0-9]{1,2}[-./][0-9]{4}|[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|(?:[0-9]{2}\.){2}[0-9]{2}"
)
_OTHER_DAY = (
    r"[0-9]{4}[-./][0-9]{1,2}[-./][0-9]{1,2}|[0-9]{1,2}\.?[- ][A-Za-z]{3,9}\.?[- ][0-9]{2,4}"
    r"|[A-Za-z]{3,9}\.? [0-9]{1,2}, [0-9]{4}"
)
_MONTHS = "January February March April May June July August September October November December"


def all_match(cells: pa.Array, pattern: str) -> bool:
    """Nulls pass. A few cells are tried first, since most columns fail at once."""
    return not any(
        pc.match_substring_regex(part, f"^(?:{pattern})$").false_count for part in (cells[:_SAMPLE], cells)
    )


def with_ascii_digits(cells: pa.Array) -> pa.Array:
    """Replaces the full-width digits and signs that East Asian keyboards type."""
    if not pc.string_is_ascii(cells).false_count:
        return cells
    is_wide = pc.match_substring_regex(cells, r"[\x{ff10}-\x{ff19}]")
    return pc.if_else(is_wide, pc.utf8_normalize(cells, "NFKD"), cells) if is_wide.true_count else cells


def number_pattern(mark: str) -> str:
    """Matches a number with this decimal mark, which may have groups of thousands and a currency."""
    decimal, grouping = (r"\.", ",") if mark == "point" else (",", ".")
    grouped = _SEPARATED % rf"{grouping}'’\x{{a0}}\x{{202f}}"
    # Digits in groups with plain spaces and no fraction are more often a telephone number.
    fraction = rf"(?:{grouped}|{_SEPARATED % ' '}|[0-9]*){decimal}[0-9]+"
    digits = rf"(?:{fraction}|{grouped}|[0-9]+)(?:[eE][-+]?[0-9]+)?"
    priced = rf"{_CURRENCY}{_GAP}[-−]?{digits}|(?:{digits}|{_SEPARATED % ' '}){_GAP}{_CURRENCY}"
    return rf"[-+−]?(?:{digits}|{priced})|\((?:{fraction}|{priced})\)|{fraction}-|-?(?i:inf)"


def standard_numbers(cells: pa.Array, mark: str) -> pa.Array | None:
    """The cells with a decimal point and nothing but digits around it, if all are numbers with this mark."""
    # A point that sets no thousands apart rules commas out, sooner than their pattern is compiled.
    if mark == "comma" and any(_DECIMAL_POINT.search(cell or "") for cell in cells[:4].to_pylist()):
        return None
    if not all_match(cells, number_pattern(mark)):
        return None
    if mark == "comma" and pc.match_substring_regex(cells, r"^[$£][0-9]{1,3},[0-9]{3}$").true_count:
        return None  # Nobody writes thousandths of a dollar in this way.
    grouping = "," if mark == "point" else "."
    bare = pc.replace_substring_regex(cells, rf"{_CURRENCY}|[{grouping}'’ \x{{a0}}\x{{202f}})]", "")
    bare = pc.replace_substring_regex(bare, "^(.*)-$", r"-\1")  # Ledgers put the minus last.
    return pc.replace_substring(pc.replace_substring_regex(bare, "^[(−]", "-"), ",", ".")


def currencies(cells: pa.Array) -> list[str]:
    found = pc.extract_regex(cells, f"(?P<currency>{_CURRENCY})").flatten()[0]
    return list(found.unique().drop_null().to_pylist())


def could_be_dates(cells: pa.Array) -> bool:
    return all_match(cells, rf"(?:{_NUMERIC_DAY}|{_OTHER_DAY})(?:,?[T ][0-9]{{1,2}}:.*)?")


def standard_dates(cells: pa.Array, order: str) -> pa.Array:
    """The cells as ISO 8601 has them, if they are dates in this order. The caller checks that they are."""
    numeric = r"^([0-9]{1,2})[-./]([0-9]{1,2})[-./]([0-9]{4}|[0-9]{2})\b"
    rewrites = [
        {
            "dmy": (numeric, r"\3-\2-\1"),
            "mdy": (numeric, r"\3-\1-\2"),
            "ymd": (r"^([0-9]{2})/([0-9]{2})/([0-9]{2})\b", r"\1-\2-\3"),
        }[order],
        (r"^([0-9]{4})[./]([0-9]{1,2})[./]", r"\1-\2-"),
    ]
    if pc.match_substring_regex(cells, "[A-Za-z]{3}").true_count:
        for number, month in enumerate(_MONTHS.split(), 1):
            name = rf"(?i:{month[:3]}|{month})\.?"
            rewrites.append((rf"^([0-9]+)\.?[- ]{name}[- ]([0-9]+)", rf"\2-{number}-\1"))
            rewrites.append((rf"^{name} ([0-9]+), ([0-9]+)", rf"\2-{number}-\1"))
    rewrites += [
        (r"^([0-6][0-9])-", r"20\1-"),
        (r"^([7-9][0-9])-", r"19\1-"),
        (r"^([0-9]{4})-([0-9])-", r"\1-0\2-"),
        (r"^([0-9]{4}-[0-9]{2})-([0-9])(,|T| |$)", r"\1-0\2\3"),
        (r",? ([0-9]):", r" 0\1:"),
        (", ", " "),
    ]
    if pc.match_substring_regex(cells, "(?i)[ap]m$").true_count:
        for hour in range(1, 13):
            for half, added in ("am", 0), ("pm", 12):
                clock = rf"(?i) {hour:02}(:[0-9:.]+)[ \x{{202f}}]?{half}$"
                rewrites.append((clock, rf" {hour % 12 + added:02}\1"))
    for pattern, replacement in rewrites:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells
