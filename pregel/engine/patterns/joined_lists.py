"""Copies the partitions' parts of a search's lists into one array, which the compiled search reads."""

from collections.abc import Sequence

import numpy as np

from pregel.engine.patterns.edge_lists import ListSpec
from pregel.engine.patterns.index import Index
from pregel.engine.patterns.planning import PlannedStep

PIECE_EDGES = 1 << 18


class JoinedLists:
    """A list that is read only at the **root**, the first vertex of a match, is copied on demand.

    So a search that stops at its limit copies little of such a list, and each worker copies only its share.
    """

    def __init__(self, index: Index, specs: Sequence[ListSpec]) -> None:
        """The first step's list comes first."""
        parts = [(number, part) for number, spec in enumerate(specs) for part in index.lists(spec)]
        positions = np.cumsum([0, *(len(part.neighbors) for _, part in parts)])
        self.neighbors = index.budget.for_edges(int(positions[-1]), np.uint32)
        offsets = index.budget.for_edges(len(specs) * (index.graph.vertices + 1), np.int64)
        self.offsets = offsets.reshape(len(specs), -1)

        def shift_offsets(at: int) -> None:
            number, part = parts[at]
            np.add(
                part.offsets, positions[at], out=self.offsets[number, part.slots.start : part.slots.stop + 1]
            )

        index.map(shift_offsets, range(len(parts)))
        self._pieces = [
            part.neighbors[first : first + PIECE_EDGES]
            for _, part in parts
            for first in range(0, len(part.neighbors), PIECE_EDGES)
        ]
        self._starts = np.cumsum([0, *map(len, self._pieces)])
        self._is_copied = np.zeros(len(self._pieces), bool)

        read_elsewhere = _read_beyond_the_root(index.steps)
        self._root_offsets = []
        for spec, own in zip(specs, self.offsets, strict=True):
            if spec in read_elsewhere:
                index.map(self._copy, self._missing_pieces(own[0], own[-1]))
            else:
                self._root_offsets.append(own)

    def copy_for_roots(self, begin: int, end: int) -> None:
        """Copies what the search reads while its first step is between these positions."""
        first_root, last_root = self.offsets[0].searchsorted([begin, end - 1], side="right") - 1
        for own in self._root_offsets:
            for piece in self._missing_pieces(own[first_root], own[last_root + 1]):
                self._copy(piece)

    def _missing_pieces(self, begin: int, end: int) -> list[int]:
        pieces = range(self._starts.searchsorted(begin, side="right") - 1, self._starts.searchsorted(end))
        return [piece for piece in pieces if not self._is_copied[piece]]

    def _copy(self, piece: int) -> None:
        """Two threads may copy a piece at once. They write the same values, so neither needs to wait."""
        self.neighbors[self._starts[piece] : self._starts[piece + 1]] = self._pieces[piece]
        self._is_copied[piece] = True


def _read_beyond_the_root(steps: Sequence[PlannedStep]) -> set[ListSpec]:
    root, tests = steps[0].source, [test for step in steps for test in step.tests]
    return {
        *(step.spec for step in steps if step.source != root),
        *(test.spec for test in tests if test.anchor != root),
        *(test.second for test in tests if test.second),
    }
