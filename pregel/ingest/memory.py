"""Writes graphs and tables that users hold in memory as Parquet, which ingest then reads as any other file.

A library that was never imported cannot have made the object, so none is imported here.
"""

import contextlib
import copy
import errno
import numbers
import sys
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pregel.errors import BadInput, BadParameter, PregelError
from pregel.graph import columns, decimals, key_types
from pregel.graph.building.builder import MAX_KEYS
from pregel.graph.key_objects import wide_from_python
from pregel.graph.table import GraphKind
from pregel.ingest.column_names import free_name, named_pairs, role_of, words_of
from pregel.ingest.columns import TableSample, choose_columns
from pregel.ingest.edgelist.cells import prefixing_errors
from pregel.ingest.frames import Frame, as_frame, from_columns
from pregel.ingest.options import ALL_COLUMNS, IngestOptions
from pregel.ingest.other_types import as_edge_column, objects_as_text, wrapped
from pregel.ingest.record_layout import Layout, check_options
from pregel.storage import Location, writing

_RELABEL = "keys must be all integers of 64 bits, all strings, all bytes or all UUIDs"
_NO_TABLE = "a {} is no table: give a path, a DataFrame, an Arrow table, or columns such as {}"
_UNCONVERTIBLE = pa.ArrowException, OverflowError, UnicodeError, TypeError
_NO_EDGES = pa.schema({"source": pa.int64(), "target": pa.int64()}).empty_table()


class GraphTables(NamedTuple):
    edges: pa.Table
    vertices: pa.Table | None = None
    options: Mapping[str, Any] = {}  # those with which the tables are to be read


def graph_tables(source: Any, options: IngestOptions, appending: bool = False) -> GraphTables:
    """When `appending`, the stored graph decides which columns are kept, so all are written."""
    if options.link_by:
        return GraphTables(_records(source, options))
    networkx, sparse = map(sys.modules.get, ("networkx", "scipy.sparse"))
    is_network = networkx is not None and isinstance(source, networkx.Graph)
    if is_network or (sparse and sparse.issparse(source)):
        if options.columns:
            raise BadParameter("columns applies only to tables and edge lists")
        tables = _from_networkx(source, options) if is_network else GraphTables(_from_scipy(source))
    elif frame := as_frame(source, ["source", "target", "weight"]):
        is_empty = appending and not any(map(len, frame.raw))
        tables = GraphTables(_NO_EDGES if is_empty else _edges(frame, options, appending))
    else:
        raise BadInput(
            f"cannot ingest a {type(source).__name__}: give paths, a networkx graph, a scipy sparse matrix, "
            "an Arrow table, a DataFrame, a list of tuples or a numpy array"
        )
    if appending and not len(tables.edges):
        return GraphTables(_NO_EDGES, options={"columns": _NO_EDGES.column_names, "edge_columns": []})
    if not len(tables.edges):
        raise BadInput("the input has no vertices, so there is no graph to store")
    return tables


def vertex_table(source: Any) -> pa.Table:
    if (frame := as_frame(source, ["vertex"], of_vertices=True)) is None:
        raise BadInput(_NO_TABLE.format(type(source).__name__, "{'vertex': keys, 'label': labels}"))
    cells = [_wide_keys(frame, at, True) or _column(frame, at, lists=True) for at in range(len(frame.names))]
    return pa.table(cells, frame.names, metadata=GraphKind(origin=frame.origin).metadata())


def edge_table(source: Any) -> pa.Table:
    """A table whose columns are to be joined to the edges."""
    frame = from_columns(source) if isinstance(source, Mapping) else as_frame(source, ["source", "target"])
    if frame is None:
        example = "{'source': keys, 'target': keys, 'label': labels}"
        raise BadInput(_NO_TABLE.format(type(source).__name__, example))
    cells = [_edge_cells(frame, at) for at in range(len(frame.names))]
    return pa.table(cells, frame.names, metadata=GraphKind(origin=frame.origin).metadata())


def save(table: pa.Table, file: Location) -> Location:
    try:
        with writing(file) as sink:
            pq.write_table(table, sink, compression="none", use_dictionary=False)
    except OSError as error:
        cause = "no space is left on the disk" if error.errno == errno.ENOSPC else error
        raise PregelError(f"cannot write to {file.parent}: {cause}") from error
    return file


