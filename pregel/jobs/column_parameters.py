"""Checks a program's column parameters, and makes columns of the mappings and results among them."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.engine.results.stored import StoredResult
from pregel.errors import BadInput, BadParameter
from pregel.graph import columns
from pregel.graph.key_encoding import decode, encode
from pregel.graph.key_objects import wide_from_python
from pregel.graph.key_spelling import converted, shown
from pregel.graph.key_types import BYTES, in_key_type, is_wide
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.graph.vertex_cells import cells_by_id
from pregel.operations.results import STALE_SUFFIX
from pregel.program.code import Code, refusal
from pregel.program.declaration import Parameter
from pregel.program.parameters import column_types
from pregel.program.values import VertexId

_RESULT = re.compile(r"job:([0-9a-f]{12})(?::(.+))?", re.DOTALL)


class Bound(NamedTuple):
    params: dict[str, Any]  # Each column parameter is now text, as the job's record shows it.
    cells: dict[str, pa.RecordBatch]  # by id, for the parameters that the engine cannot read from the graph
    warnings: list[str]


def bind(
    code: Code, given: Mapping[str, Any], graph: StoredGraph, result_of: Callable[[str], StoredResult]
) -> Bound:
    """`result_of` opens the result of a job, for a parameter that is given as "job:ID"."""
    bound = Bound(dict(given), {}, [])
    for name, parameter in code.declaration.parameters.items():
        if (
            parameter.column
            and (value := given.get(name, parameter.default)) is not None
            and value is not ...
        ):
            try:
                _bind_one(name, parameter, value, graph, result_of, bound)
            except (BadInput, BadParameter, pa.ArrowException, OverflowError, UnicodeError) as error:
                raise refusal(code.name, BadParameter(str(error), name)) from None
    return bound


def _bind_one(
    name: str,
    parameter: Parameter,
    value: Any,
    graph: StoredGraph,
    result_of: Callable[[str], StoredResult],
    bound: Bound,
) -> None:
    keys, metadata = Keys(graph), parameter.metadata or {}
    if parameter.column == "edge":
        if not isinstance(value, str):
            raise BadParameter("it takes the name of an edge column")
        bound.params[name] = value = graph.find_column(value, "edge", ["weight"] * graph.weighted)
        _check_type(parameter, value, graph.edge_columns.get(value, "float"))
        return
    if isinstance(value, Mapping):
        listed = keys.as_array(list(value))
        cells = _mapped_cells(name, list(value.values()), parameter, keys)
        cells = _by_id(name, keys, listed, cells, bound)
        bound.params[name] = value = f"a mapping of {len(value):,} keys"
    elif not isinstance(value, str):
        raise BadParameter(
            "it takes the name of a vertex column, a mapping from keys, or a result. "
            "For a column of a table, first join the table to the graph"
        )
    elif value not in graph.vertex_columns and (found := _RESULT.fullmatch(value)):
        result = result_of(found[1])
        named = found[2] or (metadata["earlier"] if metadata.get("earlier") in result.columns else None)
        if not named and len(result.columns) > 2:
            raise BadParameter(
                f"that result has several columns: name one, as in '{value}:{result.columns[1]}'"
            )
        column = columns.find_name(named or result.columns[1], result.columns[1:], "result column")
        cells = columns.as_vertex_column(name, result.by_id(column), Keys(result).type)
        cells = _by_id(name, keys, Keys(result).array, cells, bound)
    else:
        if "earlier" in metadata:
            value = _stored_earlier(value, metadata["earlier"], graph)
        bound.params[name] = value = graph.find_column(value, "vertex")
        cells = graph.vertex_column(value)
    if metadata.get("ordered"):
        if (integers := _ordered_integers(value, cells)) is not cells:
            bound.cells[name] = pa.record_batch({"cells": integers})
        return
    if cells.null_count < len(cells):
        _check_type(parameter, value, columns.type_name(cells.type))
    if parameter.kind is VertexId:
        labels = (parameter.metadata or {}).get("labels")
        if isinstance(labels, str):  # It names the column of the result that will show them.
            bound.cells[name] = pa.record_batch({"cells": _first_of_each(cells), "labels": shown(cells)})
        else:
            former_keys = bool((parameter.metadata or {}).get("former_keys"))
            bound.cells[name] = pa.record_batch({"cells": _as_ids(cells, keys, bool(labels), former_keys)})


def _stored_earlier(name: str, column: str, graph: StoredGraph) -> str:
    """The vertex column that holds this column of a result stored as `name`, also after an append."""
    for stored in (name, f"{name}_{column}"):
        if stored in graph.vertex_columns:
            return stored
        pattern = re.compile(f"{re.escape(stored)}({STALE_SUFFIX})+")
        stale = [own for own, listed in graph.vertex_columns.items() if listed.is_stale]
        renamed: list[str] = [own for own in stale if pattern.fullmatch(own)]
        if len(renamed) == 1:
            return renamed[0]
    try:
        return graph.find_column(name, "vertex")
    except BadParameter as error:
        raise BadParameter(
            f"{error}. If the earlier result is not stored in this graph, give it as 'job:ID', "
            f"or join its file or folder to the graph and give {column!r}"
        ) from None


def _ordered_integers(column: str, cells: pa.Array) -> pa.Array:
    """Cells that a program can read as ints, and that compare as these do. A NaN becomes null."""
    if pa.types.is_large_list(cells.type):
        raise BadParameter(f"{column!r} is of the type {columns.type_name(cells.type)}, which has no order")
    cells = encode(cells)
    if cells.type == pa.float64():
        floats = cells.to_numpy(zero_copy_only=False)
        magnitudes = np.abs(floats).view(np.int64)  # The bits of positive floats sort as the floats do.
        return pa.array(np.where(floats < 0, -magnitudes, magnitudes), mask=np.isnan(floats))
    if cells.type in (columns.TEXT, BYTES):
        return pc.if_else(cells.is_valid(), pc.rank(cells, tiebreaker="dense").cast(pa.int64()), None)
    return cells


def _mapped_cells(name: str, values: list[Any], parameter: Parameter, keys: Keys) -> pa.Array:
    if keys.is_wide and (parameter.metadata or {}).get("former_keys"):
        is_known = pa.array([value is not None for value in values], pa.bool_())
        return converted(pc.if_else(is_known, keys.as_array(values), None), keys.type)
    wide = wide_from_python(values) if parameter.kind is VertexId and keys.is_wide else None
    if wide is not None and (ids := keys.find_all(in_key_type(wide))).min() >= 0:
        return keys.take(ids)
    cells = pa.array(values)
    return columns.as_vertex_column(name, cells, keys.type)


def _check_type(parameter: Parameter, column: str, type: str) -> None:
    if type not in (fitting := column_types(parameter)):
        listed = " or ".join(filter(None, [", ".join(fitting[:-1]), fitting[-1]]))
        raise BadParameter(f"{column!r} is of the type {type}, and this takes the type {listed}")


def _by_id(name: str, keys: Keys, listed: pa.Array, cells: pa.Array, bound: Bound) -> pa.Array:
    if not listed.equals(keys.array):
        ids = keys.find_all(listed)
        if missing := int(np.count_nonzero(ids < 0)):
            bound.warnings.append(
                f"{name}: {missing:,} of its {len(ids):,} keys are not in the graph, and were left out. "
                f"The first is {listed[int(ids.argmin())].as_py()!r}"
            )
        cells = cells_by_id(name, cells, listed, ids, keys)
    bound.cells[name] = pa.record_batch({"cells": cells})
    return cells


def _first_of_each(cells: pa.Array) -> pa.Array:
    """For each cell, the id of the first vertex that has the same value."""
    return pc.index_in(encode(cells), encode(cells), skip_nulls=True).cast(pa.int64())


def _as_ids(cells: pa.Array, keys: Keys, are_labels: bool, former_keys: bool) -> pa.Array:
    """Cells that are keys become ids. Labels that are not all keys become the first vertex that has each.

    With `former_keys`, each value that is no key becomes a negative number of its own.
    """
    encoded = encode(cells).dictionary_encode()
    values = decode(encoded.dictionary, cells.type)
    values = values if cells.type == pa.int64() or is_wide(cells.type) else values.cast(columns.TEXT)
    ids = keys.find_all(values)
    if are_labels and not (ids.min(initial=0) >= 0 and keys.take(ids).equals(values)):
        return _first_of_each(cells)
    if former_keys:
        ids = np.where(ids < 0, -1 - np.arange(len(ids)), ids)
    elif ids.min(initial=0) < 0:
        raise BadParameter(
            f"the column holds {values[int(ids.argmin())].as_py()!r}, which is no vertex's key"
        )
    return pa.array(ids).take(encoded.indices)
