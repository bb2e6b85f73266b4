"""Gives a column of text the type that all its cells have. An empty cell is null.

Cells such as `1,200` and `01/02/2025` can be read in several notations, and a mapper sees only one block of
a column. So each block is read in a notation that fits it, and gives `Evidence` to `reconciling`.
"""

import contextlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.columns import TEXT, TIMESTAMP, ZONED_TIMESTAMP
from pregel.graph.spreadsheets import ERRORS, unescaped
from pregel.graph.string_buffers import content_of
from pregel.ingest.edgelist import notations
from pregel.ingest.edgelist.cells import as_keys, as_weights, excerpt, matches, refuse
from pregel.ingest.edgelist.notations import DATE_ORDERS, DECIMAL_MARKS, all_match

_ALWAYS_NULL = pa.array(["", *ERRORS], TEXT)
# These are null among numbers and dates. In a column of text they stay, since NA is also Namibia.
MISSING = pa.array(["NA", "N/A", "n/a", "NULL", "null", "None", "NaN", "nan", "NaT", "\\N"], TEXT)

# A leading zero, or more digits than a number can hold, shows a code. Reading it as a number would change it.
_FLOAT = (
    r"[-+]?(?:(?:0|[1-9][0-9]{0,14})|(?:0|[1-9][0-9]*)?\.[0-9]+|[1-9][0-9]*\.)(?:[eE][-+]?[0-9]+)?|-?(?i:inf)"
)
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]{1,6}0{0,3})?)?"  # A timestamp has no nanoseconds.
_PATTERNS = {
    pa.float64(): _FLOAT,
    pa.bool_(): r"(?i:true|false)",
    pa.date32(): _DAY,
    TIMESTAMP: f"{_DAY}(?:{_TIME})?",
    ZONED_TIMESTAMP: f"{_DAY}{_TIME}(?:Z|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)",
}
_IP_ADDRESS = r"[12][0-9]{2}(?:\.[0-2][0-9]{2}){3}"


class Locale(NamedTuple):
    """What is known of a file's notation before its cells are read."""

    separator: str = ","
    decimal: str | None = None
    date_order: str | None = None


class Evidence(NamedTuple):
    """What one block of a column shows."""

    column: str
    fits: tuple[str, ...] = ()  # the notations in which it can be read; empty if that makes no difference
    used: str | None = None
    ambiguous_cell: str | None = None  # a cell that has different values in those notations
    is_default: bool = False  # whether `used` is right unless another block contradicts it
    # Blocks that give one trait different values, such as two currencies, have no type in common.
    traits: frozenset[tuple[str, str]] = frozenset()
    total: float | None = None  # the sum of its cells, if they are numbers


def typed(text: pa.Array) -> pa.Array:
    """Infers the type of a column that is complete. If its notation is ambiguous, it stays text."""
    cells, evidence = read_cells("", text, Locale())
    return as_text(text) if evidence.ambiguous_cell and not evidence.is_default else cells


def as_text(text: pa.Array) -> pa.Array:
    return unescaped(pc.if_else(pc.is_in(text, _ALWAYS_NULL), None, text))


def read_cells(
    name: str, text: pa.Array, locale: Locale, settled: str | None = None
) -> tuple[pa.Array, Evidence]:
    """Returns text if no other type fits, and Arrow's null type if no cell has a value."""
    cells, traits = text, set[tuple[str, str]]()
    if _may_have_nulls(text):
        is_missing = pc.is_in(text, MISSING)
        cells = pc.if_else(pc.or_(is_missing, pc.is_in(text, _ALWAYS_NULL)), None, text)
        traits = {("words", "null")} if is_missing.true_count else set()
    if not len(present := cells.drop_null()):
        return pa.nulls(len(text)), Evidence(name, traits=frozenset(traits))

    present = notations.with_ascii_digits(present)
    standard = _standard(present)
    if standard is not None and standard.type != pa.float64():
        values, evidence = standard, Evidence(name)
    elif standard is None and notations.could_be_dates(present):
        values, evidence = _read_dates(name, present, locale, settled)
    elif standard is None and all_match(present, _IP_ADDRESS):
        values = None
    else:
        values, evidence = _read_numbers(name, present, standard, _standard, locale, settled)
    if values is None:
        return as_text(text), Evidence(name, traits=frozenset({("words", "text")}))

    if cells.null_count:
        is_present = np.asarray(cells.is_valid())
        values = values.take(pa.array(np.cumsum(is_present) - 1, mask=~is_present))
    traits |= evidence.traits | _traits(values)
    is_number = values.type in (pa.int64(), pa.float64())
    total = pc.sum(values.cast(pa.float64(), safe=False)).as_py() if is_number else None
    return values, evidence._replace(traits=frozenset(traits), total=total)


def read_weights(
    text: pa.Array, locale: Locale, settled: str | None = None
) -> tuple[NDArray[np.float64], Evidence]:
    if (standard := _floats(text)) is None:
        standard = _floats(text := notations.with_ascii_digits(text))
    values, evidence = _read_numbers("weight", text, standard, _floats, locale, settled)
    if values is None:
        fitting = [matches(text, f"^(?:{notations.number_pattern(mark)})$") for mark in DECIMAL_MARKS]
        as_weights(pc.if_else(fitting[0] | fitting[1], "1", text))  # This names a cell that is no number.
        likeliest = max(fitting, key=np.count_nonzero)
        refuse(
            ~(fitting[DECIMAL_MARKS.index(locale.decimal)] if locale.decimal else likeliest),
            lambda row: f"the weight {excerpt(text[row].as_py())} has another decimal mark: use one for all",
        )
        refuse(np.ones(len(text), bool), "the weights are not all numbers with one decimal mark")
    weights: NDArray[np.float64] = np.asarray(values)
    if not np.isfinite(weights).all():
        as_weights(pc.if_else(np.isfinite(weights), "1", text))
    return weights, evidence._replace(total=float(weights.sum()))


