"""Turns the rows that vertices gave, in the order of their slots, into columns in the order of their ids."""

import itertools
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
    values: NDArray[Any]  # zero where null; Python objects if not numbers; for lists, all their items
    null: NDArray[np.bool_]
    holds_ids: bool = False
    inferred: pa.Array | None = None  # the column itself, if it holds lists or Arrow inferred its type

    @property
    def holds_lists(self) -> bool:
        return self.inferred is not None and pa.types.is_large_list(self.inferred.type)

    @property
    def nested(self) -> bool:
        return self.holds_lists and pa.types.is_nested(self.to_arrow().type.value_type)

    def widened(self) -> "Column":
        """The same column, with int64 in place of the narrower integers that `typed_columns` may give."""
        is_integer = self.inferred is None and self.values.dtype.kind == "i"
        return self._replace(values=self.values.astype(np.int64, copy=False)) if is_integer else self

    def first_items(self) -> "Column":
        """The first item of each list. An empty list gives null."""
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
    rows: NDArray[np.signedinteger[Any]],
    layout: Layout,
    slot_of_id: NDArray[np.uint32],
    pool: ThreadPool,
    budget: MemoryBudget,
) -> dict[str, Column]:
    """`rows` holds words in the given layout, whose last word says whether the vertex has a row at all.

    Integers get as few bytes as they need. A column's nulls take no memory until it has some.
    """
    count, fields = len(slot_of_id), layout.columns
    words = itertools.accumulate((field.width for field in fields.values()), initial=0)
    first_words = dict(zip(fields, words, strict=False))
    columns = {
        name: Column(
            np.empty(
                (count, 2) if field.is_array else count, _cell_type(field, rows[:, first_words[name]], pool)
            ),
            np.zeros(count, bool),
            field.kind is VertexId,
        )
        for name, field in fields.items()
    }

    def fill(ids: slice) -> None:
        block = rows.take(slot_of_id[ids], axis=0)
        has_row = block[:, -1] != 0
        for name, field in fields.items():
            column, word, present = columns[name], first_words[name], has_row
            if field.optional:
                present = present & (block[:, word + 1 + field.is_array] != 0)
            column.values[ids] = block[:, word : word + 2] if field.is_array else block[:, word]
            if column.holds_ids and not field.is_array:
                present = present & (column.values[ids] >= 0)  # A negative id stands for no vertex.
            if not present.all():
                column.null[ids] = ~present
                column.values[ids][~present] = 0

    pool.for_blocks(fill, count)
    return {
        name: _as_lists(column, fields[name], budget)
        if fields[name].is_array
        else column._replace(values=_as_declared(column.values, fields[name]))
        for name, column in columns.items()
    }


def _cell_type(field: Layout, words: NDArray[Any], pool: ThreadPool) -> np.dtype[Any]:
    if field.is_array or field.kind is float:
        return np.dtype(np.int64)
    types = pool.for_blocks(lambda block: narrowest_type(words[block]), len(words))
    return max(types, default=np.dtype(np.int8))


def narrowest_type(integers: NDArray[Any]) -> np.dtype[Any]:
    """The smallest signed type that holds them all."""
    return np.min_scalar_type(min(int(integers.min(initial=-1)), -int(integers.max(initial=0)) - 1))


def inferred_columns(rows: list[Any], slot_of_id: NDArray[np.uint32]) -> dict[str, Column]:
    """Like `typed_columns`, for an `output` method without an annotation, whose rows are Python objects."""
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
        joined = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise JobFailed(f"output must give one type for every partition: {error}") from None
    joined = joined.take(joined["vertex"].to_numpy().argsort())
    return {name: from_arrow(joined[name].combine_chunks(), holds_ids=False) for name in names}


def _as_lists(column: Column, field: Layout, budget: MemoryBudget) -> Column:
    """Turns a column of arrays' addresses and lengths into an Arrow column of lists."""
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
    return floats.astype(np.int64) if field.narrows and are_integers(floats) else floats


def are_integers(floats: NDArray[np.float64]) -> bool:
    return bool(np.all((floats == np.trunc(floats)) & (np.abs(floats) <= 2**53)))


def _inferred(items: list[Any], slot_of_id: NDArray[np.uint32], holds_ids: bool) -> Column:
    if holds_ids:
        items = [None if item is None or item < 0 else item for item in items]
    return from_arrow(pa.array(items, pa.int64() if holds_ids else None).take(slot_of_id), holds_ids)


def from_arrow(array: pa.Array, holds_ids: bool) -> Column:
    """Words are not copied if they are zero where null, so that a mapped column takes no memory."""
    null = array.is_null().to_numpy(zero_copy_only=False)
    if array.type in (pa.int64(), pa.float64()):
        words = np.frombuffer(array.buffers()[1] or b"", np.int64, len(array), 8 * array.offset)
        words = np.where(null, 0, words) if words.any(where=null) else words
        return Column(words.view(np.float64) if array.type == pa.float64() else words, null, holds_ids)
    if pa.types.is_list(array.type) or pa.types.is_large_list(array.type):
        array = array.cast(pa.large_list(array.type.value_type))
        items = array.flatten()
        if holds_ids:
            items = (items.flatten() if pa.types.is_nested(items.type) else items).fill_null(-1)
        return Column(items.to_numpy(zero_copy_only=False), null, holds_ids, array)
    numeric = pa.types.is_integer(array.type) or pa.types.is_floating(array.type) or array.type == pa.bool_()
    filled = array.fill_null(pa.scalar(0).cast(array.type)) if numeric else array
    return Column(filled.to_numpy(zero_copy_only=False), null, holds_ids, array)
