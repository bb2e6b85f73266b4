"""Turns a batch of matches into rows: it applies the rest of the filter, and reads the selected columns."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.engine.patterns.cells import Reader
from pregel.engine.patterns.index import Index
from pregel.engine.patterns.layout import Layout
from pregel.engine.patterns.names import Reference
from pregel.engine.results.columns import narrowest_type
from pregel.graph.stored import SLOT_OF_ID

Matches = NDArray[np.int64]
"""It has a line for each of `needed_elements`, and a column for each match."""


def needed_elements(index: Index) -> list[int]:
    conditions = index.conditions
    if index.clique:
        return list(range(len(index.clique)))
    inputs = conditions.rest.inputs if conditions.rest else ()
    return sorted({element for element, _ in (*conditions.selected.values(), *inputs)})


class RowMaker:
    def __init__(self, index: Index, layout: Layout) -> None:
        self._index, self._layout, self._elements = index, layout, needed_elements(index)
        self._rest, self._selected = index.conditions.rest, index.conditions.selected
        self._vertices = len(index.conditions.pattern.vertices)
        self._slot_of_id = index.graph.array(SLOT_OF_ID)
        self._edge_columns: dict[tuple[int, str], pa.Array] = {}  # by their list's `id`, and their name
        self._columns = {
            (element, name): self._edge_column(element, name)
            for element, column in (*self._selected.values(), *(self._rest.inputs if self._rest else ()))
            for name in [column.partition("\0")[0]]
            if element >= self._vertices
        }

    def passing(self, matches: Matches) -> NDArray[np.bool_]:
        """Call this only if the filter has a rest."""
        assert self._rest is not None
        return self._index.evaluator.passes(self._rest, self._reader(matches, True), matches.shape[1])

    def batch(self, matches: Matches) -> pa.RecordBatch:
        """Keys stay ids, and integers may be narrow."""
        read, everything = self._reader(self._in_key_order(matches), False), slice(None)
        columns = {
            name: self._index.evaluator.decoded(own, read, everything)
            if "\0" in own.column
            else read(own, everything)
            for name, own in self._selected.items()
        }
        return pa.record_batch(columns)

    def _reader(self, matches: Matches, is_for_filter: bool) -> Reader:
        def read(reference: Reference, rows: slice) -> pa.Array:
            bound = matches[self._elements.index(reference.element), rows]
            if reference.element < self._vertices:
                return self._index.evaluator.vertex_cells(reference.column, bound, is_for_filter)
            cells, start = self._columns[reference]
            cells = pc.take(cells, bound - start if start else bound, boundscheck=False)
            return (
                cells.cast(pa.int64()) if is_for_filter and pa.types.is_signed_integer(cells.type) else cells
            )

        return read

    def _edge_column(self, edge: int, name: str) -> tuple[pa.Array, int]:
        """The cells for the edge's list, and the position of the first."""
        parts, start = self._layout.list_of(edge)
        if (key := (id(parts), name)) not in self._edge_columns:
            cells = pa.chunked_array(self._index.map(lambda part: part.column(name), parts))
            if cells.type == pa.int64():
                extremes = [extreme or 0 for extreme in pc.min_max(cells).as_py().values()]
                cells = cells.cast(pa.from_numpy_dtype(narrowest_type(np.array(extremes))), safe=False)
            self._index.budget.require(cells.nbytes, "columns")
            self._edge_columns[key] = self._index.budget.count(cells.combine_chunks())
        return self._edge_columns[key], start

    def _in_key_order(self, matches: Matches) -> Matches:
        """A clique's vertices are found in the order of their degrees, and asked for in that of the keys."""
        if not self._index.clique:
            return matches
        ids = list(self._index.conditions.table.ids.take(matches))
        for low, high in itertools.combinations(range(len(ids)), 2):
            ids[low], ids[high] = np.minimum(ids[low], ids[high]), np.maximum(ids[low], ids[high])
        ordered = np.empty_like(matches)
        ordered[self._index.clique] = self._slot_of_id.take(ids)
        return ordered
