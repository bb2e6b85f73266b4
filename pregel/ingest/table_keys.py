"""Lets tables of vertices and of edges have wide keys, by showing those columns in their spelling.

A table's keys are matched to a graph's as text, so the rest of a join needs to know of no other types.
"""

import contextlib
from collections.abc import Sequence
from typing import Any, TypeVar, cast

import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph import columns, key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_spelling import spelled
from pregel.graph.key_types import BYTES, TEXT, in_key_type, is_tuple, is_wide
from pregel.ingest.column_names import find_column, parts_of
from pregel.ingest.edgelist.cells import BadRow, refuse
from pregel.ingest.edgelist.wide_keys import KeyClash, fitted, for_graph
from pregel.ingest.options import IngestOptions
from pregel.request_models import PART_JOINER

Table = TypeVar("Table", bound=Any)  # as `whole_tables` reads it


def with_wide_keys(table: Table, options: IngestOptions, kind: pa.DataType) -> Table:
    """The parts of a tuple become one column, named like `dataset+id`. `kind` is the graph's type of key."""
    wide = {name: cells for name, cells in table.cells.items() if is_wide(cells.type)}
    tuples = _tuples(list(table.cells), options, kind, table.label)
    if not (wide or tuples):
        return table

    def typed(name: str) -> pa.Array:
        if name in tuples:
            return key_types.tuples_of(list(map(typed, tuples[name])), tuples[name])
        if name not in wide:
            return table.keys(name)
        keys = in_key_type(wide[name])
        try:
            refuse(keys.is_null(), "the key is null")
        except BadRow as fault:
            raise BadInput(f"{table.label}, row {fault.row + 1}: {fault.cause}") from None
        return keys

    def keys(name: str) -> pa.Array:
        given = typed(name)
        if not is_wide(given.type):
            return given
        if is_wide(kind):
            return _as_text(given, kind)
        try:
            return fitted(given, kind)
        except KeyClash as clash:
            raise BadInput(f"{table.label}: {clash}") from None

    def column(name: str) -> pa.Array:
        holds_keys = name in wide and not options.edges and key_types.key_type(wide[name].type) == kind
        # Unsigned integers that programs can read as signed ones are more likely counts than keys.
        if holds_keys and kind == key_types.UNSIGNED:
            with contextlib.suppress(BadInput):
                return table.column(name)
        return columns.as_vertex_column(name, wide[name], kind) if holds_keys else table.column(name)

    parts = {part for own in tuples.values() for part in own}
    cells = {name: _as_text(typed(name), kind) for name in tuples}
    for name, own in table.cells.items():
        if name not in parts:
            cells[name] = _as_text(in_key_type(own), kind) if name in wide else own
    return cast(Table, table._replace(cells=cells, keys=keys, column=column))


def stored_keys(keys: pa.Array, kind: pa.DataType, label: str) -> pa.Array:
    """A table's keys as the builder takes them, for a graph in which each is to be a vertex."""
    try:
        return encode(for_graph(keys, kind))
    except KeyClash as clash:
        raise BadInput(f"{label}: {clash}") from None


def _as_text(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    if is_tuple(keys.type) and is_tuple(kind) and keys.type.num_fields == kind.num_fields:
        keys = key_types.tuples_of(key_types.parts_in_order(keys, kind), kind.names)
    if (keys.type, kind) == (BYTES, TEXT):
        with contextlib.suppress(KeyClash):
            return fitted(keys, kind)
    return spelled(keys)


def _tuples(
    names: Sequence[str], options: IngestOptions, kind: pa.DataType, label: str
) -> dict[str, list[str]]:
    """The columns of each tuple that was asked for. Unasked, they may be those of the graph's keys."""
    option, asked = (
        ("--columns", options.columns) if options.edges else ("--key", options.key and [options.key])
    )

    def found(wanted: Sequence[str]) -> dict[str, list[str]]:
        split = {own: parts for own in wanted if (parts := parts_of(own, names))[1:]}
        return {
            own if "+".join(parts) in names else own.replace(PART_JOINER, "+"): [
                names[find_column(names, part, option)] for part in parts
            ]
            for own, parts in split.items()
        }

    if asked:
        try:
            return found(asked)
        except BadInput as error:
            raise BadInput(f"{label}: {error}") from None
    if not is_tuple(kind) or ("source" if options.edges else "vertex") in names:
        return {}
    ends, key = options.inherited.ends, options.inherited.key
    usual = [(ends and ends.names) or ()] if options.edges else [[key or ""], [PART_JOINER.join(kind.names)]]
    for wanted in usual:
        with contextlib.suppress(BadInput):
            if tuples := found(wanted):
                return tuples
    return {}
