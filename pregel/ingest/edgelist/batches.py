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
from pregel.graph.table import GraphKind
from pregel.ingest.column_names import as_option
from pregel.ingest.columns import EdgeColumns, TableSample, choose_columns
from pregel.ingest.edgelist import cell_types
from pregel.ingest.edgelist.cells import BadRow, as_keys, as_weights, refuse
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.options import IngestOptions
from pregel.ingest.other_types import as_edge_column
from pregel.mapreduce.input_files import InputFile
from pregel.storage import Location

TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class TypedList(EdgeList):
    names: list[str]  # of the source, the target and perhaps the weight
    kept: dict[str, str]  # further columns: the file's name for each, under the one that it will have
    choice: EdgeColumns
    kind: GraphKind | None  # If pregel wrote the file, its keys have the type that was meant.

    def facts(self) -> dict[str, Any]:
        names = dict(zip(self.choice.chosen, self.names, strict=False))
        return {"format": self.format, **self.choice.facts(names)}

    def columns(self) -> EdgeColumns:
        return self.choice

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        return list(self.choice.warnings)

    def _block(self, batch: pa.RecordBatch) -> Block:
        """In the table of a whole graph, a row without a target is a vertex."""
        for name, value in self.file.partition:
            if name in (*self.names, *self.kept.values()) and name not in batch.schema.names:
                batch = batch.append_column(name, constant(value, len(batch), name in self.text_columns))
        sources, targets, *weighing = (_plain(batch[name]) for name in self.names)
        refuse(sources.is_null(), "the source is null")
        if not self.kind or self.kind.origin not in (None, "networkx", "scipy"):
            refuse(targets.is_null(), "the target is null")
        has_decimals = pa.types.is_decimal(sources.type) or pa.types.is_decimal(targets.type)
        sources, targets = as_key_type(sources, "source"), as_key_type(targets, "target")
        if not self.kind or (has_decimals and sources.type != targets.type):
            sources, targets = as_keys(sources, targets)
        elif targets.null_count == len(targets):
            targets = targets.cast(sources.type)
        elif sources.type != targets.type:
            raise BadRow(0, "the keys must be all 64-bit integers or all text: relabel them")
        cells = {
            name: (_as_text if name in self.text_columns else as_edge_column)(name, batch[own])
            for name, own in self.kept.items()
        }
        if not targets.null_count:
            weights = as_weights(weighing[0]) if weighing else None
            return Block.of_edges(sources, targets, weights)._replace(columns=cells)
        is_edge = targets.is_valid()
        return Block.of_edges(
            sources.filter(is_edge),
            targets.filter(is_edge),
            as_weights(_or_one(weighing[0], is_edge))[np.asarray(is_edge)] if weighing else None,
            sources.filter(targets.is_null()),
        )._replace(columns={name: own.filter(is_edge) for name, own in cells.items()})


def choose_typed(
    where: str | Location, file: InputFile, first_rows: pa.Table | pa.RecordBatch, options: IngestOptions
) -> tuple[list[str], dict[str, str], EdgeColumns]:
    """The names of the ends and any weight, those of the columns to keep, and the whole choice."""
    constants = [name for name, _ in file.partition if name not in first_rows.schema.names]
    schema = pa.schema([*first_rows.schema, *((name, TEXT) for name in constants)])
    types = list(map(value_type, schema.types))
    arrays = [*first_rows.columns, *(pa.nulls(0) for _ in constants)]
    try:
        choice = choose_columns(TableSample.of_arrays(schema.names, arrays), options)
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    columns, kept = choice.chosen, choice.kept
    chosen = [at for at in columns if at is not None]
    for at in (*chosen, *kept.values()):
        if schema.names.count(name := schema.names[at]) > 1:
            advice = "" if at in chosen else f", or add --columns {as_option(schema.names, *chosen)}"
            raise BadInput(f"{where} has several columns named {name!r}: rename them{advice}")
    for at in chosen:
        name, own = schema.names[at], types[at]
        if not (
            _is_number(own) or own in (*TEXT_TYPES, pa.null()) or (at == columns[2] and own == pa.bool_())
        ):
            raise BadInput(
                f"{where}: the column {name!r} holds {own}, and keys are integers or text, and weights "
                "numbers. Convert it, or choose others with --columns"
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
    """Casts keys to int64 or text. A float is accepted only if it is whole and too small to be rounded."""
    if pa.types.is_floating(column.type):
        numbers = column.fill_null(0).to_numpy()
        exact = (np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)) & (
            numbers == np.floor(numbers)
        )
        refuse(~exact, lambda row: f"the {end} {numbers[row]} is a float: store keys as integers or text")
    if column.type == pa.large_string():
        return column
    if pa.types.is_decimal(column.type):
        return decimals.as_keys(column)
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column.cast(pa.large_string())


def _or_one(weights: pa.Array, is_edge: pa.Array) -> pa.Array:
    return pc.if_else(is_edge, decimals.as_floats(weights), 1.0)
