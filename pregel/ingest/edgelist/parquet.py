"""Reads Parquet, a few row groups to a task."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.graph.key_types import INTEGER, UNSIGNED, key_type
from pregel.graph.table import METADATA_KEY, GraphKind
from pregel.ingest.columns import SAMPLE_ROWS
from pregel.ingest.edgelist.batches import TEXT_TYPES, TypedList, choose_typed, constant, value_type
from pregel.ingest.edgelist.cells import locating_bad_rows
from pregel.ingest.edgelist.lists import MAX_BLOCK_ROWS
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile

_NUMBER_ROW_BYTES, _TEXT_ROW_BYTES = 128, 768  # what a mapper holds for each row of its block
CELL_BYTES = 32
_COPIES_OF_A_CHUNK = 8
_MIN_TASK_ROWS = 1 << 16


@dataclass(frozen=True)
class ParquetList(TypedList):
    group_rows: list[int]
    row_bytes: int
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
            names = list({*self.names, *self.kept.values()} & {*file.schema_arrow.names})
            for batch in file.iter_batches(self._block_rows(memory_budget), split, names, use_threads=False):
                unpacked += sum(map(_unpacked_bytes, batch.columns))
                rows += len(batch)
                self.file.check_unpacked(unpacked, self.file.size * rows // sum(self.group_rows))
                with locating_bad_rows(self._where, "row", before + rows - len(batch)):
                    yield self._block(batch)

    def estimated_edges(self) -> int:
        return sum(self.group_rows)

    @property
    def label(self) -> str:
        return "the table" if self.kind and self.kind.origin else self.file.path.name

    @property
    def _where(self) -> str:
        return "the table" if self.kind and self.kind.origin else str(self.file.path)

    def _block_rows(self, memory_budget: int) -> int:
        return min(max(memory_budget // self.row_bytes, 1024), MAX_BLOCK_ROWS)


def open_parquet(file: InputFile, options: IngestOptions) -> ParquetList:
    file = replace(file, encoding=None)
    contents = inspect(file)
    schema, kind = contents.schema, contents.kind
    where = "the table" if kind and kind.origin else file.path
    sample = first_rows(file, SAMPLE_ROWS, contents.dictionaries)
    names, kept, choice = choose_typed(where, file, sample, options)
    read = *names, *kept.values()
    has_text = bool(choice.parts) or any(_holds_strings(field.type) for field in schema if field.name in read)
    return ParquetList(
        file,
        not kind or kind.directed,
        names,
        kept,
        choice,
        kind,
        format=(kind and kind.origin) or "parquet",
        multigraph=bool(kind and kind.multigraph),
        group_rows=contents.group_rows,
        row_bytes=(_TEXT_ROW_BYTES if has_text else _NUMBER_ROW_BYTES) + CELL_BYTES * len(kept),
        dictionaries=[name for name in contents.dictionaries if name in read],
    )


def read_chunks(file: InputFile, memory_budget: int) -> tuple[Iterator[pa.Table], GraphKind | None]:
    """All the file's columns, in one or more chunks that a task can convert within its budget."""
    contents = inspect(file)
    most_rows = max(memory_budget // (_COPIES_OF_A_CHUNK * contents.row_bytes), 1024)

    def tables() -> Iterator[pa.Table]:
        with _opened(file, contents.dictionaries) as parquet:
            if sum(contents.group_rows) <= most_rows:
                yield parquet.read(use_threads=False)
                return
            for batch in parquet.iter_batches(most_rows, use_threads=False):
                yield pa.Table.from_batches([batch])

    def chunks() -> Iterator[pa.Table]:
        unpacked = 0
        for table in tables():
            unpacked += sum(_unpacked_bytes(chunk) for column in table.columns for chunk in column.chunks)
            file.check_unpacked(unpacked, file.size)
            for name, value in file.partition:
                if name not in table.column_names:
                    table = table.append_column(name, constant(value, len(table)))
            yield table

    return chunks(), contents.kind


class ColumnSize(NamedTuple):
    cells: int  # Each item of a list counts.
    bytes: int  # as they are encoded


class Contents(NamedTuple):
    schema: pa.Schema
    kind: GraphKind | None
    group_rows: list[int]
    dictionaries: list[str]
    row_bytes: int  # about what a row with every column takes in memory
    column_sizes: dict[str, ColumnSize]


def inspect(file: InputFile) -> Contents:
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
    dictionaries = sorted(encodable & {*schema.names}) if file.max_unpack_ratio else []
    stored = sum(group.total_byte_size for group in groups) + 8 * cells
    row_bytes = stored // max(sum(group_rows), 1) + CELL_BYTES * max(len(schema), 1)
    column_sizes = dict.fromkeys(schema.names, ColumnSize(0, 0))
    for chunk in chunks:
        path = chunk.path_in_schema
        name = (
            path if path in column_sizes else next((n for n in column_sizes if path.startswith(f"{n}.")), "")
        )
        known = column_sizes.get(name, ColumnSize(0, 0))
        column_sizes[name] = ColumnSize(
            known.cells + chunk.num_values, known.bytes + chunk.total_uncompressed_size
        )
    return Contents(schema, kind, group_rows, dictionaries, row_bytes, column_sizes)


def first_rows(file: InputFile, count: int, dictionaries: list[str] | None = None) -> pa.RecordBatch:
    with _opened(file, dictionaries) as parquet:
        return next(parquet.iter_batches(count), None) or pa.RecordBatch.from_pylist([], parquet.schema_arrow)


@contextlib.contextmanager
def _opened(file: InputFile, dictionaries: list[str] | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with (
            contextlib.nullcontext(file.path)
            if isinstance(file.path, Path)
            else file.path.open("rb") as source,
            pq.ParquetFile(
                source,
                read_dictionary=dictionaries,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            ) as parquet,
        ):
            yield parquet
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BadInput(f"{file.path} is cut short or corrupt Parquet: {str(error).strip()}") from error


def _holds_strings(kind: pa.DataType) -> bool:
    return value_type(kind) in TEXT_TYPES or key_type(kind) not in (None, INTEGER, UNSIGNED)


def _unpacked_bytes(column: pa.Array) -> int:
    if not (pa.types.is_dictionary(column.type) and column.type.value_type in TEXT_TYPES):
        return int(column.get_total_buffer_size())
    return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices), min_count=0).as_py())
