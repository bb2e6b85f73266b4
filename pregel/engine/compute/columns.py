"""A program's column parameters, as `self.risk[vertex]` and `self.amount[edge]` read them."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.arrays import items_of
from pregel.compiler.memory import Struct, Table, Texts
from pregel.compiler.primitives import id_of
from pregel.engine.plan import parameter_file
from pregel.engine.protocol import Assignment
from pregel.engine.topology.edges import OUT_SIDE, SIDES, Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.graph import columns
from pregel.mapreduce.shuffle import read_bucket
from pregel.program.declaration import Parameter


class ColumnCells(Struct):
    """Cells that all threads share. Numbers without nulls, in the type that is wanted, stay in their file."""

    def __init__(self, cells: pa.Array, parameter: Parameter) -> None:
        super().__init__()
        self.size, kind = len(cells), parameter.kind
        self.valid = (
            np.asarray(cells.is_valid()).view(np.uint8) if parameter.nullable else np.zeros(0, np.uint8)
        )
        if cells.null_count == len(cells):
            cells = pa.nulls(len(cells))
        self.cell: Callable[[Any, int], Any]
        if kind is str:
            encoded = cells.cast(columns.TEXT).fill_null("").dictionary_encode()
            self.values, self.texts = encoded.indices.to_numpy(), Texts(encoded.dictionary)
            self.cell = lambda own, index: own.texts[own.values[index]]
        elif get_args(kind):
            lists = columns.convert(
                cells, pa.large_list(pa.float64() if get_args(kind)[0] is float else pa.int64())
            )
            self.offsets, self.values = lists.offsets.to_numpy(), lists.values.fill_null(0).to_numpy()
            self.cell = lambda own, at: items_of(own.values, own.offsets[at], own.offsets[at + 1])
        else:
            self.values = columns.as_numbers(cells, pa.float64() if kind is float else pa.int64())
            self.cell = (
                (lambda own, at: own.values[at] != 0) if kind is bool else (lambda own, at: own.values[at])
            )
        self.read: Callable[[Any, int], Any] = (
            (lambda own, index: own.cell(own, index) if own.valid[index] else None)
            if parameter.nullable
            else (lambda own, index: own.cell(own, index))
        )

    def at(self, index: int) -> Any:
        if not 0 <= index < self.size:
            raise IndexError("the column has no cell for that vertex or edge")
        return self.read(self, index)


class VertexCells(Struct):
    """Indexed by the vertex, or by any vertex's id."""

    def __init__(self, cells: ColumnCells) -> None:
        super().__init__()
        self._cells = cells

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, vertex: Any) -> Any:
        return self._cells.at(id_of(vertex))


class EdgeCells(Struct):
    """Indexed by an edge of the computing vertex. `sides` is in the order of the cursor's."""

    _adds_edges: bool
    _holds_floats: bool

    def __init__(self, column: "OpenEdgeColumn", cursor: Cursor) -> None:
        super().__init__()
        self._constants(_adds_edges=cursor.adds_edges, _holds_floats=column.holds_floats)
        self._sides, self._null, self._totals, self._is_weight, _ = column
        self._cursor = cursor

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, edge: Any) -> Any:
        if self._adds_edges:
            if self._holds_floats and self._is_weight:
                return edge.weight
            if edge.position < 0:
                return self._null.at(0)
        return self._sides[2 * self._cursor.partition + (edge.position & 1)].at(edge.position >> 1)

    def total(self, vertex: Any) -> float:
        """The sum is remembered for as long as the edges are the stored ones."""
        edges, slot = self._cursor.edges(OUT_SIDE), self._cursor.slot
        lasts = not (edges.mutated or edges.rebuilt)
        total: float = self._totals[slot] if lasts else 0.0
        if total == 0:
            for edge in vertex.edges:
                total += self[edge] or 0
            if lasts:
                self._totals[slot] = total
        return total


class OpenEdgeColumn(NamedTuple):
    """What all threads share of an edge column."""

    sides: Table[ColumnCells]
    null: ColumnCells  # the cell of an added edge
    totals: NDArray[np.float64]  # by slot
    is_weight: bool
    holds_floats: bool


def open_column(name: str, assignment: Assignment, partitions: Partitions) -> Callable[[Cursor], Struct]:
    """Returns what makes each thread's reader. An optional column that was not given has no cells."""
    parameter, column = assignment.code.declaration.parameters[name], assignment.arguments.get(name)
    if parameter.column == "vertex":
        if (file := parameter_file(assignment.scratch, name)).exists():
            given = read_bucket(file).column(0)
        else:
            given = pa.nulls(0) if column is None else partitions.graph.vertex_column(column)
        cells = ColumnCells(given, parameter)
        return lambda _: VertexCells(cells)
    if column is None:
        sides = Table([ColumnCells(pa.nulls(0), parameter)])
    else:
        stored = [
            [
                ColumnCells(partitions.edge_cells(column, partition, side, assignment.scratch), parameter)
                for side in SIDES[: 1 + partitions.directed]
            ]
            for partition in partitions.numbers
        ]
        sides = Table([own[side] for own in stored for side in (0, -1)])
    is_weight = column not in partitions.graph.edge_columns
    null, totals = ColumnCells(pa.nulls(1), parameter), np.zeros(partitions.slots.stop)
    opened = OpenEdgeColumn(sides, null, totals, is_weight, parameter.kind is float)
    return lambda cursor: EdgeCells(opened, cursor)