def _may_have_nulls(text: pa.Array) -> bool:
    """A quick test for empty cells and letters. Every word for a null has a letter."""
    data, offsets = content_of(text)
    return bool(not len(data) or data.max() >= ord("A") or not np.diff(offsets).all())


def _read_numbers(
    name: str,
    cells: pa.Array,
    standard: pa.Array | None,
    parse: Callable[[pa.Array], pa.Array | None],
    locale: Locale,
    settled: str | None,
) -> tuple[pa.Array | None, Evidence]:
    """`standard` has the values, if the cells are plain numbers already."""
    if standard is not None and not (content_of(cells)[0] == ord(".")).any():
        return standard, Evidence(name)
    readings = {} if standard is None else {"point": standard}
    for mark in [locale.decimal] if locale.decimal else DECIMAL_MARKS:
        rewritten = None if mark in readings else notations.standard_numbers(cells, mark)
        if rewritten is not None and (values := parse(rewritten)) is not None:
            readings[mark] = values
    # A plain 1.234 is ambiguous only in a file with semicolons, which go with decimal commas.
    is_default = standard is not None and locale.separator != ";"
    values, evidence = _chosen(name, cells, readings, settled or locale.decimal, is_default)
    units = notations.currencies(cells) if standard is None and readings else []
    return values, evidence._replace(traits=frozenset(("currency", unit) for unit in units))


def _read_dates(
    name: str, cells: pa.Array, locale: Locale, settled: str | None
) -> tuple[pa.Array | None, Evidence]:
    orders = [locale.date_order] if locale.date_order else DATE_ORDERS
    parsed = {order: _standard(notations.standard_dates(cells, order)) for order in orders}
    readings = {order: values for order, values in parsed.items() if values is not None}
    # Those who write dates with points put the day first.
    return _chosen(name, cells, readings, settled, all_match(cells, r"[0-9]+\.[0-9]+\.[0-9]{4}.*"))


def _chosen(
    name: str, cells: pa.Array, readings: Mapping[str, pa.Array], preferred: str | None, is_default: bool
) -> tuple[pa.Array | None, Evidence]:
    if not readings:
        return None, Evidence(name)
    used = preferred if preferred and preferred in readings else next(iter(readings))
    values, ambiguous_cell = readings[used], None
    for other in (reading for notation, reading in readings.items() if notation != used):
        if len(rows := np.flatnonzero(np.asarray(values) != np.asarray(other))):
            ambiguous_cell = cells[rows[0]].as_py()
    return values, Evidence(name, tuple(readings), used, ambiguous_cell, is_default)


def _traits(values: pa.Array) -> set[tuple[str, str]]:
    if values.type == pa.int64():
        extremes = pc.min_max(values).as_py().values()
        return {("digits", "too many for a float")} if max(map(abs, extremes)) >= 10**15 else set()
    if values.type == pa.float64():
        return {("digits", "those of a float")}
    return {("zone", str(values.type == ZONED_TIMESTAMP))} if pa.types.is_temporal(values.type) else set()


def _standard(cells: pa.Array) -> pa.Array | None:
    """The values of cells that need no rewriting, if one type holds them all exactly."""
    if (integers := as_keys(cells)[0]).type == pa.int64():
        return integers
    if (values := _plain_decimals(cells)) is not None:
        return values
    for kind, pattern in _PATTERNS.items():
        # Arrow takes nothing but a day for a date, so a few cells tell whether the cast is worth trying.
        if all_match(cells[:64] if kind == pa.date32() else cells, pattern):
            with contextlib.suppress(pa.ArrowInvalid):  # An integer may be too large, or a day not exist.
                if pa.types.is_timestamp(kind):
                    cells = pc.replace_substring_regex(cells, r"(\.[0-9]{6})0+", r"\1")
                return None if kind == pa.float64() and _has_too_many_digits(cells) else cells.cast(kind)
    return None


def _plain_decimals(cells: pa.Array) -> pa.Array | None:
    """The commonest floats are short, such as `-12.5`. Their bytes show that sooner than the pattern does."""
    data, offsets = content_of(cells)
    if not len(data) or data.min() < ord("-") or data.max() > ord("9") or np.diff(offsets).max() > 15:
        return None
    if (values := _floats(cells)) is None:
        return None
    # A leading zero must stand alone, or before a point and a fraction.
    digits = offsets[:-1] + (data[offsets[:-1]] == ord("-"))
    zeros = np.flatnonzero((data[digits] == ord("0")) & (offsets[1:] - digits > 1))
    is_right = (data[digits[zeros] + 1] == ord(".")) & (offsets[zeros + 1] - digits[zeros] > 2)
    return values if is_right.all() else None


def _has_too_many_digits(cells: pa.Array) -> bool:
    """Programs print floats with up to 17 digits, or any number before an exponent. Those are no loss."""
    long = cells.filter(pc.greater(pc.binary_length(cells), 16))
    long = long.filter(matches(long, r"^[-+]?(?:[0-9]{10}|[0.]*[1-9][0-9.]{18})[0-9.]*$"))
    printed = long.cast(pa.float64()).cast(long.type)
    written, kept = (
        pc.utf8_trim(pc.replace_substring_regex(text, r"e.*|[-+.]", ""), "0") for text in (long, printed)
    )
    return not written.equals(kept)


def _floats(cells: pa.Array) -> pa.Array | None:
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:64].cast(pa.float64())  # A cast that fails is slow, so a few rows are tried first.
        return cells.cast(pa.float64())
    return None
