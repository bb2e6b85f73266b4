"""A graph's table as a networkx graph, a scipy matrix, or a file of edges."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import PregelError
from pregel.graph.table import is_directed
from pregel.jobs import formats
from pregel.records import Key


def to_networkx(table: pa.Table) -> Any:
    try:
        import networkx
    except ImportError:
        raise PregelError("to_networkx needs networkx: pip install networkx") from None

    graph = networkx.DiGraph() if is_directed(table.schema) else networkx.Graph()
    graph.add_nodes_from(_keys(table).to_pylist())
    edges = zip(*(column.to_pylist() for column in table.drop_null().columns), strict=True)
    (graph.add_weighted_edges_from if "weight" in table.column_names else graph.add_edges_from)(edges)
    return graph


def to_scipy(table: pa.Table) -> tuple[Any, list[Key]]:
    import scipy.sparse

    keys, edges = _keys(table), table.drop_null()
    rows, columns = (np.asarray(pc.index_in(edges[end], keys)) for end in ("source", "target"))
    weights = np.asarray(edges["weight"]) if "weight" in edges.column_names else np.ones(len(edges))
    if not is_directed(table.schema):
        back = rows != columns
        rows, columns, weights = (
            np.r_[rows, columns[back]],
            np.r_[columns, rows[back]],
            np.r_[weights, weights[back]],
        )
    return scipy.sparse.csr_array((weights, (rows, columns)), shape=(len(keys),) * 2), keys.to_pylist()


def save(reader: pa.RecordBatchReader, path: Path, raw: bool) -> list[str]:
    """Writes the edges, and returns warnings."""
    isolated = 0

    def edges() -> Iterator[pa.RecordBatch]:
        nonlocal isolated
        for batch in reader:
            isolated += batch["target"].null_count
            yield batch.drop_null()

    changed = formats.save(reader.schema, edges(), path, raw)
    left_out = (
        f"{path.name} leaves out the isolated vertices, {isolated:,} in all: an edge list has no row for them"
    )
    return [warning for warning in (isolated and left_out, changed) if warning]


def _keys(table: pa.Table) -> pa.Array:
    ends = pa.chunked_array([*table["source"].chunks, *table["target"].chunks], table["source"].type)
    return pc.unique(ends).drop_null().sort()
