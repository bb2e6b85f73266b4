"""What kind of graph to build from the blocks, and which of their keys become its vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.graph.building.blocks import PRESENT, Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.key_types import TEXT
from pregel.graph.repeats import Aggregate
from pregel.graph.stored import Repeats
from pregel.mapreduce.runner import Runner
from pregel.storage import Checksums, Location

Blocks = Sequence[SpilledBlock]
Splitters = Sequence[Any]  # the first key of each range of sorted keys, except for the first range


class VertexRule:
    """Decides which keys of the input become vertices. By default, all of them do.

    The builder calls the methods in this order. Wikis override them, to follow redirects and drop red links.
    """

    needed_flags = PRESENT  # A key with none of these flags cannot be a vertex, so its text is discarded.
    drop_reasons: tuple[str, ...] = ()  # the report's counters of edges to keys that are not vertices
    empty_error = "the input has no vertices, so there is no graph to store"

    def resolve(
        self, runner: Runner, scratch: Scratch, blocks: Blocks, numbers: KeyNumbers, splitters: Splitters
    ) -> tuple[Blocks, dict[str, int]]:
        """Runs any stages that the rule needs. Returns the blocks with the edges, and counts to report."""
        return blocks, {}

    def degrees(self, scratch: Scratch, partition: int) -> dict[str, NDArray[Any]]:
        """The arrays `outbound` and `inbound`, which count the input's edges at each key of the partition.

        An optional array `dropped` is 0 for a vertex, and `i + 1` for a key dropped for `drop_reasons[i]`.
        """
        return scratch.read("counts", partition)

    def store_aliases(self, runner: Runner, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        """Stores further names under which vertices can be looked up. `ranges` counts the ranges of keys."""
        return {}

    def numbers_of_rows(
        self, scratch: Scratch, block: SpilledBlock, index: int, numbers: KeyNumbers
    ) -> NDArray[np.int32]:
        """For each key of a block, the number of the key that it resolves to, or -1 to ignore its edges."""
        return numbers.of_rows(index)


@dataclass(frozen=True)
class GraphSpec:
    directed: bool = True
    repeats: Repeats | None = None  # With `sum`, an unweighted edge gets the number of its rows as weight.
    # If `repeats` is None, this keeps every row as an edge. In an undirected graph, a row from a to b and an
    # equal row from b to a are still one edge.
    keeps_rows: bool = False
    self_loops: bool = True
    vertices: VertexRule = field(default_factory=VertexRule)
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)  # Other columns must agree in repeats.
    facts: Mapping[str, Any] = field(default_factory=dict)  # further entries for the manifest
    key_type: pa.DataType = TEXT  # It is recorded only if it is wide. Blocks then hold encoded keys.
