"""Edges in the form in which they are sorted, merged and written.

An edge is packed into one int64, with the slot that owns it in the high half and the neighbor's slot in the
low half. Sorting those integers then puts the edges in the order in which they are stored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

LOW = 0xFFFFFFFF

_FEW = 1 << 15  # numpy sorts fewer edges in less time than it takes to load compiled code.


def pack(high: NDArray[Any], low: NDArray[Any]) -> NDArray[np.int64]:
    packed = high.astype(np.int64)
    packed <<= 32
    packed |= low
    return packed


@dataclass
class PackedEdges:
    ends: NDArray[np.int64]
    weights: NDArray[np.float64] | None = None
    columns: Mapping[str, pa.Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ends)

    @classmethod
    def joined(cls, parts: Sequence["PackedEdges"]) -> "PackedEdges":
        """The parts have the same columns. If the first has weights, an edge without one weighs 1."""
        first, weights = parts[0], None
        if first.weights is not None:
            weights = np.concatenate([np.ones(len(p)) if p.weights is None else p.weights for p in parts])
        columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in first.columns}
        return cls(np.concatenate([part.ends for part in parts]), weights, columns)

    def take(self, positions: NDArray[np.integer]) -> "PackedEdges":
        return self._moved(self.ends.take(positions), positions)

    def reversed(self) -> "PackedEdges":
        """The same edges, owned by their other ends."""
        return PackedEdges(pack(self.ends & LOW, self.ends >> 32), self.weights, self.columns)

    def sorted(self, may_overwrite: bool = False) -> "PackedEdges":
        """Sorts stably, so that repeats stay in the order of the input, however that was split."""
        if not self._has_cells:
            ends = self.ends if may_overwrite else self.ends.copy()
            ends.sort()
            return PackedEdges(ends)
        if len(self) < _FEW:
            return self.take(np.argsort(self.ends, kind="stable"))
        from pregel.graph import sorting  # This loads numba, which the driver never needs.

        return self._moved(*sorting.radix_sorted(self.ends))

    def bucketed(
        self, first_slots: Sequence[int], reverse: bool = False
    ) -> tuple["PackedEdges", NDArray[np.int64]]:
        """Groups the edges stably by the range of slots that owns them, and gives the boundaries.

        With `reverse`, the edges are reversed first.
        """
        if len(self) < _FEW:
            edges = (self.reversed() if reverse else self).sorted()
            return edges, np.searchsorted(edges.ends, np.array(first_slots, np.int64) << 32)
        from pregel.graph import sorting

        ends, order, boundaries = sorting.bucketed(self.ends, np.array(first_slots), reverse, self._has_cells)
        return self._moved(ends, order), boundaries

    @property
    def _has_cells(self) -> bool:
        return self.weights is not None or bool(self.columns)

    def _moved(self, ends: NDArray[np.int64], order: NDArray[np.integer]) -> "PackedEdges":
        weights = None if self.weights is None else self.weights.take(order)
        return PackedEdges(ends, weights, {name: cells.take(order) for name, cells in self.columns.items()})

    def to_batch(self) -> pa.RecordBatch:
        weights = pa.nulls(len(self)) if self.weights is None else self.weights
        return pa.record_batch([self.ends, weights, *self.columns.values()], ["", "", *self.columns])

    @classmethod
    def from_batch(cls, batch: pa.RecordBatch) -> "PackedEdges":
        ends, weights, *cells = batch.columns
        columns = dict(zip(batch.schema.names[2:], cells, strict=True))
        return cls(ends.to_numpy(), None if weights.type == pa.null() else weights.to_numpy(), columns)
