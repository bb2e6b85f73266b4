"""The graph as a job left it, in temporary files from which an operation then stores it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.states import REMOVED
from pregel.graph.packed import PackedEdges, pack
from pregel.graph.stored import Side
from pregel.mapreduce.shuffle import read_bucket, write_buckets
from pregel.storage import Location

if TYPE_CHECKING:  # The reader runs in the job service, which does without numba.
    from pregel.engine.topology.edges import PartitionEdges
    from pregel.engine.topology.partitions import Partitions

SIDES: tuple[Side, ...] = ("out", "in")


def write_final_graph(
    folder: Location,
    partitions: "Partitions",
    held: Mapping[int, Sequence["PartitionEdges"]],
    states: Any,
    weights_replaced: bool,
) -> None:
    """Writes a worker's own partitions. An added edge has nulls in the graph's edge columns."""
    for index, partition in enumerate(partitions.numbers):
        first, end = partitions.starts[index : index + 2]
        storage.save_array(folder / f"{partition}.npy", np.asarray(states)[first:end] != REMOVED)
        for side, edges in enumerate(held[partition]):
            owners = np.arange(first, end).repeat(np.diff(edges.offsets))
            origins = np.asarray(edges.origins) if edges.rebuilt else np.arange(edges.size)
            stored = pa.array(origins, mask=origins < 0)
            columns = {
                name: partitions.edge_cells(name, partition, side, folder).take(stored)
                for name in partitions.graph.edge_columns
            }
            weights = np.asarray(edges.weights) if edges.weighted else None
            if weights_replaced:  # The program saw other weights, but the stored edges keep their own.
                original = np.zeros(0)
                if partitions.graph.weighted:
                    original = np.asarray(partitions.edge_cells("weight", partition, side, folder))
                by_edge = original[origins.clip(0)] if len(original) else 1.0
                weights = np.where(origins < 0, 1.0 if weights is None else weights, by_edge)
                weights = weights if len(original) or (weights != 1).any() else None
            left = PackedEdges(pack(owners, np.asarray(edges.neighbors)), weights, columns)
            if edges.mutated:
                left = left.take(np.flatnonzero(np.asarray(edges.tombstones) == 0))
            write_buckets(folder / f"{partition}.{SIDES[side]}.arrow", [left.to_batch()])


def remaining_slots(folder: Location, partitions: int) -> NDArray[np.bool_]:
    files = (folder / f"{partition}.npy" for partition in range(partitions))
    return np.concatenate([storage.map_array(storage.local_copy(file)) for file in files])


def has_weights(folder: Location, partitions: int) -> bool:
    """A graph without weights has gained them if the job added an edge that does not weigh 1."""
    return any(final_edges(folder, partition, "out").weights is not None for partition in range(partitions))


def final_edges(folder: Location, partition: int, side: Side) -> PackedEdges:
    return PackedEdges.from_batch(read_bucket(folder / f"{partition}.{side}.arrow"))
