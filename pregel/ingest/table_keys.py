"""Lets tables of vertices and of edges have wide keys, by showing those columns in their spelling.

A table's keys are matched to a graph's as text, so the rest of a join needs to know of no other types.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, cast

import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph import columns, key_types
from pregel.graph.key_encoding import encode
from pregel.graph.key_spelling import spelled
from pregel.graph.key_types import BYTES, TEXT, in_key_type, is_tuple, is_wide
from pregel.graph.spooling import spooled_arrays
from pregel.ingest.column_names import find_column, parts_of
from pregel.ingest.edgelist.cells import BadRow, refuse
from pregel.ingest.edgelist.wide_keys import KeyClash, fitted, for_graph
from pregel.ingest.options import IngestOptions
from pregel.request_models import PART_JOINER
from pregel.storage import Location

Table = TypeVar("Table", bound=Any)  # as `whole_tables` reads it


def with_wide_keys(table: Table, options: IngestOptions, kind: pa.DataType, near: Location) -> Table:
    """The parts of a tuple become one column, named like `dataset+id`. `kind` is the graph's type of key."""
    wide = {field.name: field.type for field in table.pieces[0].schema if is_wide(field.type)}
    tuples = _tuples(table.names, options, kind, table.label)
    if not (wide or tuples):
        return table

    def typed(name: str) -> Iterator[pa.Array]:
        if name in tuples:
            for own in zip(*map(typed, tuples[name]), strict=True):
                yield key_types.tuples_of(own, tuples[name])
        elif name not in wide:
            yield from in_one_type(table.keys(name), near)
        else:
            first_row = 1
            for piece in table.pieces:
                keys = in_key_type(piece[name])
                try:
                    refuse(keys.is_null(), "the key is null")
                except BadRow as fault:
                    raise BadInput(f"{table.label}, row {first_row + fault.row}: {fault.cause}") from None
                first_row += len(piece)
                yield keys

    def as_the_graph_has_them(given: pa.Array) -> pa.Array:
        if not is_wide(given.type):
            return given
        if is_wide(kind):
            return _as_text(given, kind)
        try:
            return fitted(given, kind)
        except KeyClash as clash:
            raise BadInput(f"{table.label}: {clash}") from None

    def keys(name: str) -> list[pa.Array]:
        return spooled_arrays(map(as_the_graph_has_them, typed(name)), near)

    def column(name: str) -> Any:
        if name not in wide or options.edges or key_types.key_type(wide[name]) != kind:
            return table.column(name)
        # Unsigned integers that programs can read as signed ones are more likely counts than keys.
        if kind == key_types.UNSIGNED:
            with contextlib.suppress(BadInput):
                return table.column(name)
        return spooled_arrays((columns.as_vertex_column(name, own[name], kind) for own in table.pieces), near)

    def spelled_sample(name: str, sample: pa.Array) -> pa.Array:
        return sample if name in wide or name in tuples else table.spelled(name, sample)

    parts = {part for own in tuples.values() for part in own}
    cells = {name: spooled_arrays((_as_text(own, kind) for own in typed(name)), near) for name in tuples}
    for name in (name for name in table.names if name not in parts):
        cells[name] = [piece[name] for piece in table.pieces]
        if name in wide:
            cells[name] = spooled_arrays((_as_text(in_key_type(own), kind) for own in cells[name]), near)
    pieces = [pa.table(list(own), list(cells)) for own in zip(*cells.values(), strict=True)]
    return cast(Table, table._replace(pieces=pieces, spelled=spelled_sample, keys=keys, column=column))


def in_one_type(keys: Sequence[pa.Array], near: Location) -> Sequence[pa.Array]:
    """The pieces of a column of keys, all as text if only some of them are integers."""
    if all(own.type == keys[0].type for own in keys):
        return keys
    return spooled_arrays((own.cast(TEXT) for own in keys), near)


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
