"""Turns the rows that vertices gave, in the order of their slots, into columns in the order of their ids."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.threads import ThreadPool
from pregel.errors import JobFailed
from pregel.program.values import Layout, VertexId, is_named_tuple


class Column(NamedTuple):
    values: NDArray[Any]  # zero where the column is null, and Python objects if they are not numbers
    null: NDArray[np.bool_]
    holds_ids: bool = False
    inferred: pa.Array | None = None  # the column itself, if Arrow inferred its type

    def to_arrow(self) -> pa.Array:
        """Built from buffers, because `pyarrow.array` is slow with a mask, and imports pandas."""
        if self.inferred is not None:
            return self.inferred
        data = np.packbits(self.values, bitorder="little") if self.values.dtype == bool else self.values
        valid = pa.py_buffer(~np.packbits(self.null, bitorder="little")) if self.null.any() else None
        kind = pa.from_numpy_dtype(self.values.dtype)
        return pa.Array.from_buffers(kind, len(self.values), [valid, pa.py_buffer(data)])


def typed_columns(
    rows: NDArray[np.int64], layout: Layout, slot_of_id: NDArray[np.uint32], pool: ThreadPool
) -> dict[str, Column]:
    """`rows` holds words in the given layout, whose last word says whether the vertex has a row at all."""
    count, fields = len(slot_of_id), layout.columns
    columns = {
        name: Column(np.empty(count, np.int64), np.empty(count, bool), field.kind is VertexId)
        for name, field in fields.items()
    }

    def fill(ids: slice) -> None:
        block, word = rows.take(slot_of_id[ids], axis=0), 0
        for field, column in zip(fields.values(), columns.values(), strict=True):
            present = block[:, -1] != 0
            if field.optional:
                present &= block[:, word + 1] != 0
            if column.holds_ids:
                present &= block[:, word] >= 0  # A negative id stands for no vertex.
            np.multiply(block[:, word], present, out=column.values[ids])
            np.logical_not(present, out=column.null[ids])
            word += field.width

    pool.for_blocks(fill, count)
    return {
        name: column._replace(values=_as_declared(column.values, fields[name]))
        for name, column in columns.items()
    }


def inferred_columns(rows: list[Any], slot_of_id: NDArray[np.uint32]) -> dict[str, Column]:
    """The same, for an `output` method without an annotation, whose rows are Python objects."""
    kind: Any = type(next((row for row in rows if row is not None), None))
    try:
        if not is_named_tuple(kind):
            return {"value": _inferred(rows, slot_of_id, holds_ids=False)}
        return {
            name: _inferred(
                [row and row[at] for row in rows],
                slot_of_id,
                "VertexId" in str(kind.__annotations__.get(name)),
            )
            for at, name in enumerate(kind._fields)
        }
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise JobFailed(f"output must return one type for every vertex: {error}") from None


def _as_declared(words: NDArray[np.int64], field: Layout) -> NDArray[Any]:
    if field.kind is not float:
        return words != 0 if field.kind is bool else words
    floats = words.view(np.float64)
    whole = field.narrows and np.all((floats == np.trunc(floats)) & (np.abs(floats) <= 2**53))
    return floats.astype(np.int64) if whole else floats


def _inferred(items: list[Any], slot_of_id: NDArray[np.uint32], holds_ids: bool) -> Column:
    if holds_ids:
        items = [None if item is None or item < 0 else item for item in items]
    array = pa.array(items, pa.int64() if holds_ids else None).take(slot_of_id)
    numeric = pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or array.type == pa.bool_()
    filled = array.fill_null(pa.scalar(0).cast(array.type)) if numeric else array
    values = filled.to_numpy(zero_copy_only=False)
    return Column(values, array.is_null().to_numpy(zero_copy_only=False), holds_ids, array)
