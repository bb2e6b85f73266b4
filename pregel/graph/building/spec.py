"""What kind of graph to build from the blocks, and which of their keys become its vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.graph.building.blocks import PRESENT, Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.repeats import Aggregate
from pregel.graph.stored import Repeats
from pregel.mapreduce.runner import Runner
from pregel.storage import Checksums, Location


class VertexRule:
    """By this rule every key is a vertex. A wiki has a subclass, for its redirects and red links."""

    needed_flags = PRESENT  # The text of a key with none of these flags is not kept.
    drop_reasons: tuple[str, ...] = ()  # Edges to keys that are no vertices are counted under these names.
    lack = "no vertices"  # what an error says of an input that leaves none

    def resolve(
        self,
        runner: Runner,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        cuts: Sequence[Any],
    ) -> tuple[Sequence[SpilledBlock], dict[str, int]]:
        """Runs the stages that decide what each key means. Returns the blocks of edges, and report counts.

        `cuts` are the keys at which each range of sorted keys begins, after the first.
        """
        return blocks, {}

    def choice(self, scratch: Scratch, partition: int) -> dict[str, NDArray[Any]]:
        """For each of a partition's keys, its `outbound` and `inbound` edges in the input.

        An array `dropped` may add, for each, 0 if it is a vertex, or else 1 plus an index of `drop_reasons`.
        """
        return scratch.read("counts", partition)

    def numbers_of_rows(
        self, scratch: Scratch, block: SpilledBlock, index: int, key_numbers: KeyNumbers
    ) -> NDArray[np.int32]:
        """The key that each of a block's rows stands for. Edges from a row that has -1 do not count."""
        return key_numbers.of_rows(index)

    def store_aliases(self, runner: Runner, scratch: Scratch, folder: Location, ranges: int) -> Checksums:
        """Stores the other names of the vertices, once those have their ids."""
        return {}


@dataclass(frozen=True)
class GraphSpec:
    directed: bool = True
    repeats: Repeats | None = None  # `sum` weighs edges without a weight by their count.
    keeps_rows: bool = False
    """Whether each row is an edge without a rule. The two directions of an undirected edge are still one."""
    self_loops: bool = True
    vertices: VertexRule = field(default_factory=VertexRule)
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)  # Other columns must agree in repeats.
    facts: Mapping[str, Any] = field(default_factory=dict)  # more for the manifest
