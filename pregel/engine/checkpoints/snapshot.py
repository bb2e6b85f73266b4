"""One worker's file in a checkpoint: its vertices at a barrier, and the messages in flight to them.

The file is an `.npz` archive with the arrays below. Vertices are named by slot, and values and messages are
rows of 64-bit words. Nothing depends on how partitions were given to workers, so any number of workers can
resume: each reads the files that hold its vertices, and takes what concerns it. Only a program whose
vertices read what others hold, as with `value_of` or `Sums`, has every worker read every file.

| Array | Holds |
| --- | --- |
| `slots` | The first slot of this file's vertices, and the end |
| `values`, `states` | A value and a state for each of those vertices |
| `values.NAME` | In an algorithm, in place of `values`: the cells of each property |
| `messages.targets`, `messages.rows` | Messages that have not been read. Each target's are in order |
| `removals.*`, `additions.*` | The same for the changes to edges that take effect in the next superstep |
| `sums.NAME.*` | The same for the parts of a `Sums`. `Totals` and `Sets` also have what they held before |
| `mailboxes.*`, `mailboxes.buckets` | The same for the messages that wait, with their buckets |
| `read.targets`, `read.rows` | What the mailboxes of a running combiner have kept after it was read |
| `broadcasts.SIDE.senders`, `broadcasts.SIDE.rows` | Messages to be pulled, sent along `out` or `in` edges |
| `removed.PARTITION.SIDE` | A bit for each edge, set if it was removed in an earlier superstep |
| `rebuilt.PARTITION.SIDE.*` | The `offsets`, `neighbors`, `weights` and `origins` of a side that grew |
| `contractions` | The numbers of an algorithm's contracted graphs |
| `contraction.N.leaders` | For each of this file's vertices, the slot of the one that stands for its group |
| `contraction.N.PARTITION.SIDE.*` | That graph's `offsets`, `neighbors` and `weights`. SIDE is 0 or 1 here |
| `NAME.items` | The items of the arrays in `values` or in `NAME.rows`, which hold their offsets in bytes |

Only the slots, the states and the values are always there.
"""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.arrays import Store, pack, unpack
from pregel.engine.checkpoints import format1
from pregel.engine.checkpoints.contractions import NUMBERS, RestoredContractions, saved_contractions
from pregel.engine.checkpoints.folders import FORMAT, verified_files
from pregel.engine.compute.state import WorkerState
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.batches import Batch, VertexRows
from pregel.engine.messaging.broadcasts import PULLED
from pregel.engine.messaging.exchange import (
    ADDITIONS,
    BROADCASTS,
    MESSAGES,
    REMOVALS,
    VALUES,
    Transfer,
    sums_channel,
)
from pregel.engine.messaging.mailboxes import READ
from pregel.engine.topology.graphs import OWN_GRAPH
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.removals import restore_tombstones, saved_tombstones
from pregel.graph.stored import Adjacency
from pregel.program.declaration import Declaration
from pregel.program.features import Features
from pregel.storage import Location

SIDE_NAMES = ("out", "in")
MAILBOXES, READ_MAILBOXES = "mailboxes", "read"
Arrays = Mapping[str, Any]