def _edges(frame: Frame, options: IngestOptions, appending: bool) -> pa.Table:
    """The reader of the file chooses the columns. This checks them where the choice is already certain."""
    count = len(frame.names)
    is_named = any(pair.rank == 0 for pair in named_pairs(frame.names)) and len(set(frame.names)) == count
    if not options.columns and (appending or not (is_named or count <= 2)):
        return _named(frame, [_edge_cells(frame, at) for at in range(count)])
    choice = choose_columns(TableSample(frame.names, [()] * count, True), options)
    source, target, weight = cast(tuple[int, int, int | None], choice.chosen)
    advice = "convert both columns first, as with astype(str)"
    cells: dict[int, Any] = {}
    for pair in zip(*choice.parts or ([source], [target]), strict=True):
        cells |= {at: _keys(partial(frame.keys, at), advice) for at in pair}
        if all(any(cells[at].type == kind for at in pair) for kind in (pa.int64(), columns.TEXT)):
            raise BadInput(f"one column holds integers and the other text, but {_RELABEL}: {advice}")
    if weight is not None:
        cells[weight] = _weights(frame.raw[weight])
    for at in set(range(count)) - cells.keys():
        # Of a column that will be dropped, only the name is needed.
        is_needed = appending or options.keeps_every_column or at in choice.kept.values()
        cells[at] = _edge_cells(frame, at) if is_needed else pa.nulls(len(cells[source]))
    return _named(frame, [cells[at] for at in sorted(cells)])


def _records(source: Any, options: IngestOptions) -> pa.Table:
    check_options(options)
    frame = from_columns(source) if isinstance(source, Mapping) else as_frame(source, [], of_vertices=True)
    if frame is None:
        raise BadInput(_NO_TABLE.format(type(source).__name__, "{'record': keys, 'email': addresses}"))
    with prefixing_errors("the table"):
        layout = Layout.among(frame.names, options)
    # Of the other columns, only the places are needed.
    cells = [
        _record_cells(frame, at, name in layout.key) if name in layout.names else pa.nulls(len(frame.raw[at]))
        for at, name in enumerate(frame.names)
    ]
    return _named(frame, cells)


def _record_cells(frame: Frame, at: int, is_key: bool) -> Any:
    """Arrow does not infer that Python's integers are unsigned, nor, outside pandas, that NaN is null."""
    raw = frame.raw[at]
    readers: list[Callable[[], Any]] = [partial(frame.keys if is_key else frame.column, at)]
    readers += [
        partial(pa.array, raw, kind, from_pandas=True) for kind in (None, pa.uint64(), pa.list_(pa.uint64()))
    ]
    without_uuids = (cell.bytes if isinstance(cell, uuid.UUID) else cell for cell in raw)
    readers.append(
        lambda: pa.array(list(without_uuids), pa.binary(16), from_pandas=True).cast(key_types.UUID)
    )
    for read in readers:
        with contextlib.suppress(*_UNCONVERTIBLE):
            return read()
    raise BadInput(
        f"the column {frame.names[at]!r} must hold values of one type: convert it, as with astype(str)"
    )


def _named(frame: Frame, cells: list[pa.Array]) -> pa.Table:
    names = [f"{name}.{at}" if name in frame.names[:at] else name for at, name in enumerate(frame.names)]
    return pa.table(cells, names, metadata=GraphKind(origin=frame.origin).metadata())


def _column(frame: Frame, at: int, lists: bool = False) -> pa.Array:
    """Decimals are left to the reader of the file, which knows whether they are keys, weights or cells."""
    try:
        cells = frame.column(at)
        return cells if pa.types.is_decimal(cells.type) else columns.as_column(frame.names[at], cells, lists)
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise BadInput(f"the column {frame.names[at]!r} must hold values of one type: {error}") from None


def _wide_keys(frame: Frame, at: int, of_vertices: bool = False) -> pa.Array | None:
    """A column that may hold wide keys is left to the reader of the file, which knows whether it does.

    Tuples count as keys only in a column that is named as one of keys. In any other they are lists.
    """
    name = frame.names[at]
    names_keys = name == "vertex" if of_vertices else role_of(words_of(name)) is not None
    with contextlib.suppress(*_UNCONVERTIBLE):
        if names_keys or not isinstance(next(iter(frame.raw[at]), None), tuple):
            cells = frame.keys(at)
            if key_types.is_wide(cells.type):
                return cells if key_types.is_tuple(cells.type) else key_types.in_key_type(cells)
    return None


def _edge_cells(frame: Frame, at: int) -> pa.Array:
    if wide := _wide_keys(frame, at):
        return wide
    with contextlib.suppress(*_UNCONVERTIBLE):
        cells = frame.column(at)
        if columns.stored_type(cells.type, lists=False) is None:
            return wrapped(as_edge_column(frame.names[at], cells))
        return _column(frame, at)
    return wrapped(objects_as_text(frame.raw[at]))


