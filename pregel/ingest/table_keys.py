"""Lets tables of vertices and of edges have wide keys, by converting those columns to text.

A table's keys are matched to a graph's as text, so the rest of a join needs to know of no other types.
"""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph import columns, key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_spelling import spelled
from pregel.graph.key_types import BYTES, TEXT, in_key_type, is_tuple, is_wide
from pregel.graph.spooling import spooled_arrays
from pregel.ingest.column_names import find_column, parts_of
from pregel.ingest.edgelist.cells import locating_bad_rows, prefixing_errors, refuse
from pregel.ingest.edgelist.wide_keys import KeyTypeConflict, cast_if_wide, cast_keys
from pregel.ingest.options import IngestOptions
from pregel.schema.options import PART_JOINER
from pregel.storage import Location

Table = TypeVar("Table", bound=Any)  # as `whole_tables` reads it


def with_wide_keys(table: Table, options: IngestOptions, kind: pa.DataType, folder: Location) -> Table:
    """The parts of a tuple become one column, named like `dataset+id`. `kind` is the graph's type of key."""
    wide = {field.name: field.type for field in table.chunks[0].schema if is_wide(field.type)}
    tuples = _tuples(table.names, options, kind, table.label)
    if not (wide or tuples):
        return table
    spool = partial(spooled_arrays, folder=folder)

    def typed(name: str) -> Iterator[pa.Array]:
        if name in tuples:
            for aligned in zip(*map(typed, tuples[name]), strict=True):
                yield key_types.tuples_of(aligned, tuples[name])
        elif name not in wide:
            yield from with_one_key_type(table.keys(name), folder)
        else:
            rows_before = 0
            for chunk in table.chunks:
                keys = in_key_type(chunk[name])
                with locating_bad_rows(table.label, "row", rows_before):
                    refuse(keys.is_null(), "the key is null")
                rows_before += len(chunk)
                yield keys

    def as_graph_keys(given: pa.Array) -> pa.Array:
        if not is_wide(given.type):
            return given
        if is_wide(kind):
            return _as_text(given, kind)
        with prefixing_errors(table.label):
            return cast_keys(given, kind)

    def keys(name: str) -> list[pa.Array]:
        return spool(map(as_graph_keys, typed(name)))

    def column(name: str) -> Any:
        if name not in wide or options.edges or key_types.key_type(wide[name]) != kind:
            return table.column(name)
        # Unsigned integers that programs can read as signed ones are more likely counts than keys.
        if kind == key_types.UNSIGNED:
            with contextlib.suppress(BadInput):
                return table.column(name)
        return spool(columns.as_vertex_column(name, chunk[name], kind) for chunk in table.chunks)

    def spelled_sample(name: str, sample: pa.Array) -> pa.Array:
        is_wide_column = name in wide or name in tuples
        return _as_text(in_key_type(sample), kind) if is_wide_column else table.spelled(name, sample)

    parts = {part for group in tuples.values() for part in group}
    cells = {name: spool(typed(name)) for name in tuples}
    for name in (name for name in table.names if name not in parts):
        cells[name] = [chunk[name] for chunk in table.chunks]
    chunks = [pa.table(list(row), list(cells)) for row in zip(*cells.values(), strict=True)]
    return cast(Table, table._replace(chunks=chunks, spelled=spelled_sample, keys=keys, column=column))


def with_one_key_type(keys: Sequence[pa.Array], folder: Location) -> Sequence[pa.Array]:
    """The chunks of a column of keys, all as text if only some of them are integers."""
    if all(chunk.type == keys[0].type for chunk in keys):
        return keys
    return spooled_arrays((chunk.cast(TEXT) for chunk in keys), folder)


def stored_keys(keys: pa.Array, kind: pa.DataType, label: str) -> pa.Array:
    """A table's keys as the builder takes them, for a graph in which each is to be a vertex."""
    with prefixing_errors(label):
        return encode(cast_if_wide(keys, kind))


def _as_text(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    if is_tuple(keys.type) and is_tuple(kind) and keys.type.num_fields == kind.num_fields:
        keys = key_types.tuples_of(key_types.parts_in_order(keys, kind), kind.names)
    if (keys.type, kind) == (BYTES, TEXT):
        with contextlib.suppress(KeyTypeConflict):
            return cast_keys(keys, kind)
    return spelled(keys)


def _tuples(
    names: Sequence[str], options: IngestOptions, kind: pa.DataType, label: str
) -> dict[str, list[str]]:
    """The columns of each tuple that was asked for. Unasked, they may be those of the graph's keys."""
    option_name = "columns" if options.edges else "key"
    asked = options.columns if options.edges else options.key and [options.key]

    def found(wanted: Sequence[str]) -> dict[str, list[str]]:
        split = {key: parts for key in wanted if (parts := parts_of(key, names))[1:]}
        return {
            key if "+".join(parts) in names else key.replace(PART_JOINER, "+"): [
                names[find_column(names, part, option_name)] for part in parts
            ]
            for key, parts in split.items()
        }

    if asked:
        with prefixing_errors(label):
            return found(asked)
    if not is_tuple(kind) or ("source" if options.edges else "vertex") in names:
        return {}
    ends, key = options.inherited.ends, options.inherited.key
    usual = [(ends and ends.names) or ()] if options.edges else [[key or ""], [PART_JOINER.join(kind.names)]]
    for wanted in usual:
        with contextlib.suppress(BadInput):
            if tuples := found(wanted):
                return tuples
    return {}
