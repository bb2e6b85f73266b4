"""Turns batches of typed columns into blocks, for the formats that have types: Parquet and JSON lines."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph import decimals
from pregel.graph.building.blocks import Block
from pregel.graph.columns import TEXT, decoded
from pregel.graph.key_types import in_key_type, is_wide
from pregel.graph.table import GraphKind
from pregel.ingest.column_names import as_option
from pregel.ingest.columns import EdgeColumns, TableSample, choose_columns, is_part_column
from pregel.ingest.edgelist import cell_types
from pregel.ingest.edgelist.cells import BadRow, as_keys, as_weights, prefixing_errors, refuse
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.wide_keys import block_of_edges, in_one_type
from pregel.ingest.options import IngestOptions
from pregel.ingest.other_types import as_edge_column
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option
from pregel.storage import Location

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
KEY_TYPES = "integers or text (or bytes, UUIDs or tuples)"


@dataclass(frozen=True)
class TypedList(EdgeList):
    names: list[str]  # of the source, the target and perhaps the weight
    kept: dict[str, str]  # further columns: the file's name for each, under the one that it will have
    choice: EdgeColumns
    kind: GraphKind | None  # If pregel wrote the file, its keys have the type that was meant.

    def facts(self) -> dict[str, Any]:
        names = dict(zip(self.choice.chosen, self.names, strict=False))
        names |= {self.choice.kept[name]: self.kept[name] for name in filter(is_part_column, self.kept)}
        return {"format": self.format, **self.choice.facts(names)}

    def columns(self) -> EdgeColumns:
        return self.choice

    @property
    def has_typed_keys(self) -> bool:
        return self.kind is not None

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        return list(self.choice.warnings)

    def _block(self, batch: pa.RecordBatch) -> Block:
        """In the table of a whole graph, a row without a target is a vertex."""
        for name, value in self.file.partition:
            if name in (*self.names, *self.kept.values()) and name not in batch.schema.names:
                batch = batch.append_column(name, constant(value, len(batch), name in self.text_columns))
        sources, targets = (_plain_keys(batch[name]) for name in self.names[:2])
        weighing = [_plain(batch[name]) for name in self.names[2:]]
        _refuse_nulls(sources, "the source")
        if not self.kind or self.kind.origin not in (None, "networkx", "scipy") or self.choice.parts:
            _refuse_nulls(targets, "the target")
        has_decimals = pa.types.is_decimal(sources.type) or pa.types.is_decimal(targets.type)
        sources, targets = as_key_type(sources, "source"), as_key_type(targets, "target")
        if targets.null_count == len(targets):
            targets = pa.nulls(len(targets), sources.type)
        elif is_wide(sources.type) or is_wide(targets.type):
            sources, targets = in_one_type(sources, targets)
        elif not self.kind or (has_decimals and sources.type != targets.type):
            if not sources.type == targets.type == pa.int64():
                sources, targets = as_keys(sources, targets)
        elif sources.type != targets.type:
            raise BadRow(0, "the keys must be all 64-bit integers or all text: relabel them")
        cells = {name: self._cells(name, in_file, batch[in_file]) for name, in_file in self.kept.items()}
        if not targets.null_count:
            weights = as_weights(weighing[0]) if weighing else None
            return block_of_edges(sources, targets, weights)._replace(columns=cells)
        is_edge = targets.is_valid()
        return block_of_edges(
            sources.filter(is_edge),
            targets.filter(is_edge),
            as_weights(_or_one(weighing[0], is_edge))[np.asarray(is_edge)] if weighing else None,
            sources.filter(targets.is_null()),
        )._replace(columns={name: column.filter(is_edge) for name, column in cells.items()})

    def _cells(self, name: str, name_in_file: str, column: pa.Array) -> pa.Array:
        if not is_part_column(name):
            return (_as_text if name in self.text_columns else as_edge_column)(name, column)
        _refuse_nulls(column, f"the key's part {name_in_file!r}")
        return as_key_type(_plain_keys(column), f"key's part {name_in_file!r}")


def choose_typed(
    where: str | Location, file: InputFile, first_rows: pa.Table | pa.RecordBatch, options: IngestOptions
) -> tuple[list[str], dict[str, str], EdgeColumns]:
    """The names of the ends and any weight, those of the columns to keep, and the whole choice."""
    constants = [name for name, _ in file.partition if name not in first_rows.schema.names]
    schema = pa.schema([*first_rows.schema, *((name, TEXT) for name in constants)])
    types = list(map(value_type, schema.types))
    arrays = [*first_rows.columns, *(pa.nulls(0) for _ in constants)]
    with prefixing_errors(where):
        choice = choose_columns(TableSample.of_arrays(schema.names, arrays), options)
    columns, kept = choice.chosen, choice.kept
    chosen = [at for at in columns if at is not None]
    for at in (*chosen, *kept.values()):
        if schema.names.count(name := schema.names[at]) > 1:
            advice = "" if at in chosen else f", or use {option('columns', as_option(schema.names, *chosen))}"
            raise BadInput(f"{where} has several columns named {name!r}: rename them{advice}")
    for at in (*chosen, *(at for parts in choice.parts for at in parts)):
        name, kind = schema.names[at], types[at]
        is_key = is_wide(kind) and not (choice.parts and pa.types.is_struct(kind))
        is_special = kind == pa.bool_() if at == columns[2] else is_key
        if not (_is_number(kind) or kind in (*TEXT_TYPES, pa.null()) or is_special):
            raise BadInput(
                f"{where}: the column {name!r} holds {kind}, and keys are {KEY_TYPES}, and weights "
                f"numbers. Convert it, or choose others with {option('columns')}"
            )
    return [schema.names[at] for at in chosen], {name: schema.names[at] for name, at in kept.items()}, choice


def constant(value: str | None, rows: int, as_text: bool = False) -> pa.Array:
    """A partition's column. A folder's name has no type, so it gets one as a cell of CSV would."""
    cell = pa.array([value or ""], TEXT)
    return pa.repeat((cell_types.as_text(cell) if as_text else cell_types.typed(cell))[0], rows)


def value_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _refuse_nulls(column: pa.Array, subject: str) -> None:
    if column.null_count:
        refuse(column.is_null(), f"{subject} is null" + ", or lacks a part" * pa.types.is_struct(column.type))


def _plain_keys(column: pa.Array) -> pa.Array:
    if not is_wide(column.type):
        return _plain(column)
    column.validate(full=True)
    return in_key_type(column)


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in TEXT_TYPES:
        column = column.cast(pa.large_string())
        column.validate(full=True)
    return column


def _as_text(name: str, column: pa.Array) -> pa.Array:
    if pa.types.is_decimal(value_type(column.type)):
        return decimals.as_text(decoded(column))
    return as_edge_column(name, column).cast(TEXT)


def as_key_type(column: pa.Array, end: str) -> pa.Array:
    """Casts cells to a type of key. A float is accepted only if it is whole and too small to be rounded."""
    if is_wide(column.type):
        return in_key_type(column)
    if pa.types.is_floating(column.type):
        numbers = column.fill_null(0).to_numpy()
        wrong = ~decimals.are_exact_integers(numbers)
        refuse(wrong, lambda row: f"the {end} {numbers[row]} is a float: store keys as integers or text")
    if column.type == pa.large_string():
        return column
    if pa.types.is_decimal(column.type):
        return decimals.as_keys(column)
    return column.cast(pa.int64())


def _or_one(weights: pa.Array, is_edge: pa.Array) -> pa.Array:
    return pc.if_else(is_edge, decimals.as_floats(weights), 1.0)