def _from_networkx(graph: Any, options: IngestOptions) -> GraphTables:
    advice = "relabel the nodes, as with networkx.relabel_nodes(graph, str)"
    kinds = set(map(type, graph))
    if bool not in kinds and all(issubclass(kind, numbers.Integral) for kind in kinds):
        plain: Any = int
    elif all(issubclass(kind, str) for kind in kinds):
        plain = str
    elif kinds in ({bytes}, {uuid.UUID}):
        plain = copy.copy
    else:
        raise BadInput(
            f"the nodes are {' and '.join(sorted(k.__name__ for k in kinds))}, but {_RELABEL}: {advice}"
        )
    nodes_given = list(map(plain, graph))
    vertices = _keys(lambda: wide_from_python(nodes_given) or pa.array(nodes_given), advice)
    rows = dict(zip(graph, range(len(graph)), strict=True))
    edges = [(rows[source], rows[target], data) for source, target, data in graph.edges(data=True)]
    sources, targets, data = zip(*edges, strict=True) if edges else ((), (), ())
    table = {"source": vertices.take(np.array(sources, int)), "target": vertices.take(np.array(targets, int))}
    given = [edge.get("weight") for edge in data]
    if any(weight is not None for weight in given):
        table["weight"] = _weights([1.0 if weight is None else weight for weight in given])

    attributes = _attributes(data, "edge", ["source", "target", "weight"])
    # Where parallel edges are to be merged, their attributes could not be, and so are kept only on request.
    can_repeat = graph.is_multigraph() or (options.undirected and graph.is_directed())
    merging = can_repeat and options.repeats not in (None, "keep")
    kind = GraphKind(graph.is_directed(), graph.is_multigraph(), origin="networkx")
    nodes = _attributes([node for _, node in graph.nodes(data=True)], "node", ["vertex"])
    return GraphTables(
        with_vertices(table | attributes, vertices, kind),
        pa.table({"vertex": vertices} | nodes, metadata=kind.metadata()) if nodes else None,
        {"columns": list(table)} | ({} if options.edge_columns or merging else {"edge_columns": ALL_COLUMNS}),
    )


def _attributes(data: Sequence[Mapping[Any, Any]], noun: str, taken: Iterable[str]) -> dict[str, pa.Array]:
    kept: dict[str, pa.Array] = {}
    for name in dict.fromkeys(name for row in data for name in row):
        if (noun, name) == ("edge", "weight"):
            continue
        column, values = free_name(str(name), [*taken, *kept]), [row.get(name) for row in data]
        try:
            cells = pa.array([list(value) if isinstance(value, tuple) else value for value in values])
            kept[column] = columns.as_column(column, cells, lists=noun == "node")
        except (BadInput, *_UNCONVERTIBLE):
            kept[column] = objects_as_text(values)
    return kept


def _from_scipy(matrix: Any) -> pa.Table:
    """Each stored entry is an edge from its row to its column. Repeated entries add up, as in scipy."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise BadInput(f"an adjacency matrix is square, and this one has the shape {matrix.shape}")
    if matrix.shape[0] > MAX_KEYS:
        raise BadInput(f"the matrix has {matrix.shape[0]:,} rows, and the limit is {MAX_KEYS:,}")
    summed = matrix.tocsr(copy=True)
    summed.sum_duplicates()
    if summed.dtype == bool:
        summed.eliminate_zeros()
    entries = summed.tocoo()
    table = {"source": pa.array(entries.row, pa.int64()), "target": pa.array(entries.col, pa.int64())}
    if entries.dtype != bool:
        table["weight"] = _weights(entries.data)
    return with_vertices(table, pa.array(np.arange(matrix.shape[0])), GraphKind(origin="scipy"))


def with_vertices(edges: dict[str, pa.Array], vertices: pa.Array, kind: GraphKind) -> pa.Table:
    """A row without a target names a vertex, which need have no edge."""
    alone = {name: pa.nulls(len(vertices), cells.type) for name, cells in edges.items()}
    alone["source"] = vertices
    return pa.concat_tables([pa.table(edges), pa.table(alone)]).replace_schema_metadata(kind.metadata())


def _keys(read: Callable[[], Any], advice: str) -> Any:
    try:
        keys = read()
        if keys.null_count:
            raise BadInput(f"row {pc.index(keys.is_null(), True)} lacks a key: drop or fill such rows")
        if not len(keys):
            return pa.array([], pa.int64())
        if pa.types.is_decimal(keys.type):
            return keys
        if key_types.is_wide(keys.type):
            return key_types.in_key_type(keys)
        if (kind := columns.stored_type(keys.type, False)) in (pa.int64(), columns.TEXT):
            return columns.convert(columns.decoded(keys), kind)
    except (pa.ArrowException, OverflowError, UnicodeError):
        raise BadInput(f"{_RELABEL}: {advice}") from None
    raise BadInput(f"the keys are of type {keys.type}, but {_RELABEL}: {advice}")


def _weights(column: Any) -> pa.Array:
    try:
        weights = np.asarray(column)
        if weights.dtype.kind not in "biufO":
            raise TypeError(f"they are of type {weights.dtype}")
        if weights.dtype in (np.float16, np.float32):
            weights = np.asarray(decimals.as_floats(pa.array(weights)))
        weights = weights.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"weights must be real numbers: {error}") from None
    if len(bad := np.flatnonzero(~np.isfinite(weights))):
        raise BadInput(f"the weight of edge {bad[0]} (counted from 0) is missing or not finite")
    return pa.array(weights)
