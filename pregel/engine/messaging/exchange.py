"""What crosses a barrier: each worker sends the others their messages directly, and keeps its own."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pregel.engine.arrays import packed, unpacked
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import Batch, join, split_by_worker
from pregel.engine.messaging.broadcasts import BroadcastBuffer
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.partitions import Partitions
from pregel.program.values import Layout

# These channels carry batches. Checkpoints store their names.
MESSAGES, REMOVALS, ADDITIONS, GATHERED = "messages", "removals", "additions", "gathered"

# These carry `VertexRows`, as does the channel of each property, `Sums` and `Sets`.
BROADCASTS = ("broadcasts.out", "broadcasts.in")
VALUES = "values"

Transfer = collections.defaultdict[str, list[Any]]
"""Everything that one worker sends to another at a barrier, by channel."""


def values_channel(name: str) -> str:
    """The channel of an algorithm's property."""
    return f"{VALUES}.{name}"


def sums_channel(name: str) -> str:
    return f"sums.{name}"


class Exchange:
    """One worker's outgoing and incoming transfers."""

    def __init__(self, partitions: Partitions, worker: int, pool: ThreadPool, budget: MemoryBudget) -> None:
        self._partitions, self._worker, self._pool, self._budget = partitions, worker, pool, budget
        self._layouts: dict[str, Layout] = {}  # only of the channels whose rows hold arrays
        self.workers = len(partitions.worker_starts) - 1
        self._others = [other for other in range(self.workers) if other != worker]
        self._outgoing: dict[int, Transfer] = collections.defaultdict(lambda: Transfer(list))
        # A fast peer may send its next transfer before this worker has opened the last, so they are filed
        # under the tick that will read them, and then under their sender.
        self._received: dict[int, dict[int, Transfer]] = {}

    def expect(self, layouts: Mapping[str, Layout]) -> None:
        """Sets the layouts of the coming step's channels."""
        self._layouts = {channel: layout for channel, layout in layouts.items() if layout.arrays}

    def follow(self, partitions: Partitions) -> None:
        """Sets the graph along whose edges broadcasts now travel."""
        self._partitions = partitions

    def post(self, channel: str, batches: Sequence[Batch]) -> None:
        """Sends each worker a copy of the messages for its vertices."""

        def split(batch: Batch) -> list[Batch]:
            return split_by_worker(batch, self._partitions.worker_starts, self._budget)

        parts = [
            batch._replace(keys=batch.keys[span])
            for batch in batches
            for span in self._pool.ranges(len(batch.keys))
        ]
        for by_worker in self._pool.map(split, parts, work=sum(len(batch.keys) for batch in batches)):
            for worker, batch in enumerate(by_worker):
                if len(batch.keys):
                    self.post_to(worker, channel, [batch])

    def post_to(self, worker: int, channel: str, parts: Sequence[Any]) -> None:
        """Makes no copy, so the parts must last until they have been delivered."""
        if parts:
            self._outgoing[worker][channel] += parts

    def post_to_all(self, channel: str, parts: Sequence[Any], here_too: bool = True) -> None:
        for worker in range(self.workers) if here_too else self._others:
            self.post_to(worker, channel, parts)

    def post_everywhere(self, channel: str, batches: Sequence[Batch]) -> None:
        """Sends all the messages to every worker."""
        self.post_to_all(channel, [join(batches, self._pool, self._budget)])

    def post_broadcasts(self, side: int, buffer: BroadcastBuffer) -> None:
        """Gives each other worker only the broadcasts that its edges read."""
        read = self._pool.map(
            lambda worker: buffer.outgoing_of(self._partitions.read_by(worker, side)), self._others
        )
        for worker, broadcasts in zip(self._others, read, strict=True):
            if len(broadcasts.slots):
                self.post_to(worker, BROADCASTS[side], [broadcasts])

    def post_restored(self, waiting: Transfer) -> None:
        """Posts what a checkpoint had for this worker, and its vertices' broadcasts to their readers."""
        for channel, parts in waiting.items():
            self.post_to(self._worker, channel, parts)
        for worker, (side, channel) in itertools.product(self._others, enumerate(BROADCASTS)):
            for part in waiting.get(channel, ()):
                if (read := np.isin(part.slots, self._partitions.read_by(worker, side))).any():
                    self.post_to(
                        worker, channel, [part._replace(slots=part.slots[read], rows=part.rows[read])]
                    )

    def dispatch(self, tick: int) -> dict[int, Transfer]:
        """Keeps what was posted to this worker for the given tick, and returns the rest, by worker."""
        if self._worker in self._outgoing:
            self.receive(tick, self._worker, self._outgoing.pop(self._worker))
        posted = dict(self._outgoing)
        self._outgoing.clear()
        for transfer in posted.values():
            for channel in self._layouts.keys() & transfer.keys():
                transfer[channel] = [
                    packed(part, self._layouts[channel], self._budget) for part in transfer[channel]
                ]
        return posted

    def receive(self, tick: int, sender: int, transfer: Transfer) -> None:
        """May be called on any thread, also while this worker computes."""
        for channel in self._layouts.keys() & transfer.keys() if sender != self._worker else ():
            transfer[channel] = [unpacked(part, self._layouts[channel]) for part in transfer[channel]]
        self._received.setdefault(tick, {})[sender] = transfer

    def waiting(self, tick: int) -> Transfer:
        """All that has come for a tick, in the order of the senders, and so of the partitions."""
        merged = Transfer(list)
        for _, transfer in sorted(self._received.get(tick, {}).items()):
            for channel, parts in transfer.items():
                merged[channel] += parts
        return merged

    def defer(self, tick: int, dropped: Sequence[str]) -> None:
        """Moves what has arrived for this tick to the next one, except for the `dropped` channels."""
        deferred = self._received.setdefault(tick + 1, {})[-1] = self.take(tick)
        for channel in dropped:
            deferred.pop(channel, None)

    def take(self, tick: int) -> Transfer:
        merged = self.waiting(tick)
        self._received.pop(tick, None)
        return merged
