"""One worker's file in a checkpoint: its vertices at a barrier, and all that was on its way to them.

The file is an `.npz` archive with the arrays below. Vertices are named by slot, and values and messages are
rows of 64-bit words. Nothing depends on how partitions were given to workers, so any number of workers can
resume: each reads every file, and takes what concerns its own vertices.

| Array | Holds |
| --- | --- |
| `slots` | The first slot of this file's vertices, and the end |
| `values`, `states` | A value and a state for each of those vertices |
| `messages.targets`, `messages.rows` | Messages that have not been read. Each target's are in order |
| `removals.targets`, `removals.rows` | Removals that take effect in the next superstep |
| `broadcasts.SIDE.senders`, `broadcasts.SIDE.rows` | Messages to be pulled, sent along `out` or `in` edges |
| `removed.PARTITION.SIDE` | A bit for each edge, set if it was removed in an earlier superstep |

Only the first three are always there.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pregel import storage
from pregel.engine.checkpoints import format1
from pregel.engine.checkpoints.folders import FORMAT
from pregel.engine.compute.state import WorkerState
from pregel.engine.messaging.batches import Batch
from pregel.engine.messaging.broadcasts import Broadcasts
from pregel.engine.messaging.exchange import Transfer
from pregel.engine.topology.edges import PartitionEdges
from pregel.engine.topology.partitions import Partitions
from pregel.engine.topology.removals import restore_tombstones, saved_tombstones

SIDE_NAMES = ("out", "in")


def save(file: Path, state: WorkerState, partitions: Partitions, waiting: Transfer) -> None:
    """Broadcasts are saved by their senders, so the copies that are waiting here are left out."""
    start, stop = partitions.slots.start, partitions.slots.stop
    arrays: dict[str, Any] = {
        "slots": [start, stop],
        "values": state.values.words[: stop - start],
        "states": np.asarray(state.states)[start:stop],
    }
    for name, batches in ("messages", waiting.messages), ("removals", waiting.removals):
        if batches:
            arrays[f"{name}.targets"] = np.concatenate([b.targets().astype(np.uint32) for b in batches])
            arrays[f"{name}.rows"] = np.concatenate([batch.payloads() for batch in batches])
    for side, buffer in zip(SIDE_NAMES, state.buffers, strict=True):
        if buffer.has_outgoing():
            senders, rows = buffer.outgoing_of(np.arange(start, stop, dtype=np.uint32))
            arrays[f"broadcasts.{side}.senders"], arrays[f"broadcasts.{side}.rows"] = senders, rows
    for name, edges in _named_sides(state, partitions):
        if edges.mutated:
            arrays[name] = saved_tombstones(edges)
    np.savez(file, **arrays)


def restore(folder: Path, state: WorkerState, partitions: Partitions) -> Transfer:
    """Sets the worker's own vertices and edges. Returns what was on its way to them."""
    sealed, waiting = storage.Sealed(folder, FORMAT), Transfer()
    for name in sorted(sealed.checksums):
        file = sealed.file(name)
        with storage.NUMPY_HEADERS, np.load(file) as saved:
            arrays = format1.migrate(saved) if sealed.version == 1 else saved
            _restore_vertices(arrays, state, partitions)
            waiting.extend(_waiting(arrays, partitions.slots))
    return waiting


def _restore_vertices(arrays: Mapping[str, Any], state: WorkerState, partitions: Partitions) -> None:
    first, end = arrays["slots"].tolist()
    start = partitions.slots.start
    low, high = max(first, start), min(end, partitions.slots.stop)
    if low < high:
        state.values.words[low - start : high - start] = arrays["values"][low - first : high - first]
        np.asarray(state.states)[low:high] = arrays["states"][low - first : high - first]
    for name, edges in _named_sides(state, partitions):
        if name in arrays:
            restore_tombstones(edges, arrays[name])


def _waiting(arrays: Mapping[str, Any], owned: range) -> Transfer:
    waiting = Transfer()
    for name, batches in ("messages", waiting.messages), ("removals", waiting.removals):
        if f"{name}.targets" in arrays:
            targets = arrays[f"{name}.targets"]
            if (ours := (owned.start <= targets) & (targets < owned.stop)).any():
                batches.append(Batch.of(targets[ours], arrays[f"{name}.rows"][ours]))
    for side, broadcasts in zip(SIDE_NAMES, waiting.broadcasts, strict=True):
        if (senders := arrays.get(f"broadcasts.{side}.senders")) is not None:
            broadcasts.append(Broadcasts(senders, arrays[f"broadcasts.{side}.rows"]))
    return waiting


def _named_sides(state: WorkerState, partitions: Partitions) -> Iterator[tuple[str, PartitionEdges]]:
    """An undirected partition has one side, which is stored as `out`."""
    for index, partition in enumerate(partitions.numbers):
        for side, name in enumerate(SIDE_NAMES[: 1 + partitions.directed]):
            yield f"removed.{partition}.{name}", state.sides[2 * index + side]
