"""What kind of graph to build from the blocks, and which of their keys become its vertices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.graph.building.blocks import PRESENT, KeyRows, Scratch, SpilledBlock
from pregel.graph.building.distinct import KeyNumbers
from pregel.graph.repeats import Aggregate
from pregel.graph.stored import Repeats
from pregel.mapreduce.runner import Runner


class VertexChoice(NamedTuple):
    """Keys are named by their numbers among all distinct keys."""

    is_vertex: NDArray[np.bool_]
    aliases: NDArray[np.int32]  # An edge to one of these keys leads to the key that `meanings` has for it.
    meanings: NDArray[np.int32]
    drop_reasons: NDArray[np.int8]  # For a key that is no vertex, this indexes the rule's `drop_reasons`.
    counts: dict[str, int]  # for the report
    inbound: NDArray[np.uint32] | None = None  # each key's edges in, if the blocks of keys did not count them


class VertexRule:
    """By this rule every key is a vertex. A source that knows better has a subclass."""

    needed_flags = PRESENT  # A key with none of these is neither a vertex nor an alias.
    drop_reasons: tuple[str, ...] = ()  # Edges to keys that are no vertices are counted under these names.
    has_aliases = False
    lack = "no vertices"  # what an error says of an input that leaves none

    def edge_blocks(
        self, runner: Runner, scratch: Scratch, blocks: Sequence[SpilledBlock], key_numbers: KeyNumbers
    ) -> Sequence[SpilledBlock]:
        """The blocks that have the edges. Edges that came without keys are matched to them here."""
        return blocks

    def choose(
        self,
        scratch: Scratch,
        blocks: Sequence[SpilledBlock],
        key_numbers: KeyNumbers,
        flags: NDArray[np.uint8],
        mentions: NDArray[np.int64],
    ) -> VertexChoice:
        """Only a rule that `has_aliases` is asked.

        It also corrects `mentions`, so that no vertex has more edges than it has those.
        """
        raise NotImplementedError

    def slots_of_rows(self, scratch: Scratch, block: int, key_numbers: KeyNumbers) -> NDArray[np.int32]:
        """The slots that the ends of a block's edges index."""
        return scratch.read_shared("slots")["slot"][key_numbers.of_rows(block)]

    def void_sources(self, scratch: Scratch, block: int) -> KeyRows:
        """The rows of a block's keys whose edges do not count."""
        return np.zeros(0, np.int32)

    def files(self) -> dict[str, bytes]:
        """What else the graph's folder holds."""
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
