"""What crosses a barrier: each worker sends the others their messages directly, and keeps its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pregel.engine.messaging.batches import Batch, split_by_worker
from pregel.engine.messaging.broadcasts import BroadcastBuffer, Broadcasts
from pregel.engine.threads import PARALLEL_ITEMS, ThreadPool
from pregel.engine.topology.edges import SIDES
from pregel.engine.topology.partitions import Partitions


@dataclass
class Transfer:
    """All that one worker has for one worker after a superstep. Broadcasts are listed by side."""

    messages: list[Batch] = field(default_factory=list)
    removals: list[Batch] = field(default_factory=list)
    broadcasts: list[list[Broadcasts]] = field(default_factory=lambda: [[], []])

    def __bool__(self) -> bool:
        return bool(self.messages or self.removals or any(self.broadcasts))

    def extend(self, other: "Transfer") -> None:
        self.messages += other.messages
        self.removals += other.removals
        for side in SIDES:
            self.broadcasts[side] += other.broadcasts[side]


class Exchange:
    """One worker's transfers: those that it is filling, and those that have come for it."""

    def __init__(self, partitions: Partitions, worker: int, pool: ThreadPool) -> None:
        self._partitions, self._worker, self._pool = partitions, worker, pool
        self.workers = len(partitions.worker_starts) - 1
        self._outgoing = [Transfer() for _ in range(self.workers)]
        # A fast peer may send its next transfer before this worker has opened the last, so they are filed
        # under the superstep that will read them, and then under their sender.
        self._received: dict[int, dict[int, Transfer]] = {}

    def post_messages(self, batches: Sequence[Batch]) -> None:
        self._post(batches, lambda transfer: transfer.messages)

    def post_removals(self, batches: Sequence[Batch]) -> None:
        self._post(batches, lambda transfer: transfer.removals)

    def keep_messages(self, batches: Sequence[Batch]) -> None:
        """Posts without a copy, on a lone worker. The batches must last until the next superstep."""
        self._outgoing[self._worker].messages += batches

    def post_broadcasts(self, side: int, buffer: BroadcastBuffer) -> None:
        """Gives each other worker only the broadcasts that its edges read."""

        def post(worker: int) -> None:
            broadcasts = buffer.outgoing_of(self._partitions.read_by(worker, side))
            if len(broadcasts.senders):
                self._outgoing[worker].broadcasts[side].append(broadcasts)

        self._pool.map(post, (worker for worker in range(self.workers) if worker != self._worker))

    def dispatch(self, superstep: int) -> dict[int, Transfer]:
        """Keeps what was posted to this worker for the given superstep, and returns the rest, by worker."""
        posted = {worker: transfer for worker, transfer in enumerate(self._outgoing) if transfer}
        for worker in posted:
            self._outgoing[worker] = Transfer()
        if self._worker in posted:
            self.receive(superstep, self._worker, posted.pop(self._worker))
        return posted

    def receive(self, superstep: int, sender: int, transfer: Transfer) -> None:
        """May be called on any thread, also while this worker computes."""
        self._received.setdefault(superstep, {})[sender] = transfer

    def waiting(self, superstep: int) -> Transfer:
        """All that has come for a superstep, in the order of the senders, and so of the partitions."""
        whole = Transfer()
        for _, transfer in sorted(self._received.get(superstep, {}).items()):
            whole.extend(transfer)
        return whole

    def take(self, superstep: int) -> Transfer:
        whole = self.waiting(superstep)
        self._received.pop(superstep, None)
        return whole

    def _post(self, batches: Sequence[Batch], list_of: Callable[[Transfer], list[Batch]]) -> None:
        def split(batch: Batch) -> list[Batch]:
            return split_by_worker(batch, self._partitions.worker_starts)

        parts = [
            batch._replace(keys=batch.keys[share])
            for batch in batches
            for share in self._pool.shares(len(batch.keys))
        ]
        many = sum(len(batch.keys) for batch in batches) >= PARALLEL_ITEMS
        for by_worker in self._pool.map(split, parts) if many else map(split, parts):
            for transfer, batch in zip(self._outgoing, by_worker, strict=True):
                if len(batch.keys):
                    list_of(transfer).append(batch)
