"""Reads Parquet, a few row groups to a task."""

import contextlib
import itertools
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.graph.table import METADATA_KEY
from pregel.ingest.columns import choose_columns
from pregel.ingest.edgelist.cells import BadRow, as_keys, as_weights, refuse
from pregel.ingest.edgelist.lists import MAX_BLOCK_ROWS, EdgeList, unread_columns
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.splits import InputFile

_NUMBER_ROW_BYTES, _TEXT_ROW_BYTES = 128, 768  # what a mapper holds for each row of its block
_MIN_TASK_ROWS = 1 << 16
_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


@dataclass(frozen=True)
class ParquetList(EdgeList):
    names: list[str]  # of the source, the target and perhaps the weight
    is_graph_table: bool  # whether pregel wrote it, in which case a row without a target is a vertex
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
                self._block_rows(memory_budget), split, self.names, use_threads=False
            ):
                unpacked += sum(map(_unpacked_bytes, batch.columns))
                rows += len(batch)
                self.file.check_unpacked(unpacked, self.file.size * rows // sum(self.group_rows))
                try:
                    yield self._block(*(_plain(batch[name]) for name in self.names))
                except BadRow as fault:
                    raise BadInput(f"{self.file.path}, row {before + fault.row + 1}: {fault.cause}") from None
                before += len(batch)

    def facts(self) -> dict[str, Any]:
        return {"format": "parquet", "columns": self.names}

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        return self.warnings

    def _block_rows(self, memory_budget: int) -> int:
        return min(max(memory_budget // self.row_bytes, 1024), MAX_BLOCK_ROWS)

    def _block(self, sources: pa.Array, targets: pa.Array, weights: pa.Array | None = None) -> Block:
        refuse(sources.is_null(), "the source is null")
        if not self.is_graph_table:
            refuse(targets.is_null(), "the target is null")
        sources, targets = _keys(sources, "source"), _keys(targets, "target")
        if not self.is_graph_table:
            sources, targets = as_keys(sources, targets)
        elif targets.null_count == len(targets):
            targets = targets.cast(sources.type)
        elif sources.type != targets.type:
            raise BadRow(0, "the keys must be all 64-bit integers or all text: relabel them")
        if not targets.null_count:
            return Block.of_edges(sources, targets, None if weights is None else as_weights(weights))
        is_edge = targets.is_valid()
        return Block.of_edges(
            sources.filter(is_edge),
            targets.filter(is_edge),
            None if weights is None else as_weights(_or_one(weights, is_edge))[np.asarray(is_edge)],
            sources.filter(targets.is_null()),
        )


def open_parquet(file: InputFile, options: IngestOptions) -> ParquetList:
    if file.compression:
        raise BadInput(f"{file.path} is Parquet inside {file.compression}: unpack it")
    if options.encoding:
        raise BadInput(f"--encoding is for text, and {file.path} is Parquet: leave it out")
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        group_rows = [group.num_rows for group in groups]
        chunks = (group.column(at) for group in groups for at in range(group.num_columns))
        # Arrow cannot read these as dictionaries.
        deltas = {chunk.path_in_schema for chunk in chunks if "DELTA" in "".join(chunk.encodings)}
    file.check_unpacked(sum(max(group.total_byte_size, 16 * group.num_rows) for group in groups), file.size)
    try:
        columns = choose_columns(schema.names, options.columns)
    except BadInput as error:
        raise BadInput(f"{file.path}: {error}") from None
    types = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in schema.types]
    chosen = [at for at in columns if at is not None]
    for at in chosen:
        name, kind = schema.names[at], types[at]
        if schema.names.count(name) > 1:
            raise BadInput(f"{file.path} has several columns named {name!r}: rename them")
        if not (_is_number(kind) or kind in (*_TEXT, pa.null()) or (at == columns[2] and kind == pa.bool_())):
            raise BadInput(
                f"{file.path}: the column {name!r} holds {kind}, and keys are integers or text, and weights "
                "numbers. Convert it, or choose others with --columns"
            )
    stated = (schema.metadata or {}).get(METADATA_KEY)
    try:
        directed = stated is None or json.loads(stated).get("directed", True) is not False
    except (ValueError, AttributeError):
        raise BadInput(f"{file.path}: its metadata {METADATA_KEY.decode()!r} is not a JSON object") from None
    numeric = [
        name if _is_number(kind) and not name.startswith("__index") else ""
        for name, kind in zip(schema.names, types, strict=True)
    ]
    return ParquetList(
        file,
        directed,
        names=[schema.names[at] for at in chosen],
        is_graph_table=stated is not None,
        group_rows=group_rows,
        row_bytes=_TEXT_ROW_BYTES if any(types[at] in _TEXT for at in chosen) else _NUMBER_ROW_BYTES,
        warnings=[] if options.columns else unread_columns(numeric, columns),
        dictionaries=sorted({schema.names[at] for at in chosen} - deltas) if file.max_unpack_ratio else [],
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


def _keys(column: pa.Array, end: str) -> pa.Array:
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
