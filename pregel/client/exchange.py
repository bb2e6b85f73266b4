"""A graph's tables as a networkx graph, a scipy matrix, or a file."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.client.saving import Destination, save_stream
from pregel.graph import key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_objects import to_python
from pregel.graph.key_spelling import converted
from pregel.graph.table import GraphKind
from pregel.schema.records import Key, Neighbor


def to_networkx(vertices: pa.Table, edges: pa.Table) -> Any:
    """Columns become attributes. A null cell leaves its attribute out."""
    import networkx

    kind = _kind(edges.schema)
    graph = getattr(networkx, f"{'Multi' * kind.multigraph}{'Di' * kind.directed}Graph")()
    graph.add_nodes_from(_with_attributes(vertices, 1))
    graph.add_edges_from(_with_attributes(edges, 2))
    return graph


def to_scipy(vertices: pa.Table, edges: pa.Table, weighted: bool) -> tuple[Any, list[Key]]:
    """Parallel edges add up."""
    import scipy.sparse

    keys = vertices["vertex"].combine_chunks()
    ends = (encode(edges[end].combine_chunks()) for end in ("source", "target"))
    rows, columns = (np.asarray(pc.index_in(end, encode(keys)), np.int64) for end in ends)
    weights = np.asarray(edges["weight"], float) if weighted else np.ones(len(edges))
    if not _kind(edges.schema).directed:
        back = rows != columns
        rows, columns, weights = (
            np.r_[rows, columns[back]],
            np.r_[columns, rows[back]],
            np.r_[weights, weights[back]],
        )
    return scipy.sparse.csr_array((weights, (rows, columns)), shape=(len(keys),) * 2), to_python(keys)


def with_typed_keys(neighbors: list[Neighbor], key_type: key_types.Description) -> list[Neighbor]:
    """Reads the keys of neighbours, which are listed in their spelling."""
    text = pa.array([neighbor.vertex for neighbor in neighbors], key_types.TEXT)
    keys = to_python(converted(text, key_types.described(key_type)))
    return [
        neighbor.model_copy(update={"vertex": key}) for neighbor, key in zip(neighbors, keys, strict=True)
    ]


def save(
    reader: pa.RecordBatchReader, to: Destination, raw: bool, is_edge_list: bool
) -> tuple[int, list[str]]:
    """Writes the table, and returns its number of rows and warnings."""
    rows, changed = save_stream(reader, to, raw)
    isolated = _kind(reader.schema).isolated
    left_out = (
        f"{to.path.name} leaves out the isolated vertices, {isolated:,} in all: an edge list has no row for "
        "them, and an export of the vertices has"
    )
    return rows, [
        warning for warning in (left_out if is_edge_list and isolated else None, changed) if warning
    ]


def _kind(schema: pa.Schema) -> GraphKind:
    return GraphKind.of(schema) or GraphKind()


def _with_attributes(table: pa.Table, keys: int) -> Iterator[tuple[Any, ...]]:
    names = table.column_names[keys:]
    for row in zip(*map(to_python, table.columns), strict=True):
        yield (
            *row[:keys],
            {name: cell for name, cell in zip(names, row[keys:], strict=True) if cell is not None},
        )
