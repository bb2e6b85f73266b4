"""A shuffle by ranges, for items whose distribution is not known until they have all been written.

Each mapper writes its distinct items in order, as a run of short batches, and tells the driver the first
item of each batch. The driver picks the ranges from those, and a reducer reads the batches in its own.
"""

import bisect
import itertools
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.keys import rank_among
from pregel.mapreduce.shuffle import open_buckets, slice_buckets, write_buckets
from pregel.storage import Location

BATCH_ITEMS = 1 << 15


class Run(NamedTuple):
    file: Location
    heads: list[Any]  # the first item of each batch
    sizes: list[int]  # of the batches
    nbytes: int

    @property
    def items(self) -> int:
        return sum(self.sizes)


class Span(NamedTuple):
    """The items of all the runs from `low` up to `high`. None is no bound."""

    low: Any
    high: Any
    batches: list[tuple[Location, range]]  # for each run, those that may have such items

    def parts(self) -> list[list[pa.Array]]:
        """For each run, its items in pieces."""
        return [self._pieces(file, numbers) if numbers else [] for file, numbers in self.batches]

    def numbers(self) -> NDArray[np.int64]:
        """The distinct items in order, if they are integers."""
        pieces = [piece.to_numpy() for part in self.parts() for piece in part]
        return sorted_once(np.concatenate(pieces)) if pieces else np.zeros(0, np.int64)

    def _pieces(self, file: Location, numbers: range) -> list[pa.Array]:
        with open_buckets(file) as reader:
            pieces = [reader.get_batch(number).column(0) for number in numbers]
        if self.high is not None:
            pieces[-1] = pieces[-1].slice(0, _rank(pieces[-1], self.high))
        if self.low is not None:
            pieces[0] = pieces[0].slice(_rank(pieces[0], self.low))
        return pieces


def write_run(file: Location, items: pa.Array) -> Run:
    """The items are distinct and sorted, and there is at least one."""
    # Runs that are alike would otherwise all have their heads at the same few places in the order.
    first_size = zlib.crc32(file.name.encode()) % BATCH_ITEMS + 1
    boundaries = np.array([0, *range(first_size, len(items), BATCH_ITEMS), len(items)])
    write_buckets(file, slice_buckets(pa.record_batch({"key": items}), boundaries))
    return Run(file, items.take(boundaries[:-1]).to_pylist(), np.diff(boundaries).tolist(), items.nbytes)


def spans_of(runs: Sequence[Run], size: int, splitters: Iterable[Any] = ()) -> list[Span]:
    """Consecutive ranges of about `size` items. Each of the given splitters begins one."""
    chosen, filled = set(splitters), 0
    for head, items in sorted(pair for run in runs for pair in zip(run.heads, run.sizes, strict=True)):
        if filled >= size:
            chosen.add(head)
            filled = 0
        filled += items
    return [
        Span(low, high, [(run.file, _touching(run.heads, low, high)) for run in runs])
        for low, high in itertools.pairwise([None, *sorted(chosen), None])
    ]


def sorted_once(numbers: NDArray[np.int64]) -> NDArray[np.int64]:
    """Like `numpy.unique`, and several times faster. It overwrites its argument."""
    from pregel.graph.building.pairing import (
        without_repeats,  # This loads numba, which the driver never needs.
    )

    numbers.sort()
    return without_repeats(numbers)


def _touching(heads: list[Any], low: Any, high: Any) -> range:
    first = 0 if low is None else max(bisect.bisect_right(heads, low) - 1, 0)
    return range(first, len(heads) if high is None else bisect.bisect_left(heads, high))


def _rank(items: pa.Array, item: Any) -> int:
    if pa.types.is_fixed_size_binary(items.type):
        width = items.type.byte_width
        cells = np.frombuffer(items.buffers()[1], f"S{width}", len(items), width * items.offset)
        return int(cells.searchsorted(item))
    return int(items.to_numpy().searchsorted(item)) if isinstance(item, int) else rank_among(items, item)
