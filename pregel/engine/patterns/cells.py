"""Reads the columns of a pattern's vertices and edges, and evaluates formulas on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.patterns.conditions import Conditions, Formula
from pregel.engine.patterns.names import KEY, Reference
from pregel.graph.columns import nan_as_null
from pregel.graph.table import BATCH_ROWS

Reader = Callable[[Reference, slice], pa.Array]
"""Gives a column's cells for some of the rows. A column of keys, without its part, comes as ids."""


class Evaluator:
    def __init__(self, conditions: Conditions) -> None:
        self._conditions, self._table = conditions, conditions.table

    def vertex_cells(self, column: str, slots: NDArray[Any], is_for_filter: bool = True) -> pa.Array:
        """A filter reads texts faster from a dictionary."""
        ids, vertices = self._table.ids.take(slots), self._table.vertices
        if column == KEY:
            return pa.array(ids)
        return (vertices.encoded_column if is_for_filter else vertices.column)(column).take(ids)

    def passes(self, formula: Formula, read: Reader, rows: int) -> NDArray[np.bool_]:
        assert formula.select is not None
        flags = np.empty(rows, bool)
        for batch in batches(rows):
            columns = self._inputs(formula, read, batch)
            flags[batch] = self._conditions.sandbox.passes(formula.select, columns, batch.stop - batch.start)
        return flags

    def values(self, formula: Formula, read: Reader, rows: int) -> list[pa.Array]:
        """The values for all the rows, in one or more parts. NaN counts as null."""
        parts = []
        for batch in batches(rows) or [slice(0, 0)]:
            columns = self._inputs(formula, read, batch)
            if formula.select is None:
                parts.append(nan_as_null(columns[0][1]))
            else:
                values = self._conditions.sandbox.values(formula.select, columns, batch.stop - batch.start)
                parts.append(values.combine_chunks())
        return parts

    def decoded(self, reference: Reference, read: Reader, rows: slice) -> pa.Array:
        """The cells as a user sees them: keys in place of ids, and only the part that is asked for."""
        column, _, part = reference.column.partition("\0")
        cells = read(Reference(reference.element, column), rows)
        if cells.type == pa.uint32():  # No stored column has this type, so these are ids.
            cells = self._table.keys.take(cells)
        return cells.field(part) if part else cells

    def _inputs(self, formula: Formula, read: Reader, rows: slice) -> list[tuple[str, pa.Array]]:
        return [(reference.column, self.decoded(reference, read, rows)) for reference in formula.inputs]


def batches(rows: int) -> list[slice]:
    return [slice(first, min(first + BATCH_ROWS, rows)) for first in range(0, rows, BATCH_ROWS)]
