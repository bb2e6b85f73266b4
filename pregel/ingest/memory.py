"""Graphs that users hold in memory, written as the Parquet file through which ingest takes them."""

import errno
import numbers
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pregel.errors import BadInput, BadParameter, PregelError
from pregel.graph.table import edge_schema
from pregel.ingest.columns import choose_columns

FILE = "graph.parquet"
_RELABEL = "keys must be all integers of 64 bits or all strings"


def as_table(source: Any, columns: Sequence[str] | None) -> pa.Table:
    """Converts a user's object to the table of `pregel.graph.table`.

    A library that was never imported cannot have made the object, so none is imported here.
    """
    networkx, sparse, pandas = map(sys.modules.get, ("networkx", "scipy.sparse", "pandas"))
    if pandas and isinstance(source, pandas.DataFrame):
        names = [str(name) for name in source.columns]
        table = _from_columns([source.iloc[:, at] for at in choose_columns(names, columns) if at is not None])
    elif hasattr(source, "__arrow_c_stream__") or isinstance(source, pa.RecordBatch):
        try:
            whole = pa.table(source)
        except (pa.ArrowException, TypeError, ValueError):
            raise BadInput("one column is no graph: give a table with a source and a target column") from None
        table = _from_columns(
            [whole[at] for at in choose_columns(whole.column_names, columns) if at is not None]
        )
    elif columns:
        raise BadParameter("columns applies only to tables and edge lists")
    elif networkx and isinstance(source, networkx.Graph):
        table = _from_networkx(source)
    elif sparse and sparse.issparse(source):
        table = _from_scipy(source)
    else:
        raise BadInput(
            f"cannot ingest a {type(source).__name__}: give paths, a networkx graph, a scipy sparse matrix, "
            "an Arrow table or a DataFrame"
        )
    if not len(table):
        raise BadInput("the input has no vertices, so there is no graph to store")
    return table


def save(table: pa.Table, folder: Path) -> Path:
    try:
        pq.write_table(table, folder / FILE, compression="none", use_dictionary=False)
    except OSError as error:
        cause = "no space is left on the disk" if error.errno == errno.ENOSPC else error
        raise PregelError(f"cannot write to {folder}: {cause}") from error
    return folder / FILE


def _from_columns(columns: list[Any]) -> pa.Table:
    advice = "convert both columns first, as with astype(str)"
    sources, targets = (_keys(column, advice) for column in columns[:2])
    if sources.type != targets.type:
        raise BadInput(f"one column holds integers and the other text, but {_RELABEL}: {advice}")
    return _table(sources, targets, _weights(columns[2]) if columns[2:] else None)


def _from_networkx(graph: Any) -> pa.Table:
    advice = "relabel the nodes, as with networkx.relabel_nodes(graph, str)"
    kinds = set(map(type, graph))
    if bool not in kinds and all(issubclass(kind, numbers.Integral) for kind in kinds):
        plain: Any = int
    elif all(issubclass(kind, str) for kind in kinds):
        plain = str
    else:
        raise BadInput(
            f"the nodes are {' and '.join(sorted(k.__name__ for k in kinds))}, but {_RELABEL}: {advice}"
        )
    vertices = _keys(list(map(plain, graph)), advice)
    rows = dict(zip(graph, range(len(graph)), strict=True))
    edges = [(rows[source], rows[target], weight) for source, target, weight in graph.edges(data="weight")]
    sources, targets, given = zip(*edges, strict=True) if edges else ((), (), ())
    weighted = any(weight is not None for weight in given)
    weights = _weights([1.0 if weight is None else weight for weight in given]) if weighted else None
    starts, ends = (vertices.take(np.array(end, np.int64)) for end in (sources, targets))
    return _table(starts, ends, weights, vertices, graph.is_directed())


def _from_scipy(matrix: Any) -> pa.Table:
    """Each stored entry is an edge from its row to its column. Repeated entries add up, as in scipy."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise BadInput(f"an adjacency matrix is square, and this one has the shape {matrix.shape}")
    summed = matrix.tocsr(copy=True)
    summed.sum_duplicates()
    if summed.dtype == bool:
        summed.eliminate_zeros()
    entries = summed.tocoo()
    sources, targets = (pa.array(end, pa.int64()) for end in (entries.row, entries.col))
    weights = None if entries.dtype == bool else _weights(entries.data)
    return _table(sources, targets, weights, pa.array(np.arange(matrix.shape[0])))


def _table(sources: Any, targets: Any, weights: Any, vertices: Any = None, directed: bool = True) -> pa.Table:
    schema = edge_schema(sources.type, weights is not None, directed)
    edges = pa.table([sources, targets, weights][: len(schema)], schema=schema)
    if vertices is None:
        return edges
    alone = [vertices, *(pa.nulls(len(vertices), field.type) for field in list(schema)[1:])]
    return pa.concat_tables([edges, pa.table(alone, schema=schema)])


def _keys(column: Any, advice: str) -> Any:
    try:
        keys = column if isinstance(column, pa.ChunkedArray) else pa.array(column)
        kind = keys.type.value_type if pa.types.is_dictionary(keys.type) else keys.type
        if keys.null_count:
            raise BadInput(f"row {pc.index(keys.is_null(), True)} lacks a key: drop or fill such rows")
        if pa.types.is_integer(kind) or not len(keys):
            return keys.cast(pa.int64()) if len(keys) else pa.array([], pa.int64())
        if kind in (pa.string(), pa.large_string(), pa.string_view()):
            return keys.cast(pa.large_string())
    except (pa.ArrowException, OverflowError, UnicodeError):
        raise BadInput(f"{_RELABEL}: {advice}") from None
    raise BadInput(f"the keys are of type {kind}, but {_RELABEL}: {advice}")


def _weights(column: Any) -> pa.Array:
    try:
        weights = np.asarray(column)
        if weights.dtype.kind not in "biufO":
            raise TypeError(f"they are of type {weights.dtype}")
        weights = weights.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"weights must be real numbers: {error}") from None
    if len(bad := np.flatnonzero(~np.isfinite(weights))):
        raise BadInput(f"the weight of edge {bad[0]} (counted from 0) is missing or not finite")
    return pa.array(weights)
