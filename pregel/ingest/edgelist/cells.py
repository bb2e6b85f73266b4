"""Turns columns into keys and weights, or finds the row that is wrong."""

import contextlib
from collections.abc import Callable, Iterator
from typing import SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.decimals import as_floats
from pregel.graph.spreadsheets import WHOLE_FLOAT
from pregel.graph.string_buffers import content_of
from pregel.ingest.edgelist.notations import all_match
from pregel.storage import Location

NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class BadRow(Exception):
    """What is wrong with a row. `row` counts from 0 in its block, and each caller adds the rows before."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row, self.cause = row, cause


@contextlib.contextmanager
def locating_bad_rows(source: str | Location, unit: str = "line", before: int = 0) -> Iterator[None]:
    """Turns a `BadRow` into an error for the user. `before` counts the file's rows above the block."""
    try:
        yield
    except BadRow as error:
        raise BadInput(f"{source}, {unit} {before + error.row + 1}: {error.cause}") from None


@contextlib.contextmanager
def renumbering_bad_rows(new_number: Callable[[int], SupportsInt]) -> Iterator[None]:
    try:
        yield
    except BadRow as error:
        raise type(error)(int(new_number(error.row)), error.cause) from None


@contextlib.contextmanager
def prefixing_errors(source: str | Location) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{source}: {error}") from None


def refuse(wrong: pa.Array | NDArray[np.bool_], cause: str | Callable[[int], str]) -> None:
    """Raises for the first row that is wrong."""
    if (row := pc.index(pa.array(wrong), True).as_py()) >= 0:
        raise BadRow(row, cause if isinstance(cause, str) else cause(row))


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:60]}...")


def matches(text: pa.Array, pattern: str) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = pc.match_substring_regex(text, pattern).to_numpy(zero_copy_only=False)
    return found


def as_keys(*columns: pa.Array) -> list[pa.Array]:
    """Casts all the columns to int64 if that changes no key (as it would `007`), and otherwise to text."""
    # A cast that fails is slow, so a few rows are tried first.
    if all(_as_integers(column[:64]) is not None for column in columns):
        integers = [_as_integers(column) for column in columns]
        if all(column is not None for column in integers):
            return integers
    return [column.cast(pa.large_string()) for column in columns]


def _as_integers(column: pa.Array) -> pa.Array | None:
    """The column as int64, if casting that back would give the same cells."""
    try:
        integers = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    if column.type != pa.large_string() or column.null_count or not len(column):
        return integers if integers.cast(column.type).equals(column) else None
    # Arrow also reads `007`, `-0` and `0x7`. Past any minus, such a cell starts with no digit from 1 to 9.
    data, offsets = content_of(column)
    first = data[offsets[:-1]]
    suspects = np.flatnonzero(first < ord("1"))
    starts = offsets[suspects][offsets[suspects + 1] - offsets[suspects] > 1]  # A lone zero is right.
    return integers if ((data[starts] == ord("-")) & (data[starts + 1] > ord("0"))).all() else None


def whole_floats(keys: pa.Array) -> pa.Array | None:
    """The integers that keys stand for, if all of them are like `2.0`."""
    if len(keys) and all_match(keys[:1], WHOLE_FLOAT) and all_match(keys, WHOLE_FLOAT):
        with contextlib.suppress(pa.ArrowInvalid):
            return keys.cast(pa.float64()).cast(pa.int64())
    return None


def as_weights(column: pa.Array) -> NDArray[np.float64]:
    """Converts numbers, or text with a decimal point, to finite floats."""
    refuse(column.is_null(), "the weight is missing")

    def cause(row: int) -> str:
        text = str(column[row].as_py())
        return f"the weight {excerpt(text)} is not a finite number" if text else "the weight is missing"

    try:
        weights: NDArray[np.float64] = as_floats(column).to_numpy()
    except pa.ArrowInvalid:
        refuse(~matches(column, f"^{NUMBER}$"), cause)
        raise
    refuse(~np.isfinite(weights), cause)
    return weights
