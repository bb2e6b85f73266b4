"""Sorts a result's rows on all of a worker's threads, and a large one on all the workers.

numpy sorts plain integers several times faster than it, or Arrow, sorts indexes by a column. So each column
becomes unsigned integers that rise in the wanted order, and each pass sorts words that hold some of those
bits above the row's present position. The position makes a pass stable, so passes from the least significant
bits to the most give the whole order, as in a radix sort. A float takes two passes.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.engine.results.columns import Column, from_arrow
from pregel.engine.threads import ThreadPool

_SIGN, _LAST = np.uint64(1 << 63), (1 << 64) - 1

Key = tuple[NDArray[np.uint64], int]  # a code for each row, and a bound on the codes

_SAMPLES = 256  # for each range
_BLOCK_ROWS = 1 << 20


def sorted_ids(
    columns: Mapping[str, Column], order_by: Sequence[str], count: int, pool: ThreadPool
) -> NDArray[np.uint32]:
    """The ids in the order of their rows. NaN and then null come last, and ties go by id, and so by key."""
    return _sort(_keys(columns, order_by, count, pool), count, pool)


def splitters(
    cells: Mapping[str, pa.Array], order_by: Sequence[str], count: int, ranges: int, pool: ThreadPool
) -> list[int]:
    """The vertices whose rows divide the sorted result into about equal ranges, judging by a sample."""
    sample = np.arange(0, count, count // (_SAMPLES * ranges) + 1)
    sample = sample[_sort(_keys_of_rows(cells, order_by, sample, pool), len(sample), pool)]
    return list(sample[np.arange(1, ranges) * len(sample) // ranges].tolist())


def sort_range(
    cells: Mapping[str, pa.Array],
    order_by: Sequence[str],
    count: int,
    ends: tuple[int | None, int | None],
    pool: ThreadPool,
) -> NDArray[np.uint32]:
    """Sorts the rows from that of one vertex up to that of another. An end that is None is open.

    The columns are mapped files, and only the rows of the range are ever in memory.
    """
    (first, last), found = ends, []
    for start in range(0, count, _BLOCK_ROWS):
        ids = np.r_[np.arange(start, min(start + _BLOCK_ROWS, count)), first or 0, last or 0]
        codes = [ids, *(key for key, _ in _keys_of_rows(cells, order_by, ids, pool))]
        inside = np.ones(len(ids), bool) if last is None else _sorts_before(codes, -1)
        if first is not None:
            inside &= ~_sorts_before(codes, -2)
        found.append(ids[:-2][inside[:-2]].astype(np.uint32))
    chosen = np.concatenate(found)
    return chosen.take(_sort(_keys_of_rows(cells, order_by, chosen, pool), len(chosen), pool))


def _sorts_before(codes: Sequence[NDArray[Any]], row: int) -> NDArray[np.bool_]:
    """Which rows come before this one. The least significant codes are given first."""
    before = np.zeros(len(codes[0]), bool)
    for code in codes:
        before = (code < code[row]) | (before & (code == code[row]))
    return before


def _keys_of_rows(
    cells: Mapping[str, pa.Array], order_by: Sequence[str], ids: NDArray[Any], pool: ThreadPool
) -> Iterator[Key]:
    columns = {name: from_arrow(array.take(ids), holds_ids=False) for name, array in cells.items()}
    return _keys(columns | {"vertex": Column(ids, np.zeros(len(ids), bool))}, order_by, len(ids), pool)


def _keys(
    columns: Mapping[str, Column], order_by: Sequence[str], count: int, pool: ThreadPool
) -> Iterator[Key]:
    """The least significant comes first. Without a column `vertex`, that name means the rows' positions."""
    for name in reversed(order_by):
        column = columns.get(name.removeprefix("-")) or Column(np.arange(count), np.zeros(count, bool))
        yield from _codes(column.first_items() if column.holds_lists else column, name.startswith("-"), pool)


def _sort(keys: Iterable[Key], count: int, pool: ThreadPool) -> NDArray[np.uint32]:
    order, position_bits = np.arange(count, dtype=np.uint32), count.bit_length()
    for codes, greatest in keys:
        if greatest < 1 << 16:  # numpy sorts these by counting, which beats any sort on threads.
            narrow = codes.astype(np.min_scalar_type(greatest))
            order = order.take(narrow.take(order).argsort(kind="stable"))
            continue
        for shift in range(0, greatest.bit_length(), 64 - position_bits):
            order = _stable_pass(order, codes, shift, position_bits, pool)
    return order


def _codes(column: Column, falling: bool, pool: ThreadPool) -> Iterator[Key]:
    """Arrays to sort by, the least significant first, each with a bound on its items."""
    values, null = column.values, column.null
    if null.all():
        return
    if values.dtype.kind not in "biuf":
        values = np.asarray(pc.rank(column.to_arrow(), tiebreaker="dense"))
    codes = np.empty(len(values), np.uint64)

    def encode(ids: slice) -> tuple[int, int]:
        if values.dtype.kind == "f":
            # A float's bits sort as it does once the sign is flipped, and all else too if it is negative.
            # Adding zero turns -0.0 into 0.0, which it equals.
            floats = values[ids].astype(np.float64) + 0.0
            block = floats.view(np.uint64) ^ ((floats.view(np.int64) >> 63).view(np.uint64) | _SIGN)
        else:
            block = values[ids].astype(np.int64).view(np.uint64) ^ _SIGN
        codes[ids] = ~block if falling else block
        if values.dtype.kind == "f":
            codes[ids][np.isnan(floats)] = _LAST - 1
        return int(codes[ids].min()), int(codes[ids].max())

    def subtract_least(ids: slice) -> None:
        codes[ids] -= np.uint64(least)
        if any_null:
            codes[ids] = np.where(null[ids], np.uint64(min(span + 1, _LAST)), codes[ids])

    bounds, any_null = pool.for_blocks(encode, len(codes)), bool(null.any())
    least = min((low for low, _ in bounds), default=0)
    span = max((high for _, high in bounds), default=0) - least
    pool.for_blocks(subtract_least, len(codes))
    yield codes, min(span + any_null, _LAST)
    if any_null and span == _LAST:  # The values use every code, and leave none for null.
        yield null.astype(np.uint64), 1


def _stable_pass(
    order: NDArray[np.uint32], codes: NDArray[np.uint64], shift: int, position_bits: int, pool: ThreadPool
) -> NDArray[np.uint32]:
    """Sorts the ids by as many bits of their codes, from `shift` up, as fit in a word beside a position."""
    words, new_order = np.empty(len(order), np.uint64), np.empty_like(order)

    def pack(positions: slice) -> None:
        bits = codes.take(order[positions]) >> np.uint64(shift) << np.uint64(position_bits)
        np.add(bits, np.arange(positions.start, positions.stop, dtype=np.uint64), out=words[positions])

    def unpack(positions: slice) -> None:
        new_order[positions] = order.take(words[positions].view(np.int64) & (1 << position_bits) - 1)

    pool.for_blocks(pack, len(order))
    pool.sort(words)
    pool.for_blocks(unpack, len(order))
    return new_order
