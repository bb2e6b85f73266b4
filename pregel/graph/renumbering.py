"""The ids and slots that vertices get when others are left out. Each keeps its partition and its order."""

import functools
import itertools

import numpy as np
from numpy.typing import NDArray

from pregel.graph.stored import ID_OF_SLOT, SLOT_OF_ID, StoredGraph


class Renumbering:
    def __init__(self, graph: StoredGraph, kept: NDArray[np.bool_]) -> None:
        """`kept` has a flag for each of the graph's ids."""
        self._graph, self.kept = graph, kept
        self._kept_slots = kept.take(graph.array(ID_OF_SLOT))
        sizes = [int(np.count_nonzero(part)) for part in np.split(self._kept_slots, graph.starts[1:-1])]
        self.starts = [0, *itertools.accumulate(sizes)]

    @property
    def new_ids(self) -> NDArray[np.int32]:
        """For each old id, the new one or -1."""
        return new_numbers(self.kept)

    @functools.cached_property
    def new_slots(self) -> NDArray[np.int32]:
        """For each old slot, the new one or -1."""
        return new_numbers(self._kept_slots)

    @functools.cached_property
    def id_of_slot(self) -> NDArray[np.uint32]:
        return _read_only(self.new_ids.take(self._graph.array(ID_OF_SLOT)[self._kept_slots]))

    @functools.cached_property
    def slot_of_id(self) -> NDArray[np.uint32]:
        return _read_only(self.new_slots.take(self._graph.array(SLOT_OF_ID)[self.kept]))


def new_numbers(kept: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Numbers the kept items from 0. The others get -1."""
    return np.where(kept, kept.cumsum(dtype=np.int32) - 1, np.int32(-1))


def _read_only(numbers: NDArray[np.int32]) -> NDArray[np.uint32]:
    """Makes it like a mapped file. To numba, a writable array is another type, which needs other kernels."""
    numbers.flags.writeable = False
    return numbers.view(np.uint32)
