"""Message batches, and the three things done to them: joining, sorting by target, and splitting by worker.

A message is a row of words here, whatever its type. Its key holds the target's slot in the high bits and the
number of its row in the low ones. Sorting the keys alone therefore groups the messages by target and keeps
each target's messages in the order of their rows, which is the order in which they were sent.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.cache import kernel
from pregel.engine.memory import MemoryBudget
from pregel.engine.threads import ThreadPool

ROW_BITS = 31
ROW_MASK = (1 << ROW_BITS) - 1
SMALL_BATCH = 4096  # messages
TOO_MANY = "a worker cannot hold this superstep's messages: use more nodes, or send fewer at a time"


class Batch(NamedTuple):
    keys: NDArray[np.int64]
    rows: NDArray[np.int64]
    first_row: int = 0  # the row number that the keys use for `rows[0]`
    is_sorted: bool = False
    items: NDArray[np.int64] | None = None  # the items of the rows' arrays, if the batch owns them

    @classmethod
    def of(cls, targets: NDArray[np.integer], rows: NDArray[np.int64]) -> "Batch":
        return cls(targets.astype(np.int64) << ROW_BITS | np.arange(len(targets)), rows)

    def targets(self) -> NDArray[np.int64]:
        return self.keys >> ROW_BITS

    def payloads(self) -> NDArray[np.int64]:
        """The rows in the order of the keys."""
        return self.rows.take((self.keys & ROW_MASK) - self.first_row, axis=0)


class VertexRows(NamedTuple):
    """A row for each of some vertices, on its way to another worker or into a checkpoint."""

    slots: NDArray[np.uint32]
    rows: NDArray[np.int64]
    items: NDArray[np.int64] | None = None


def join(batches: Sequence[Batch], pool: ThreadPool, budget: MemoryBudget) -> Batch:
    """A new batch with the messages of all these, in order. There must be at least one."""
    if len(batches) == 1 and batches[0].first_row == 0 and len(batches[0].keys) < SMALL_BATCH:
        return Batch(batches[0].keys.copy(), batches[0].rows.copy())
    key_starts = [0, *itertools.accumulate(len(batch.keys) for batch in batches)]
    row_starts = [0, *itertools.accumulate(len(batch.rows) for batch in batches)]
    if row_starts[-1] > ROW_MASK:
        raise MemoryError(TOO_MANY)
    keys, rows = _empty(key_starts[-1], row_starts[-1], batches[0].rows.shape[1], budget)

    def copy(index: int) -> None:
        batch, shift = batches[index], row_starts[index] - batches[index].first_row
        np.add(batch.keys, shift, out=keys[key_starts[index] : key_starts[index + 1]])
        rows[row_starts[index] : row_starts[index + 1]] = batch.rows

    pool.map(copy, range(len(batches)), work=len(keys))
    return Batch(keys, rows)


def sort_by_target(batches: Sequence[Batch], pool: ThreadPool, budget: MemoryBudget) -> Batch:
    """One batch with the messages of all these, sorted by target and otherwise in order."""
    if len(batches) == 1 and batches[0].is_sorted:
        return batches[0]
    keys, rows, *_ = join(batches, pool, budget)
    pool.sort(keys)
    return Batch(keys, rows, is_sorted=True)


def split_by_worker(batch: Batch, worker_starts: NDArray[np.int64], budget: MemoryBudget) -> list[Batch]:
    """A new batch for each worker, with no unused rows. Worker w's slots begin at `worker_starts[w]`."""
    keys, rows = _empty(len(batch.keys), len(batch.keys), batch.rows.shape[1], budget)
    starts, ends = np.zeros((2, len(worker_starts) - 1), np.int64)
    _split(batch.keys, batch.rows, batch.first_row, worker_starts, keys, rows, starts, ends)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    return [Batch(keys[a:b], rows[a:b], a, items=batch.items) for a, b in spans]


def _empty(
    keys: int, rows: int, width: int, budget: MemoryBudget
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Small batches are frequent and short-lived, so they are not counted against the budget."""
    size = keys + rows * width
    words = np.empty(size, np.int64) if keys < SMALL_BATCH else budget.allocate(size, "messages")
    return words[:keys], words[keys:].reshape(rows, width)


@kernel
def _split(
    keys: NDArray[np.int64],
    rows: NDArray[np.int64],
    first_row: int,
    worker_starts: NDArray[np.int64],
    new_keys: NDArray[np.int64],
    new_rows: NDArray[np.int64],
    starts: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> None:
    """A counting sort by worker. `starts` and `ends` come zeroed, and get each worker's range of messages.

    The first pass counts each worker's messages in `ends`. The second writes them from that worker's start,
    moving its entry in `ends` along.
    """
    for placing in range(2):
        for message in range(len(keys)):
            target, worker, span = keys[message] >> ROW_BITS, 0, len(ends)
            while span > 1:
                half = span >> 1
                worker += half * (target >= worker_starts[worker + half])
                span -= half
            if placing:
                row, place = (keys[message] & ROW_MASK) - first_row, ends[worker]
                new_keys[place] = target << ROW_BITS | place
                for word in range(rows.shape[1]):
                    new_rows[place, word] = rows[row, word]
            ends[worker] += 1
        if not placing:
            total = 0
            for worker in range(len(ends)):
                starts[worker] = total
                total += ends[worker]
                ends[worker] = starts[worker]
