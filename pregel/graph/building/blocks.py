"""The blocks of edges that mappers emit, and the files in the scratch folder that they are spilled to."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.building.encoding import KeyRows as KeyRows
from pregel.graph.building.encoding import dictionary_encode
from pregel.graph.key_types import key_type
from pregel.mapreduce.merging import Bucket, buckets_of
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import (
    bucket_order,
    list_files,
    read_all_buckets,
    read_bucket,
    read_shared,
    slice_buckets,
    write_buckets,
)
from pregel.storage import Location

PRESENT = 1  # This bit of a key's flags says that the input defines it. A `VertexRule` may use the others.


class BlockMetadata(NamedTuple):
    """A table that travels with a block, for the `VertexRule` to read."""

    key_rows: dict[str, KeyRows]  # Spilling renumbers these with the keys, and leaves negative ones alone.
    numbers: dict[str, NDArray[Any]]


class Block(NamedTuple):
    """The edges that a mapper handles at once, dictionary-encoded: their ends are rows of `keys`.

    The graph gets integer keys only if every block has them.
    """

    keys: pa.Array  # int64, large_string or large_binary, without nulls, and best without repeats
    sources: KeyRows = np.zeros(0, np.int32)
    targets: KeyRows = np.zeros(0, np.int32)
    weights: NDArray[np.float64] | None = None
    flags: NDArray[np.uint8] | None = None  # for each key; by default PRESENT
    metadata: BlockMetadata | None = None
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
        keys, rows = dictionary_encode([sources, targets, *([] if vertices is None else [vertices])])
        return cls(keys, rows[0], rows[1], weights)


class SpilledBlock(NamedTuple):
    """A block in the scratch folder, as the driver knows it."""

    name: str
    key_type: pa.DataType
    weighted: bool
    column_types: dict[str, pa.DataType]

    @property
    def integer_keys(self) -> bool:
        return bool(pa.types.is_integer(self.key_type))


@dataclass(frozen=True)
class Scratch:
    """The folder of one build's shuffle files. A file is named after its kind and its block or partition."""

    folder: Location
    partitions: int

    def file(self, kind: str, owner: str | int = "all") -> Location:
        return self.folder / f"{owner}.{kind}"

    def files(self, kind: str) -> list[Location]:
        """Those of every owner, in the order of their names."""
        return list_files(self.folder, f".{kind}")

    def buckets(self, runner: Runner, kind: str, owners: Iterable[str | int], count: int) -> list[Bucket]:
        """The input of each of `count` reducers, from the files of this kind that the owners wrote."""
        return buckets_of(runner, [self.file(kind, owner) for owner in owners], count)

    def write(self, kind: str, owner: str | int, **columns: Any) -> None:
        write_buckets(self.file(kind, owner), [pa.record_batch(columns)])

    def read(self, kind: str, owner: str | int, bucket: int = 0) -> dict[str, NDArray[Any]]:
        """The numeric columns of a bucket, read-only."""
        return arrays_of(read_bucket(self.file(kind, owner), bucket))

    def read_shared(self, kind: str, owner: str | int = "all") -> dict[str, NDArray[Any]]:
        """The same for a file that many tasks read, and that each node therefore fetches only once."""
        return arrays_of(read_shared(self.file(kind, owner)))

    def spill(self, name: str, block: Block) -> SpilledBlock:
        """Stores a block, its keys reordered by partition. `name` is the same each time a task is run."""
        # These load numba, which the driver never needs.
        from pregel.graph.building.ends import renumber_and_count
        from pregel.graph.hashing import partitions_of

        count, is_integer = len(block.keys), pa.types.is_integer(block.keys.type)
        order, boundaries = bucket_order(partitions_of(block.keys, self.partitions), self.partitions)
        moved = np.empty(count, np.int32)
        moved[order] = np.arange(count, dtype=np.int32)
        sources, targets, outbound, inbound = renumber_and_count(block.sources, block.targets, moved)

        keys = {
            "key": narrowed(block.keys.to_numpy()) if is_integer else block.keys,
            "outbound": narrowed(outbound),
            "inbound": narrowed(inbound),
            "flags": np.full(count, PRESENT, np.uint8) if block.flags is None else block.flags,
        }
        write_buckets(self.file("keys", name), slice_buckets(pa.record_batch(keys).take(order), boundaries))
        weights = {} if block.weights is None else {"weight": block.weights}
        self.write("edges", name, source=sources, target=targets, **weights)
        if block.columns:
            write_buckets(self.file("cells", name), [pa.record_batch(dict(block.columns))])
        if metadata := block.metadata:
            rows = {column: np.where(old < 0, old, moved[old]) for column, old in metadata.key_rows.items()}
            self.write("metadata", name, **rows, **metadata.numbers)
        types = {column: cells.type for column, cells in block.columns.items()}
        return SpilledBlock(name, key_type(block.keys.type), block.weights is not None, types)

    def read_cells(self, block: SpilledBlock) -> dict[str, pa.Array]:
        if not block.column_types:
            return {}
        batch = read_bucket(self.file("cells", block.name))
        return dict(zip(batch.schema.names, batch.columns, strict=True))

    def spill_as_text(self, block: SpilledBlock) -> SpilledBlock:
        """Stores a block of integer keys again, for a graph whose other blocks have text."""
        keys, edges = read_all_buckets(self.file("keys", block.name)), self.read("edges", block.name)
        spelled, flags = keys["key"].combine_chunks().cast(pa.large_string()), keys["flags"].to_numpy()
        text = Block(spelled, edges["source"], edges["target"], edges.get("weight"), flags)
        text = text._replace(columns=self.read_cells(block))
        return self.spill(f"{block.name}-text", text)


def narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """The integers in as few bytes as they need, so that less is shuffled."""
    if numbers.min(initial=0) < 0 or (highest := numbers.max(initial=0)) >= 2**32:
        return numbers
    return numbers.astype(np.min_scalar_type(highest))


def arrays_of(batch: pa.RecordBatch) -> dict[str, NDArray[Any]]:
    return {name: batch[name].to_numpy() for name in batch.schema.names}
