"""A graph's vertices or edges as a table, filtered and sorted, and read whole or a page at a time."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.stored import StoredGraph
from pregel.graph.table import BATCH_ROWS, DEGREES, EdgeTable, GraphKind, VertexTable, refuse_hidden_degree
from pregel.operations.aggregates import comparable
from pregel.operations.models import Edges, Rows, Vertices

_MAX_SELECTED = 10_000  # To find more of the first rows, it is quicker to sort those at hand.
_EVERY_COLUMN = "*"


class _Passing(NamedTuple):
    """The rows of a batch that pass. Its rows are numbered from `first` on."""

    rows: Any
    first: int
    positions: NDArray[np.intp]


class Selection:
    """Every file is mapped when this is made, so the graph may be replaced while it is read."""

    def __init__(self, graph: StoredGraph, request: Rows) -> None:
        self._table = table = EdgeTable(graph) if request.of_edges else VertexTable(graph)
        self._keys = table.names[: 1 + request.of_edges]
        self._start = request.offset
        self._end = request.offset + (2**62 if request.limit is None else request.limit)
        self._filter, self._passed = None, 0
        if request.where is not None:
            from pregel.graph.filtering import Filter  # Only a filter needs DuckDB loaded.

            self._filter = Filter(request.where, table, "where")
        if isinstance(table, EdgeTable):
            self._sides = [table.side(partition, "out") for partition in range(graph.partitions)]
            for side in self._sides:
                for name in graph.edge_columns:
                    side.column(name)
        self._order = self._find_order(request)
        kind = GraphKind(graph.directed, graph.repeats == "keep", graph.facts["isolated"])
        fields = [(name, table.no_rows().column(name).type) for name in self._find_columns(request)]
        self.schema = pa.schema(fields, kind.metadata())

    def reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, self._wanted(self._passing()))

    def page(self) -> tuple[pa.Table, int]:
        """Also returns the number of all the rows that pass."""
        passing = self._passing()
        table = pa.Table.from_batches(self._wanted(passing), self.schema)
        for _ in passing:
            pass
        return table, self._passed

    def _names(self, given: str | list[str]) -> Iterator[str]:
        """A text may list several names with commas, unless it is itself the name of a column."""
        known = {name.casefold() for name in self._table.filter_names}
        for text in [given] if isinstance(given, str) else given:
            is_one = {text.casefold(), text.casefold().removeprefix("-")} & known
            yield from [text] if is_one else filter(None, map(str.strip, text.split(",")))

    def _find(self, name: str) -> str:
        """Edges also have the columns of their ends, as in `source.country`."""
        table, (end, _, column) = self._table, name.partition(".")
        is_own = name.casefold() in map(str.casefold, table.filter_names)
        if isinstance(table, EdgeTable) and column and end.lower() in self._keys and not is_own:
            return table.name_of_end(end.lower(), table.graph.find_column(column, "vertex", DEGREES))
        return table.graph.find_column(name, table.noun, table.filter_names)

    def _find_columns(self, request: Rows) -> Iterable[str]:
        names, stored = list(self._keys), self._table.names
        for name in self._names(_EVERY_COLUMN if request.columns is None else request.columns):
            names += stored if name == _EVERY_COLUMN else [self._find(name)]
        if isinstance(request, Vertices) and request.degrees:
            for name in DEGREES:
                refuse_hidden_degree(self._table.graph, name)
            names += DEGREES
        return dict.fromkeys(names)

    def _find_order(self, request: Rows) -> dict[str, str]:
        """Each column's direction. The keys break ties."""
        order: dict[str, str] = {}
        for given in self._names(request.order_by or []):
            is_descending = given.startswith("-") and given not in self._table.filter_names
            name = self._find(given[is_descending:])
            if pa.types.is_large_list(self._table.no_rows().column(name).type):
                raise BadParameter(f"cannot sort by {name!r}, which holds lists")
            order.setdefault(name, "descending" if is_descending else "ascending")
        for name in self._keys if order else ():
            order.setdefault(name, "ascending")
        return order

    def _batches(self) -> Iterator[tuple[Any, int]]:
        """Each batch, and the number of its first row."""
        batches: Iterator[Any]
        if isinstance(self._table, VertexTable):
            batches = self._table.batches()
        else:
            batches = (rows for side in self._sides for rows in side.batches(BATCH_ROWS))
        first = 0
        for rows in batches:
            yield rows, first
            first += len(rows)

    def _passing(self) -> Iterator[_Passing]:
        self._passed = 0
        for rows, first in self._batches():
            listed = rows.once() if isinstance(self._table, EdgeTable) else np.ones(len(rows), bool)
            positions = np.flatnonzero(listed & self._filter.passes(rows) if self._filter else listed)
            self._passed += len(positions)
            yield _Passing(rows, first, positions)

    def _wanted(self, passing: Iterator[_Passing]) -> Iterator[pa.RecordBatch]:
        """The rows from the offset up to the limit. If they are not sorted, no later batch is read."""
        if self._start == self._end:
            return
        if self._order:
            yield from self._fetch(self._first_in_order(passing)[self._start :])
            return
        seen = 0
        for rows, _, positions in passing:
            if len(wanted := positions[max(self._start - seen, 0) : self._end - seen]):
                yield self._take(rows, wanted)
            if (seen := seen + len(positions)) >= self._end:
                return

    def _first_in_order(self, passing: Iterator[_Passing]) -> NDArray[np.int64]:
        """The numbers of the rows up to the limit. At most twice as many, and a batch, are held at once."""
        directions = [*self._order.values(), "ascending"]  # Parallel edges stay in their stored order.
        held: list[pa.Table] = []
        count = 0
        for rows, first, positions in passing:
            cells = [self._sort_cells(rows, name, first, positions) for name in self._order]
            held.append(pa.table([*cells, first + positions], list(map(str, range(len(directions))))))
            if (count := count + len(positions)) > 2 * self._end:
                table = pa.concat_tables(held)
                held, count = [table.take(_first(table, directions, self._end))], self._end
        if not count:
            return np.empty(0, np.int64)
        table = pa.concat_tables(held).combine_chunks()
        return np.asarray(table.columns[-1].take(_first(table, directions, self._end)))

    def _sort_cells(self, rows: Any, name: str, first: int, positions: NDArray[np.intp]) -> Any:
        """Ids stand in for keys, since they have the same order."""
        if name not in self._keys:
            return comparable(rows.column(name).take(positions))
        return first + positions if name == "vertex" else rows.ends[name == "target"][positions]

    def _fetch(self, numbers: NDArray[np.int64]) -> Iterator[pa.RecordBatch]:
        """The rows of these numbers, in that order."""
        order = np.argsort(numbers)
        rising, found = numbers[order], []
        for rows, first in self._batches():
            low, high = rising.searchsorted([first, first + len(rows)])
            if low < high:
                found.append(self._take(rows, rising[low:high] - first))
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        table = pa.Table.from_batches(found, self.schema).combine_chunks()
        found.clear()
        for at in range(0, len(places), BATCH_ROWS):
            yield from table.take(places[at : at + BATCH_ROWS]).to_batches()

    def _take(self, rows: Any, positions: NDArray[np.intp]) -> pa.RecordBatch:
        batch = pa.record_batch([rows.column(name) for name in self.schema.names], self.schema)
        return batch if len(positions) == len(batch) else batch.take(positions)


