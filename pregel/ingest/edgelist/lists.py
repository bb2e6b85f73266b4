"""What the reader of any format of edge list provides."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.graph.building.builder import MAX_KEYS
from pregel.ingest.columns import EdgeColumns
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import input_splits

MAX_BLOCK_ROWS = 1 << 22
_MEMORY_PER_BLOCK_BYTE = 24  # With short rows, a mapper needs this many times its block's size in memory.
_MAX_BLOCK_BYTES = 32 << 20


@dataclass(frozen=True)
class EdgeList:
    """One file, opened."""

    file: InputFile
    directed: bool
    _: KW_ONLY
    format: str = "text"  # as the report names it
    multigraph: bool = False  # whether the file declares that its repeats are parallel edges
    text_columns: frozenset[str] = frozenset()  # No other type is inferred for these.
    notations: Mapping[str, str] = field(default_factory=dict)  # each column's decimal mark or date order
    may_have_total: bool = True  # whether the last row may be a row of totals
    prefixes: tuple[str, str] = ("", "")  # These are put before the keys of the sources and of the targets.
    id_spaces: tuple[str, str] | None = None  # Neo4j's id spaces of the sources and of the targets

    has_columns: ClassVar[bool] = True  # whether its edges are the rows of a table

    @property
    def label(self) -> str:
        """What a warning calls it."""
        return self.file.path.name

    @property
    def has_typed_keys(self) -> bool:
        """Whether keys that are text are meant as text, even if they all look like integers."""
        return False

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        """The file's input splits, in order, each with about how many of the file's bytes it covers."""
        splits = input_splits([self.file], cpus, block_bytes(memory_budget))
        return [(split, split.end - split.start) for split in splits]

    def read(self, split: Any, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        """Yields the split's edges, and adds the lines that it has read to `counts["lines"]`.

        It may raise `BadRow` with a line counted from the split's start, or `BadInput`, or `Reread`.
        """
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """What the report says of how the file was read."""
        return {"format": self.format}

    def columns(self) -> EdgeColumns:
        """What was decided about its columns, if it has any."""
        return EdgeColumns()

    def kinds(self) -> tuple[str, str] | None:
        """The kinds of its sources and of its targets, if ids of different kinds may collide."""
        found = self.columns()
        is_in_doubt = found.two_kinds and not any(self.prefixes)
        return self.id_spaces or (found.ends.names if found.ends and is_in_doubt else None)

    def estimated_edges(self) -> int:
        """The number of lines, estimated from the length of those at the file's start."""
        head = self.file.head(1 << 16)
        return self.file.unpacked_size() * head.count(b"\n") // max(len(head), 1)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        """The warnings that can be given only once the whole file has been read."""
        return []


def block_bytes(memory_budget: int) -> int:
    return min(max(memory_budget // _MEMORY_PER_BLOCK_BYTE, 1 << 16), _MAX_BLOCK_BYTES)


def numbered_vertices(count: int) -> Iterator[Block]:
    """The vertices from 1 to `count`, which a header has declared."""
    for first in range(1, count + 1, MAX_BLOCK_ROWS):
        yield Block(pa.array(np.arange(first, min(first + MAX_BLOCK_ROWS, count + 1))))


def check_declared(file: InputFile, vertices: int) -> None:
    if vertices > MAX_KEYS:
        raise BadInput(f"{file.path} declares {vertices:,} vertices, and the limit is {MAX_KEYS:,}")
    file.check_unpacked(8 * vertices, file.size)


class NoEdges(BadInput):
    """The input has neither edges nor vertices."""


class Reread(Exception):
    """The file is not as its start suggested, and must be read again as `source` describes it."""

    def __init__(self, source: EdgeList) -> None:
        super().__init__(source)
        self.source = source
