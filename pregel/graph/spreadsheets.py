"""What spreadsheets do to the cells of a CSV file, and the leading `'` that prevents it."""

import pyarrow as pa
import pyarrow.compute as pc

ERRORS = ("#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!", "#ERROR!")

# pandas writes integers as `2.0` once their column has had a null, and numpy as `2.0e+00`.
WHOLE_FLOAT = r"-?(?:(?:0|[1-9][0-9]{0,14})\.0+|[0-9]\.[0-9]+e\+(?:0[0-9]|1[0-4]))"

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_ESCAPED = rf"^'+(?:{_FORMULA}|{WHOLE_FLOAT}$)"


def is_formula(text: pa.Array) -> pa.BooleanArray:
    negative_number = pc.match_substring_regex(text, r"^-\d+(\.\d+)?$")
    return pc.and_not(pc.match_substring_regex(text, f"^(?:{_FORMULA})"), negative_number)


def escaped(text: pa.Array, are_keys: bool = False) -> pa.Array:
    """Marks formulas, text that looks marked already, and keys that would all be read back as integers."""
    needs_mark = pc.or_(is_formula(text), pc.match_substring_regex(text, _ESCAPED))
    if are_keys and not (floats := pc.match_substring_regex(text, f"^{WHOLE_FLOAT}$")).false_count:
        needs_mark = floats
    return pc.if_else(needs_mark, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescaped(text: pa.Array) -> pa.Array:
    """Undoes `escaped`. Any other leading apostrophe, as in `'t Hooft`, is part of the text."""
    if not pc.starts_with(text, "'").true_count:
        return text
    return pc.if_else(pc.match_substring_regex(text, _ESCAPED), pc.utf8_replace_slice(text, 0, 1, ""), text)