def _first(table: pa.Table, directions: list[str], count: int) -> pa.Array:
    """The positions of a table's first rows, if it were sorted by all its columns with nulls last."""
    if count >= min(len(table), _MAX_SELECTED):
        return pc.sort_indices(table, list(zip(table.column_names, directions, strict=True)))[:count]
    # Not every version of Arrow selects rows that have a null, so each null is replaced and marked.
    columns, order = {}, []
    for name, cells, direction in zip(table.column_names, table.columns, directions, strict=True):
        if cells.null_count == len(cells):
            continue
        if cells.null_count:
            columns[f"{name} is null"] = cells.is_null()
            order.append((f"{name} is null", "ascending"))
            cells = cells.fill_null(cells.drop_null()[0])
        columns[name] = cells
        order.append((name, direction))
    return pc.select_k_unstable(pa.table(columns), count, order)


def bare_edges(graph: StoredGraph) -> pa.RecordBatchReader:
    """The edges without their columns, and then a row without a target for each isolated vertex."""
    edges, vertices = Selection(graph, Edges()).reader(), VertexTable(graph)
    schema = pa.schema(list(edges.schema)[: 2 + graph.weighted], edges.schema.metadata)
    alone = vertices.column("vertex").filter(graph.degrees("out") + graph.degrees("in") == 0)

    def batches() -> Iterator[pa.RecordBatch]:
        yield from (batch.select(range(len(schema))) for batch in edges)
        nulls = [pa.nulls(len(alone), kind) for kind in schema.types[1:]]
        yield pa.record_batch([alone, *nulls], schema)

    return pa.RecordBatchReader.from_batches(schema, filter(len, batches()))
