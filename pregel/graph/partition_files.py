"""Writes one partition's edges, which arrive sorted and in batches."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from pregel import storage
from pregel.graph import columns
from pregel.graph.packed import PackedEdges
from pregel.graph.stored import Side, adjacency_file, edge_column_file
from pregel.mapreduce.shuffle import write_buckets
from pregel.storage import Location

DEGREE_BINS = 33


class EdgeSchema(NamedTuple):
    directed: bool
    weighted: bool
    column_types: dict[str, pa.DataType]

    @property
    def sides(self) -> tuple[Side, ...]:
        return ("out", "in") if self.directed else ("out",)

    def cells(self, given: Any, count: int) -> dict[str, pa.Array]:
        """The given columns in this schema's order and types, with nulls for those that are missing."""
        return {
            name: columns.widen(name, given[name], kind) if name in given else pa.nulls(count, kind)
            for name, kind in self.column_types.items()
        }


class StoredSide(NamedTuple):
    entries: int
    self_loops: int
    has_parallel: bool  # whether several edges join two vertices
    least_weight: float
    degrees: list[int]  # vertices by the bit length of their degree


class StoredPartition(NamedTuple):
    schema: EdgeSchema
    sides: dict[Side, StoredSide]
    isolated: int
    checksums: storage.Checksums


@storage.saving_meanwhile()
def write_partition(
    folder: Location,
    partition: int,
    starts: Sequence[int],
    schema: EdgeSchema,
    edges_of: Callable[[Side], Iterable[PackedEdges]],
) -> StoredPartition:
    """`starts` has the first slot of every partition."""
    slots = range(starts[partition], starts[partition + 1])
    sides, connected, names = {}, np.zeros(len(slots), bool), []
    for side in schema.sides:
        arrays = ["offsets", "neighbors", *["weights"] * schema.weighted]
        files = [adjacency_file(partition, side, array) for array in arrays]
        files += [edge_column_file(partition, side, at) for at in range(len(schema.column_types))]
        sides[side], degrees = _write_side([folder / name for name in files], slots, schema, edges_of(side))
        connected |= degrees > 0
        names += files
    checksums = storage.sync(*(folder / name for name in names))
    return StoredPartition(schema, sides, int(np.count_nonzero(~connected)), checksums)


def _write_side(
    files: list[Location], slots: range, schema: EdgeSchema, parts: Iterable[PackedEdges]
) -> tuple[StoredSide, NDArray[np.int64]]:
    """Programs map a column's file as one array, so its cells are held until the side is complete."""
    from pregel.graph.sorting import unpack  # This loads numba, which the driver never needs.

    degrees, self_loops, least_weight = np.zeros(len(slots), np.int64), 0, np.inf
    has_parallel, last = False, -1
    cells: dict[str, list[pa.Array]] = {name: [] for name in schema.column_types}
    with contextlib.ExitStack() as opened:
        add_neighbors = opened.enter_context(appending(files[1], np.uint32))
        add_weights = opened.enter_context(appending(files[2], np.float64)) if schema.weighted else None
        for edges in filter(len, parts):
            neighbors, loops, repeats = unpack(edges.ends, slots.start, degrees)
            self_loops += loops
            has_parallel, last = has_parallel or bool(repeats) or edges.ends[0] == last, edges.ends[-1]
            add_neighbors(neighbors)
            if add_weights:
                weights = np.ones(len(edges)) if edges.weights is None else edges.weights
                add_weights(weights)
                least_weight = min(least_weight, float(weights.min()))
            for name, chunks in cells.items():
                chunks.append(edges.columns[name])
        opened.enter_context(appending(files[0], np.int64))(np.concatenate([[0], np.cumsum(degrees)]))
    for file, (name, kind) in zip(files[2 + schema.weighted :], schema.column_types.items(), strict=True):
        whole = columns.convert(pa.chunked_array(cells.pop(name), kind), columns.settled(kind))
        write_buckets(file, [pa.record_batch({"cells": whole})])
    histogram = np.bincount(np.frexp(degrees)[1], minlength=DEGREE_BINS).tolist()
    return StoredSide(int(degrees.sum()), self_loops, bool(has_parallel), least_weight, histogram), degrees


@contextlib.contextmanager
def appending(path: Location, dtype: DTypeLike) -> Iterator[Callable[[NDArray[Any]], object]]:
    """Writes a .npy file by appending. Numpy pads the header so that the length can grow in place."""
    element = np.dtype(dtype)
    with storage.writing(path) as file:

        def write_header(length: int) -> None:
            header = {"descr": element.str, "fortran_order": False, "shape": (length,)}
            np.lib.format.write_array_header_1_0(file, header)

        write_header(0)
        start = file.tell()
        yield lambda array: file.write(array.astype(element, copy=False).data)
        length = (file.tell() - start) // element.itemsize
        file.seek(0)
        write_header(length)
