"""A graph's vertices or edges as a table, filtered, and read whole or a page at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadParameter
from pregel.graph.key_encoding import encode
from pregel.graph.stored import StoredGraph
from pregel.graph.table import BATCH_ROWS, EdgeTable, GraphKind, VertexTable

_MOST_SELECTED = 10_000  # To find more of the first rows, it is quicker to sort them all.


class Selection:
    """Every file is mapped when this is made, so the graph may be replaced while it is read."""

    def __init__(self, graph: StoredGraph, edges: bool, where: str | None, degrees: bool = False) -> None:
        table = EdgeTable(graph) if edges else VertexTable(graph)
        self._filter = None
        if where is not None:
            from pregel.operations.filters import Filter  # Only a filter needs DuckDB loaded.

            self._filter = Filter(where, table)
        if isinstance(table, EdgeTable):
            self._sides = [table.side(partition, "out") for partition in range(graph.partitions)]
            for side in self._sides:
                for name in graph.edge_columns:
                    side.column(name)
        self._table = table
        kind = GraphKind(graph.directed, graph.repeats == "keep", graph.facts["isolated"])
        fields = [
            (name, table.no_rows().column(name).type)
            for name in (table.filter_names if degrees else table.names)
        ]
        self.schema = pa.schema(fields, kind.metadata())

    def reader(self) -> pa.RecordBatchReader:
        batches = (self._take(rows, positions) for rows, positions in self._passing() if len(positions))
        return pa.RecordBatchReader.from_batches(self.schema, batches)

    def page(self, offset: int, limit: int) -> tuple[pa.Table, int]:
        """Also returns the number of all the rows that pass."""
        batches, total = [], 0
        for rows, positions in self._passing():
            if len(wanted := positions[max(offset - total, 0) : max(offset + limit - total, 0)]):
                batches.append(self._take(rows, wanted))
            total += len(positions)
        return pa.Table.from_batches(batches, self.schema), total

    def sorted_page(self, order_by: str, offset: int, limit: int) -> tuple[pa.Table, int]:
        """The same for vertices, by a column that falls if it has a minus before it. Nulls come last."""
        table = self._table
        assert isinstance(table, VertexTable)
        falling = order_by.startswith("-") and order_by not in table.filter_names
        name = table.graph.find_column(order_by[falling:], "vertex", table.filter_names)
        if pa.types.is_large_list(table.column(name).type):
            raise BadParameter(f"cannot sort by {name!r}, which holds lists")
        ids = np.concatenate([at * BATCH_ROWS + own for at, (_, own) in enumerate(self._passing())])
        rows = pa.table({"cell": encode(table.column(name).take(ids)), "id": ids})
        order = [("cell", "descending" if falling else "ascending"), ("id", "ascending")]
        if 0 < offset + limit < min(len(ids), _MOST_SELECTED):
            first = pc.select_k_unstable(rows, offset + limit, order)
        else:
            first = pc.sort_indices(rows, order)
        shown = ids[np.asarray(first)[offset : offset + limit]]
        return pa.table(
            [table.column(own).take(shown) for own in self.schema.names], schema=self.schema
        ), len(ids)

    def _passing(self) -> Iterator[tuple[Any, NDArray[np.intp]]]:
        if isinstance(self._table, VertexTable):
            candidates: Iterator[Any] = ((rows, np.ones(len(rows), bool)) for rows in self._table.batches())
        else:
            candidates = ((rows, rows.once()) for side in self._sides for rows in side.batches())
        for rows, listed in candidates:
            yield rows, np.flatnonzero(listed & self._filter.passes(rows) if self._filter else listed)

    def _take(self, rows: Any, positions: NDArray[np.intp]) -> pa.RecordBatch:
        batch = pa.record_batch([rows.column(name) for name in self.schema.names], self.schema)
        return batch if len(positions) == len(batch) else batch.take(positions)


def bare_edges(graph: StoredGraph) -> pa.RecordBatchReader:
    """The edges without their columns, and then a row without a target for each isolated vertex."""
    edges, vertices = Selection(graph, True, None).reader(), VertexTable(graph)
    schema = pa.schema(list(edges.schema)[: 2 + graph.weighted], edges.schema.metadata)
    alone = vertices.column("vertex").filter(graph.degrees("out") + graph.degrees("in") == 0)

    def batches() -> Iterator[pa.RecordBatch]:
        yield from (batch.select(range(len(schema))) for batch in edges)
        yield pa.record_batch(
            [alone, *(pa.nulls(len(alone), field.type) for field in list(schema)[1:])], schema
        )

    return pa.RecordBatchReader.from_batches(schema, filter(len, batches()))
