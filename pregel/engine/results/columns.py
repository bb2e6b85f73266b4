"""Turns the rows that vertices gave, in the order of their slots, into columns in the order of their ids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.arrays import pack, unpacked
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.threads import ThreadPool
from pregel.errors import BadParameter, JobFailed
from pregel.program.declaration import Declaration, check_columns
from pregel.program.values import Layout, VertexId, is_named_tuple


class Column(NamedTuple):
    values: NDArray[Any]  # zero if null, Python objects if they are no numbers, and of lists all the items
    null: NDArray[np.bool_]
    holds_ids: bool = False
    inferred: pa.Array | None = None  # the column itself, if it holds lists or Arrow inferred its type

    @property
    def holds_lists(self) -> bool:
        return self.inferred is not None and pa.types.is_large_list(self.inferred.type)

    @property
    def nested(self) -> bool:
        return self.holds_lists and pa.types.is_nested(self.to_arrow().type.value_type)

    def first_items(self) -> "Column":
        """Of a column of lists. An empty list gives null."""
        lists = self.to_arrow()
        offsets = lists.offsets.to_numpy()
        starts = Column(offsets[:-1], null=np.diff(offsets) == 0)
        return from_arrow(lists.values.take(starts.to_arrow()), holds_ids=False)

    def to_arrow(self) -> pa.Array:
        """Built from buffers, because `pyarrow.array` is slow with a mask, and imports pandas."""
        if self.inferred is not None:
            return self.inferred
        data = np.packbits(self.values, bitorder="little") if self.values.dtype == bool else self.values
        valid = pa.py_buffer(~np.packbits(self.null, bitorder="little")) if self.null.any() else None
        kind = pa.from_numpy_dtype(self.values.dtype)
        return pa.Array.from_buffers(kind, len(self.values), [valid, pa.py_buffer(data)])


def vertex_columns(
    declaration: Declaration,
    parts: list[Any],
    slot_of_id: NDArray[np.uint32],
    pool: ThreadPool,
    budget: MemoryBudget,
) -> dict[str, Column]:
    """`parts` holds each worker's rows in slot order, and is emptied to free them."""
    taken, layout = parts.copy(), declaration.row
    parts.clear()
    if layout is None:
        return inferred_columns([row for part in taken for row in part], slot_of_id)
    pointing: list[VertexRows] = [unpacked(part, layout) for part in taken]
    rows = np.concatenate([part.rows for part in pointing]) if pointing[1:] else pointing[0].rows
    return typed_columns(rows, layout, slot_of_id, pool, budget)


def typed_columns(
    rows: NDArray[np.int64],
    layout: Layout,
    slot_of_id: NDArray[np.uint32],
    pool: ThreadPool,
    budget: MemoryBudget,
) -> dict[str, Column]:
    """`rows` holds words in the given layout, whose last word says whether the vertex has a row at all."""
    count, fields = len(slot_of_id), layout.columns
    columns = {
        name: Column(
            np.empty((count, 2) if field.is_array else count, np.int64),
            np.empty(count, bool),
            field.kind is VertexId,
        )
        for name, field in fields.items()
    }

    def fill(ids: slice) -> None:
        block, word = rows.take(slot_of_id[ids], axis=0), 0
        for field, column in zip(fields.values(), columns.values(), strict=True):
            present = block[:, -1] != 0
            if field.optional:
                present &= block[:, word + 1 + field.is_array] != 0
            if field.is_array:
                np.multiply(block[:, word : word + 2], present[:, None], out=column.values[ids])
            else:
                if column.holds_ids:
                    present &= block[:, word] >= 0  # A negative id stands for no vertex.
                np.multiply(block[:, word], present, out=column.values[ids])
            np.logical_not(present, out=column.null[ids])
            word += field.width

    pool.for_blocks(fill, count)
    return {
        name: _as_lists(column, fields[name], budget)
        if fields[name].is_array
        else column._replace(values=_as_declared(column.values, fields[name]))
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


def partition_table(ids: NDArray[np.int64], output: Any) -> pa.Table:
    """What a partition program's `output` returned, after its ids. A matrix becomes a column of lists."""
    arrays = {}
    for name, cells in (output if isinstance(output, Mapping) else {"value": output}).items():
        if not hasattr(cells, "__len__") or len(cells) != len(ids):
            given = f"{len(cells):,}" if hasattr(cells, "__len__") else f"one {type(cells).__name__}"
            raise BadParameter(
                f"output must give {name!r} a value for each of the {len(ids):,} ids, not {given}"
            )
        try:
            if getattr(cells, "ndim", 1) == 2:
                offsets = np.arange(len(ids) + 1) * cells.shape[1]
                cells = pa.LargeListArray.from_arrays(offsets, np.asarray(cells).ravel())
            arrays[str(name)] = pa.array(cells)
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise BadParameter(f"output must give {name!r} values of one type: {error}") from None
    return pa.table([ids, *arrays.values()], ["vertex", *arrays])


def partition_columns(tables: list[pa.Table]) -> dict[str, Column]:
    """Joins the partitions' tables. An empty one says nothing about the columns' types."""
    tables = [table for table in tables if len(table)]
    names = tables[0].column_names[1:]
    if not names or any(sorted(table.column_names[1:]) != sorted(names) for table in tables):
        raise JobFailed("output must give the same columns, and at least one, for every partition")
    check_columns(names, (), [])
    try:
        whole = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise JobFailed(f"output must give one type for every partition: {error}") from None
    whole = whole.take(whole["vertex"].to_numpy().argsort())
    return {name: from_arrow(whole[name].combine_chunks(), holds_ids=False) for name in names}


def _as_lists(column: Column, field: Layout, budget: MemoryBudget) -> Column:
    """Takes a column of addresses and lengths."""
    items = pack(column.values, Layout(field.kind, is_array=True), budget)[1].view(field.arrays[0])
    offsets = np.r_[0, column.values[:, 1].cumsum()]
    if field.nested:
        ends = np.flatnonzero(items < 0)
        inner = np.r_[0, ends - np.arange(len(ends))]
        listed, offsets = pa.LargeListArray.from_arrays(inner, items[items >= 0]), ends.searchsorted(offsets)
    else:
        listed = Column(items, items < 0 if column.holds_ids else np.zeros(0, bool)).to_arrow()
    lists = pa.LargeListArray.from_arrays(offsets, listed, mask=pa.array(column.null))
    return column._replace(values=items, inferred=lists)


def _as_declared(words: NDArray[np.int64], field: Layout) -> NDArray[Any]:
    if field.kind is not float:
        return words != 0 if field.kind is bool else words
    floats = words.view(np.float64)
    whole = field.narrows and np.all((floats == np.trunc(floats)) & (np.abs(floats) <= 2**53))
    return floats.astype(np.int64) if whole else floats


def _inferred(items: list[Any], slot_of_id: NDArray[np.uint32], holds_ids: bool) -> Column:
    if holds_ids:
        items = [None if item is None or item < 0 else item for item in items]
    return from_arrow(pa.array(items, pa.int64() if holds_ids else None).take(slot_of_id), holds_ids)


def from_arrow(array: pa.Array, holds_ids: bool) -> Column:
    null = array.is_null().to_numpy(zero_copy_only=False)
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        array = array.cast(pa.large_list(array.type.value_type))
        return Column(array.flatten().to_numpy(zero_copy_only=False), null, False, array)
    numeric = pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or array.type == pa.bool_()
    filled = array.fill_null(pa.scalar(0).cast(array.type)) if numeric else array
    return Column(filled.to_numpy(zero_copy_only=False), null, holds_ids, array)
