"""A program's column parameters, as `self.risk[vertex]` and `self.amount[edge]` read them."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.arrays import items_of
from pregel.compiler.memory import StringArray, Struct, StructArray
from pregel.compiler.primitives import as_int, id_of
from pregel.engine.plan import parameter_file
from pregel.engine.protocol import Assignment
from pregel.engine.topology.edges import OUT_SIDE, SIDES, Cursor
from pregel.engine.topology.partitions import Partitions
from pregel.graph import columns
from pregel.mapreduce.shuffle import read_bucket
from pregel.program.declaration import Parameter


def _remainders(cells: pa.Array) -> NDArray[np.int64]:
    """What each cell loses by becoming a float. The array is empty if no cell is large enough to lose any."""
    if cells.type == pa.int64() or pa.types.is_timestamp(cells.type):
        whole = columns.as_numbers(cells, pa.int64())
        if whole.max(initial=0) > 2**53 or whole.min(initial=0) < -(2**53):
            # Only halves of the floats fit an int64, since the greatest integers round up to 2**63.
            halves = whole.astype(np.float64) / 2
            return np.asarray(whole - np.floor(halves).astype(np.int64) - np.ceil(halves).astype(np.int64))
    return np.zeros(0, np.int64)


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
        self.remainders = _remainders(cells) if kind is float else np.zeros(0, np.int64)
        self.is_rounded = int(len(self.remainders) > 0)
        self.cell: Callable[[Any, int], Any]
        if kind is str:
            encoded = cells.cast(columns.TEXT).fill_null("").dictionary_encode()
            self.values, self.texts = encoded.indices.to_numpy(), StringArray(encoded.dictionary)
            self.cell = lambda column, at: column.texts[column.values[at]]
        elif get_args(kind):
            lists = columns.convert(
                cells, pa.large_list(pa.float64() if get_args(kind)[0] is float else pa.int64())
            )
            self.offsets, self.values = lists.offsets.to_numpy(), lists.values.fill_null(0).to_numpy()
            self.cell = lambda column, at: items_of(column.values, column.offsets[at], column.offsets[at + 1])
        else:
            self.values = columns.as_numbers(cells, pa.float64() if kind is float else pa.int64())
            self.cell = lambda column, at: column.values[at]
            if kind is bool:
                self.cell = lambda column, at: column.values[at] != 0
        self.read: Callable[[Any, int], Any] = lambda column, at: column.cell(column, at)
        if parameter.nullable:
            self.read = lambda column, at: column.cell(column, at) if column.valid[at] else None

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
        self._sides, self._null, self._totals = column.sides, column.null, column.totals
        self._is_weight = column.is_weight
        self.is_temporal, self.is_integral = column.is_temporal, column.is_integral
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

    def remainder(self, edge: Any) -> int:
        if self._adds_edges and edge.position < 0:
            return 0
        cells = self._sides[2 * self._cursor.partition + (edge.position & 1)]
        return as_int(cells.remainders[edge.position >> 1]) if cells.is_rounded else 0

    def total(self, vertex: Any) -> float:
        """The sum is cached until an edge is added or removed."""
        edges, slot = self._cursor.edges(OUT_SIDE), self._cursor.slot
        is_unchanged = not (edges.mutated or edges.rebuilt)
        total: float = self._totals[slot] if is_unchanged else 0.0
        if total == 0:
            for edge in vertex.edges:
                total += self[edge] or 0
            if is_unchanged:
                self._totals[slot] = total
        return total


class OpenEdgeColumn(NamedTuple):
    """What all threads share of an edge column."""

    sides: StructArray[ColumnCells]
    null: ColumnCells  # the cell of an added edge
    totals: NDArray[np.float64]  # by slot
    is_weight: bool
    holds_floats: bool  # as the program reads it
    is_temporal: bool  # This and the next are about the stored type.
    is_integral: bool


def open_column(name: str, assignment: Assignment, partitions: Partitions) -> Callable[[Cursor], Struct]:
    """Returns a function that makes a thread's reader. An optional column that was not given has no cells."""
    parameter, column = assignment.code.declaration.parameters[name], assignment.arguments.get(name)
    if parameter.column == "vertex":
        if (file := parameter_file(assignment.scratch, name)).exists():
            given = read_bucket(file).column(0)
        else:
            given = pa.nulls(0) if column is None else partitions.graph.vertex_column(column)
        cells = ColumnCells(given, parameter)
        return lambda _: VertexCells(cells)
    if column is None:
        sides = StructArray([ColumnCells(pa.nulls(0), parameter)])
    else:
        stored = [
            [
                ColumnCells(partitions.edge_cells(column, partition, side, assignment.scratch), parameter)
                for side in SIDES[: 1 + partitions.directed]
            ]
            for partition in partitions.numbers
        ]
        sides = StructArray([both[side] for both in stored for side in (0, -1)])
    is_weight = column not in partitions.graph.edge_columns
    null, totals = ColumnCells(pa.nulls(1), parameter), np.zeros(partitions.slots.stop)
    stored_type = partitions.graph.edge_columns.get(column or "")
    is_temporal = stored_type in ("date", "timestamp")
    is_integral = is_temporal or stored_type in ("integer", "boolean")
    opened = OpenEdgeColumn(sides, null, totals, is_weight, parameter.kind is float, is_temporal, is_integral)
    return lambda cursor: EdgeCells(opened, cursor)
