"""Turns columns into keys and weights, or finds the row that is at fault."""

import contextlib
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class Fault(Exception):
    """What is wrong with a row. Rows count from 0, and whoever knows what came before them adds that."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause


def refuse(wrong: pa.Array | NDArray[np.bool_], cause: str | Callable[[int], str]) -> None:
    """Raises for the first row that is wrong."""
    if (row := pc.index(pa.array(wrong), True).as_py()) >= 0:
        raise Fault(row, cause if isinstance(cause, str) else cause(row))


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
    return found


def as_keys(*columns: pa.Array) -> list[pa.Array]:
    """Columns of int64 or text, all as int64 if no key changes by it, and else all as text."""
    with contextlib.suppress(pa.ArrowInvalid):
        # A cast that fails is slow, so a few rows go first.
        if all(_as_integers(column[:64]) is not None for column in columns):
            integers = [_as_integers(column) for column in columns]
            if all(column is not None for column in integers):
                return integers
    return [column.cast(pa.large_string()) for column in columns]


def _as_integers(column: pa.Array) -> pa.Array | None:
    integers = column.cast(pa.int64())
    return integers if integers.cast(column.type).equals(column) else None


def as_weights(column: pa.Array) -> NDArray[np.float64]:
    """From numbers, or from text with a decimal point."""
    refuse(column.is_null(), "the weight is missing")

    def cause(row: int) -> str:
        text = str(column[row].as_py())
        return f"the weight {shown(text)} is not a finite number" if text else "the weight is missing"

    try:
        weights: NDArray[np.float64] = column.cast(pa.float64(), safe=False).to_numpy()
    except pa.ArrowInvalid:
        refuse(~matches(column, f"^{NUMBER}$"), cause)
        raise
    refuse(~np.isfinite(weights), cause)
    return weights
