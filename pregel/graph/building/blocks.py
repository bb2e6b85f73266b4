"""The blocks of edges that mappers emit, and the files in the scratch folder that they are spilled to."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.mapreduce.shuffle import read_bucket, slice_buckets, write_buckets
from pregel.storage import Location

KeyRows = NDArray[np.int32]

PRESENT = 1  # This bit of a key's flags says that the input defines it. A `VertexRule` may use the others.


class Annex(NamedTuple):
    """A table that travels with a block, for the `VertexRule` to read."""

    key_rows: dict[str, KeyRows]  # Spilling renumbers these with the keys, and leaves negative ones alone.
    numbers: dict[str, NDArray[Any]]


class Block(NamedTuple):
    """The edges that a mapper handles at once, dictionary-encoded: their ends are rows of `keys`.

    The graph gets integer keys only if every block has them.
    """

    keys: pa.Array  # int64 or large_string, without nulls; the fewer repeats, the smaller the shuffle
    sources: KeyRows
    targets: KeyRows
    weights: NDArray[np.float64] | None = None
    flags: NDArray[np.uint8] | None = None  # for each key; by default PRESENT
    annex: Annex | None = None
    columns: Mapping[str, pa.Array] = {}  # a cell for each edge, in one of the column types

    @classmethod
    def of_edges(
        cls,
        sources: pa.Array,
        targets: pa.Array,
        weights: NDArray[np.float64] | None = None,
        vertices: pa.Array | None = None,
    ) -> "Block":
        """Encodes columns of keys that have one type. `vertices` may add keys that no edge has."""
        columns = [sources, targets] if vertices is None else [sources, targets, vertices]
        key_type = pa.int64() if pa.types.is_integer(sources.type) else pa.large_string()
        keys, rows = _encode(pa.concat_arrays(columns).cast(key_type))
        return cls(keys, rows[: len(sources)], rows[len(sources) : 2 * len(sources)], weights)


def _encode(keys: pa.Array) -> tuple[pa.Array, KeyRows]:
    """The distinct keys, and each key's row among them. Small integers index a table, which beats hashing."""
    if len(keys) and pa.types.is_integer(keys.type):
        numbers = keys.to_numpy()
        if numbers.min() >= 0 and (highest := int(numbers.max())) < 4 * len(keys):
            seen = np.zeros(highest + 1, bool)
            seen[numbers] = True
            return pa.array(np.flatnonzero(seen)), (np.cumsum(seen, dtype=np.int32) - 1)[numbers]
    encoded = keys.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


class SpilledBlock(NamedTuple):
    """A block on disk, as the driver knows it."""

    name: str
    integer_keys: bool
    weighted: bool
    column_types: dict[str, pa.DataType]


@dataclass(frozen=True)
class Scratch:
    """The folder of one build's shuffle files. A file is named after its kind and its block or partition."""

    folder: Location
    partitions: int

    def file(self, kind: str, owner: str | int = "all") -> Location:
        return self.folder / f"{owner}.{kind}"

    def files(self, kind: str) -> list[Location]:
        """Those of every owner, in the order of their names."""
        return sorted(self.folder.glob(f"*.{kind}"), key=lambda file: file.name)

    def write(self, kind: str, owner: str | int, **columns: Any) -> None:
        write_buckets(self.file(kind, owner), [pa.record_batch(columns)])

    def read(self, kind: str, owner: str | int, bucket: int = 0) -> dict[str, NDArray[Any]]:
        """The numeric columns of a bucket, read-only."""
        return _arrays(read_bucket(self.file(kind, owner), bucket))

    def read_shared(self, kind: str, owner: str | int = "all") -> dict[str, NDArray[Any]]:
        """The same for a file that many tasks read, and that each node therefore fetches only once."""
        return _arrays(read_bucket(storage.local_copy(self.file(kind, owner))))

    def spill(self, name: str, block: Block) -> SpilledBlock:
        """Stores a block, its keys reordered by partition. `name` is the same each time a task is run."""
        from pregel.graph.hashing import partitions_of  # This loads numba, which the driver never needs.

        count = len(block.keys)
        partitions = partitions_of(block.keys, self.partitions)
        order = np.argsort(partitions, kind="stable")
        moved = np.empty(count, np.int32)
        moved[order] = np.arange(count, dtype=np.int32)

        inbound = np.bincount(block.targets, minlength=count).astype(np.uint32)
        mentions = np.bincount(block.sources, minlength=count).astype(np.uint32) + inbound
        flags = np.full(count, PRESENT, np.uint8) if block.flags is None else block.flags
        keys = pa.record_batch({"key": block.keys, "mentions": mentions, "inbound": inbound, "flags": flags})
        boundaries = np.searchsorted(partitions[order], np.arange(self.partitions + 1))
        write_buckets(self.file("keys", name), slice_buckets(keys.take(order), boundaries))

        weights = {} if block.weights is None else {"weight": block.weights}
        self.write("edges", name, source=moved[block.sources], target=moved[block.targets], **weights)
        if block.columns:
            write_buckets(self.file("cells", name), [pa.record_batch(dict(block.columns))])
        if annex := block.annex:
            rows = {column: np.where(own < 0, own, moved[own]) for column, own in annex.key_rows.items()}
            self.write("annex", name, **rows, **annex.numbers)
        types = {column: cells.type for column, cells in block.columns.items()}
        return SpilledBlock(name, pa.types.is_integer(block.keys.type), block.weights is not None, types)


def _arrays(batch: pa.RecordBatch) -> dict[str, NDArray[Any]]:
    return {name: batch[name].to_numpy() for name in batch.schema.names}
