"""Recognises the row of totals that people put below a table."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from pregel.ingest.edgelist.notations import DECIMAL_MARKS, standard_numbers

_LABEL = re.compile(
    r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|suma|somme|summa|gesamt(summe|ergebnis)?"
    r"|итого|合计|合計)( general| général)?\s?:?"
)


class LastRow(NamedTuple):
    keys: tuple[str, ...]
    cells: tuple[tuple[str, str], ...]  # the others, each after its column's name


def has_no_keys(keys: Sequence[str]) -> bool:
    """Whether each is empty, or one and the same word such as `Total`."""
    return len(set(keys) - {""}) < 2 and all(not key or _LABEL.fullmatch(key) for key in keys)


def is_row_of_totals(row: LastRow, sums: Mapping[str, float]) -> bool:
    """Whether the row has no real key, and a cell that equals its column's entry in `sums`.

    Where no numbers are read, a word such as `Total` beside an empty key is enough.
    """
    if not has_no_keys(row.keys):
        return False
    if not sums:
        return any(row.keys) and not all(row.keys)
    return any(_is_about(cell, sums[name]) for name, cell in row.cells if name in sums)


def _is_about(cell: str, total: float) -> bool:
    """A spreadsheet adds the exact values and saves the rounded ones, so a fraction may be a little off."""
    for mark in DECIMAL_MARKS:
        if (standard := standard_numbers(pa.array([cell]), mark)) is not None:
            number = standard[0].as_py()
            decimals = len(number.partition(".")[2])
            if math.isclose(float(number), total, abs_tol=2 * 10.0**-decimals if decimals else 0):
                return True
    return False
