"""Reads Parquet, a few row groups to a task."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.graph.columns import TEXT, as_column, stored_type
from pregel.graph.table import METADATA_KEY, GraphKind
from pregel.ingest.columns import choose_columns, keep_columns
from pregel.ingest.edgelist.cells import BadRow, as_keys, as_weights, refuse
from pregel.ingest.edgelist.lists import MAX_BLOCK_ROWS, EdgeList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.splits import InputFile

_NUMBER_ROW_BYTES, _TEXT_ROW_BYTES = 128, 768  # what a mapper holds for each row of its block
_CELL_BYTES = 32
_MIN_TASK_ROWS = 1 << 16
_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class ParquetList(EdgeList):
    names: list[str]  # of the source, the target and perhaps the weight
    kept: list[str]  # further columns
    kind: GraphKind | None  # If pregel wrote the file, its keys have the type that was meant.
    group_rows: list[int]
    row_bytes: int
    warnings: list[str]
    dictionaries: list[str]  # columns read dictionary-encoded, to check their size before they are decoded

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        total = sum(self.group_rows)
        most = min(self._block_rows(memory_budget), max(-(-total // cpus), _MIN_TASK_ROWS))
        boundaries, split_rows = [0], 0
        for group, rows in enumerate(self.group_rows):
            if split_rows and split_rows + rows > most:
                boundaries.append(group)
                split_rows = 0
            split_rows += rows
        return [
            (range(start, end), self.file.size * sum(self.group_rows[start:end]) // total)
            for start, end in itertools.pairwise([*boundaries, len(self.group_rows)])
            if total
        ]

    def read(self, split: range, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        before = sum(self.group_rows[: split.start])
        rows = unpacked = 0
        with _opened(self.file, self.dictionaries) as file:
            for batch in file.iter_batches(
                self._block_rows(memory_budget), split, list({*self.names, *self.kept}), use_threads=False
            ):
                unpacked += sum(map(_unpacked_bytes, batch.columns))
                rows += len(batch)
                self.file.check_unpacked(unpacked, self.file.size * rows // sum(self.group_rows))
                try:
                    yield self._block(batch)
                except BadRow as fault:
                    raise BadInput(f"{self._where}, row {before + fault.row + 1}: {fault.cause}") from None
                before += len(batch)

    def facts(self) -> dict[str, Any]:
        return {"format": (self.kind and self.kind.origin) or "parquet", "columns": self.names}

    @property
    def label(self) -> str:
        return "the table" if self.kind and self.kind.origin else self.file.path.name

    @property
    def _where(self) -> str:
        return "the table" if self.kind and self.kind.origin else str(self.file.path)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        return self.warnings

    def _block_rows(self, memory_budget: int) -> int:
        return min(max(memory_budget // self.row_bytes, 1024), MAX_BLOCK_ROWS)

    def _block(self, batch: pa.RecordBatch) -> Block:
        """In the table of a whole graph, a row without a target is a vertex."""
        sources, targets, *weighing = (_plain(batch[name]) for name in self.names)
        refuse(sources.is_null(), "the source is null")
        if not self.kind or self.kind.origin not in (None, "networkx", "scipy"):
            refuse(targets.is_null(), "the target is null")
        sources, targets = as_key_type(sources, "source"), as_key_type(targets, "target")
        if not self.kind:
            sources, targets = as_keys(sources, targets)
        elif targets.null_count == len(targets):
            targets = targets.cast(sources.type)
        elif sources.type != targets.type:
            raise BadRow(0, "the keys must be all 64-bit integers or all text: relabel them")
        cells = {name: as_column(name, batch[name]) for name in self.kept}
        cells |= {name: cells[name].cast(TEXT) for name in self.text_columns & cells.keys()}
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


def open_parquet(file: InputFile, options: IngestOptions) -> ParquetList:
    contents = _inspect(file)
    schema, kind = contents.schema, contents.kind
    where = "the table" if kind and kind.origin else file.path
    try:
        columns = choose_columns(schema.names, options.columns)
        kept, warnings = keep_columns(schema.names, columns, options)
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    types = [own.value_type if pa.types.is_dictionary(own) else own for own in schema.types]
    chosen = [at for at in columns if at is not None]
    for at in chosen:
        name, own = schema.names[at], types[at]
        if schema.names.count(name) > 1:
            raise BadInput(f"{where} has several columns named {name!r}: rename them")
        if not (_is_number(own) or own in (*_TEXT, pa.null()) or (at == columns[2] and own == pa.bool_())):
            raise BadInput(
                f"{where}: the column {name!r} holds {own}, and keys are integers or text, and weights "
                "numbers. Convert it, or choose others with --columns"
            )
    for name, at in kept.items():
        if stored_type(types[at], lists=False) is None:
            raise BadInput(
                f"{where}: the column {name!r} holds {types[at]}, which no edge column can: convert it to "
                "text, or leave it out of --edge-columns"
            )
    read = [*chosen, *kept.values()]
    return ParquetList(
        file,
        not kind or kind.directed,
        multigraph=bool(kind and kind.multigraph),
        names=[schema.names[at] for at in chosen],
        kept=list(kept),
        kind=kind,
        group_rows=contents.group_rows,
        row_bytes=(_TEXT_ROW_BYTES if any(types[at] in _TEXT for at in read) else _NUMBER_ROW_BYTES)
        + _CELL_BYTES * len(kept),
        warnings=warnings,
        dictionaries=[name for name in contents.dictionaries if schema.names.index(name) in read],
    )


def read_whole(file: InputFile) -> tuple[pa.Table, GraphKind | None]:
    contents = _inspect(file)
    with _opened(file, contents.dictionaries) as parquet:
        table = parquet.read(use_threads=False)
    chunks = (chunk for column in table.columns for chunk in column.chunks)
    file.check_unpacked(sum(map(_unpacked_bytes, chunks)), file.size)
    return table, contents.kind


class _Contents(NamedTuple):
    schema: pa.Schema
    kind: GraphKind | None
    group_rows: list[int]
    dictionaries: list[str]


def _inspect(file: InputFile) -> _Contents:
    if file.compression:
        raise BadInput(f"{file.path} is Parquet inside {file.compression}: unpack it")
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        group_rows = [group.num_rows for group in groups]
        chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
        # Arrow cannot read these as dictionaries.
        deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
        encodable = {chunk.path_in_schema for chunk in chunks} - deltas
        cells = sum(chunk.num_values for chunk in chunks if chunk.path_in_schema not in schema.names)
    sizes = (max(group.total_byte_size, 16 * group.num_rows) for group in groups)
    file.check_unpacked(max(sum(sizes), 8 * cells), file.size)
    try:
        kind = GraphKind.of(schema)
    except ValueError:
        raise BadInput(f"{file.path}: its metadata {METADATA_KEY.decode()!r} is not a JSON object") from None
    return _Contents(
        schema, kind, group_rows, sorted(encodable & {*schema.names}) if file.max_unpack_ratio else []
    )


@contextlib.contextmanager
def _opened(file: InputFile, dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            file.path,
            read_dictionary=dictionaries,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
        ) as parquet:
            yield parquet
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadInput(f"{file.path} is cut short or corrupt Parquet: {str(error).strip()}") from error


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _unpacked_bytes(column: pa.Array) -> int:
    if not (pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT):
        return int(column.nbytes)
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py())


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type in _TEXT:
        column = column.cast(pa.large_string())
        column.validate(full=True)
    return column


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
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column.cast(pa.large_string())


def _or_one(weights: pa.Array, is_edge: pa.Array) -> pa.Array:
    return pc.if_else(is_edge, weights.cast(pa.float64(), safe=False), 1.0)