class Snapshots:
    def __init__(
        self,
        state: WorkerState,
        partitions: Partitions,
        features: Features,
        declaration: Declaration,
        budget: MemoryBudget,
    ) -> None:
        self._state, self._partitions, self._budget = state, partitions, budget
        self._owned, every = partitions.slots, range(partitions.graph.vertices)
        self._layouts = dict.fromkeys([MESSAGES, MAILBOXES, *BROADCASTS], features.message)
        self._prioritized, self._running = features.prioritized, features.running
        self._properties = dict(state.job.properties)
        if declaration.step is not None:
            del self._properties[VALUES]
        self._layouts |= {channel: stores.layout for channel, stores in self._properties.items()}
        self._sums = [sums_channel(name) for name in (*declaration.sums, *declaration.sets)]
        is_published = any(stores.is_published for stores in self._properties.values())
        shares = features.shares_removals or is_published or self._sums
        self.needed_partitions = range(partitions.graph.partitions) if shares else partitions.numbers

        # These are the targets that concern this worker, by channel.
        self._wanted = dict.fromkeys(self._sums, every) | {
            MESSAGES: self._owned,
            REMOVALS: every if features.shares_removals else self._owned,
            ADDITIONS: every if features.reads_edges else self._owned,
        }

    def save(self, file: Location, waiting: Transfer) -> None:
        """Data on several workers is saved once: by a broadcast's sender, or else by the target's owner."""
        state, owned = self._state, self._owned
        arrays: dict[str, Any] = {
            "slots": [owned.start, owned.stop],
            "states": np.asarray(state.states)[owned.start : owned.stop],
        }
        for channel, stores in self._properties.items():
            arrays |= self._packed(channel, stores.own.cells.words[: len(owned)])
        for channel in self._wanted:
            if parts := waiting[channel]:
                pairs = (
                    part[:2] if channel in self._sums else (part.targets(), part.payloads()) for part in parts
                )
                targets, rows = map(np.concatenate, zip(*pairs, strict=True))
                ours = _within(targets, owned)
                arrays[f"{channel}.targets"] = targets[ours].astype(np.uint32)
                arrays |= self._packed(channel, rows[ours])
        for channel, buffer in zip(BROADCASTS, state.buffers, strict=True):
            if buffer.senders.route == PULLED:
                senders, rows, _ = buffer.outgoing_of(np.arange(owned.start, owned.stop, dtype=np.uint32))
                arrays |= {f"{channel}.senders": senders} | self._packed(channel, rows)
        if self._prioritized:  # Other mailboxes are empty at a barrier.
            slots, arrays[f"{MAILBOXES}.buckets"] = state.queue.saved()
            rows = state.mailboxes.cells.words[slots - owned.start]
            arrays |= {f"{MAILBOXES}.targets": slots.astype(np.uint32)} | self._packed(MAILBOXES, rows)
        if self._running:
            slots = np.flatnonzero(np.asarray(state.mailboxes.full) == READ).astype(np.uint32)
            arrays[f"{READ_MAILBOXES}.targets"] = slots
            arrays[f"{READ_MAILBOXES}.rows"] = state.mailboxes.cells.words[slots - owned.start]
        arrays |= self._changed_edges() | dict(saved_contractions(state.job.graphs))
        with storage.writing(file) as sink:
            np.savez(sink, **arrays)

    def restore(self, folder: Location) -> Transfer:
        """Sets the worker's vertices and edges. Returns their incoming messages and their broadcasts."""
        sealed, waiting = storage.Sealed(folder, FORMAT), Transfer(list)
        contractions = RestoredContractions(self._state.job.graphs)
        for file in self._needed_files(sealed):
            with storage.NUMPY_HEADERS, np.load(file) as saved:
                arrays = format1.migrate(saved) if sealed.version == 1 else saved
                self._restore_vertices(arrays)
                self._restore_edges(arrays)
                contractions.read(arrays)
                for channel, part in self._waiting(arrays):
                    waiting[channel].append(part)
                if self._prioritized:
                    slots = arrays[f"{MAILBOXES}.targets"]
                    self._fill(self._state.mailboxes.store, slots, *self._unpacked(MAILBOXES, arrays))
                    ours = _within(slots, self._owned)
                    self._state.queue.restore(slots[ours], arrays[f"{MAILBOXES}.buckets"][ours])
                    np.asarray(self._state.mailboxes.full)[slots[ours]] = 1
                if self._running:
                    slots = arrays[f"{READ_MAILBOXES}.targets"]
                    self._fill(self._state.mailboxes.store, slots, arrays[f"{READ_MAILBOXES}.rows"], None)
                    np.asarray(self._state.mailboxes.full)[slots[_within(slots, self._owned)]] = READ
        contractions.install()
        return waiting

    def _needed_files(self, sealed: storage.Sealed) -> Iterator[Path]:
        """Every file has a part of each contracted graph, so the first one tells whether all are needed."""
        files = verified_files(sealed, self.needed_partitions)
        first = next(files)
        with storage.NUMPY_HEADERS, np.load(first) as saved:
            if NUMBERS in saved:
                return verified_files(sealed, range(self._partitions.graph.partitions))
        return itertools.chain([first], files)

    def _packed(self, name: str, rows: NDArray[np.int64]) -> dict[str, Any]:
        packed = {}
        if name in self._layouts and self._layouts[name].arrays:
            rows, packed[f"{name}.items"] = pack(rows, self._layouts[name], self._budget)
        return packed | {name if name in self._properties else f"{name}.rows": rows}

    def _unpacked(self, name: str, arrays: Arrays) -> tuple[NDArray[np.int64], NDArray[np.int64] | None]:
        rows, items = (
            arrays[name if name in self._properties else f"{name}.rows"],
            arrays.get(f"{name}.items"),
        )
        return rows if items is None else unpack(rows, items, self._layouts[name]), items

    def _changed_edges(self) -> dict[str, Any]:
        """Only the job's own graph can change, though a step may be running on a contraction."""
        graphs, changed = self._state.job.graphs, dict[str, Any]()
        running_on = graphs.current
        graphs.switch_to(OWN_GRAPH)
        for partition in self._partitions.numbers:
            for side, edges in zip(SIDE_NAMES, graphs.held[partition], strict=False):
                if edges.mutated:
                    changed[f"removed.{partition}.{side}"] = saved_tombstones(edges)
                for array in (*Adjacency._fields, "origins") if edges.rebuilt else ():
                    changed[f"rebuilt.{partition}.{side}.{array}"] = np.asarray(getattr(edges, array))
        graphs.switch_to(running_on)
        return changed

    def _restore_edges(self, arrays: Arrays) -> None:
        for partition, sides in self._state.job.held.items():
            for side, edges in zip(SIDE_NAMES, sides, strict=False):
                rebuilt, removed = f"rebuilt.{partition}.{side}", f"removed.{partition}.{side}"
                if f"{rebuilt}.origins" in arrays:
                    adjacency = Adjacency(*(arrays[f"{rebuilt}.{array}"] for array in Adjacency._fields))
                    edges.rebuild(adjacency, arrays[f"{rebuilt}.origins"])
                if removed in arrays:
                    restore_tombstones(edges, arrays[removed])

    def _restore_vertices(self, arrays: Arrays) -> None:
        first, end = arrays["slots"].tolist()
        for channel, stores in self._properties.items():
            for store in [stores.own, stores.published] if stores.is_published else [stores.own]:
                if first < store.slots.stop and store.slots.start < end:
                    self._fill(store, np.arange(first, end), *self._unpacked(channel, arrays))
        known = self._wanted[REMOVALS]
        low, high = max(first, known.start), min(end, known.stop)
        if low < high:
            np.asarray(self._state.states)[low:high] = arrays["states"][low - first : high - first]

    def _fill(
        self, store: Store, slots: Any, rows: NDArray[np.int64], items: NDArray[np.int64] | None
    ) -> None:
        if (ours := _within(slots, store.slots)).any():
            store.cells.words[slots[ours] - store.slots.start] = rows[ours]
            store.adopt(items)

    def _waiting(self, arrays: Arrays) -> Iterator[tuple[str, Batch | VertexRows]]:
        for channel, wanted in self._wanted.items():
            targets = arrays.get(f"{channel}.targets")
            if targets is not None and (ours := _within(targets, wanted)).any():
                rows, items = self._unpacked(channel, arrays)
                make = VertexRows if channel in self._sums else Batch.of
                yield channel, make(targets[ours], rows[ours])._replace(items=items)
        for channel in BROADCASTS:
            if (senders := arrays.get(f"{channel}.senders")) is not None:
                rows, items = self._unpacked(channel, arrays)
                if (ours := _within(senders, self._owned)).any():
                    yield channel, VertexRows(senders[ours], rows[ours], items)


def _within(slots: NDArray[Any], span: range) -> NDArray[np.bool_]:
    return (span.start <= slots) & (slots < span.stop)
