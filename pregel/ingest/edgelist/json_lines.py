"""Reads JSON lines, an object for each edge, through Arrow."""

import codecs
import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json

from pregel.graph.building.blocks import Block
from pregel.ingest.column_names import free_name
from pregel.ingest.columns import is_part_column
from pregel.ingest.edgelist.batches import TypedList, choose_typed
from pregel.ingest.edgelist.cells import BadRow, matches, refuse, renumbering_bad_rows
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.lists import EdgeList, block_bytes
from pregel.ingest.edgelist.rows import Lines
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit

_SAMPLE_BYTES = 1 << 20


T = TypeVar("T")


def parsed_lines(
    split: InputSplit, memory_budget: int, counts: Counter[str], parse: Callable[[bytes], Iterator[T]]
) -> Iterator[T]:
    """Parses a split a block of whole lines at a time. A bad row is numbered from the split's first line."""
    for index, data in enumerate(split.blocks(b"\n", block_bytes(memory_budget))):
        # The first line end belongs to the last line of the block before.
        content = bytes(data[bool(index or split.start) :]).removeprefix(codecs.BOM_UTF8) + b"\n"
        with renumbering_bad_rows(lambda row: counts["lines"] + row):
            yield from parse(content)
        counts["lines"] += content.count(b"\n")


@dataclass(frozen=True)
class JsonLines(TypedList):
    schema: pa.Schema  # of the ends and the weight. Left alone, Arrow would take keys like dates for dates.
    # The fields of the sample, if those that appear after it are to be kept too.
    sampled: frozenset[str] | None = None

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        return parsed_lines(split, memory_budget, counts, self._blocks)

    def _blocks(self, content: bytes) -> Iterator[Block]:
        lines = np.flatnonzero(matches(Lines.of(content).text, r"\S"))
        with renumbering_bad_rows(lambda row: lines[min(row, len(lines) - 1)]):
            with_others = bool(self.kept) or self.sampled is not None
            for batch in self._parsed(content, with_others).to_batches() if len(lines) else ():
                for name in {*self.kept.values()} - {*batch.schema.names, *dict(self.file.partition)}:
                    batch = batch.append_column(name, pa.nulls(len(batch)))
                if "weight" in self.schema.names and "weight" not in self.names:
                    refuse(batch["weight"].is_valid(), "the first rows have no weight: give every row one")
                yield replace(self, kept=self.kept | self._late_fields(batch))._block(batch)

    def _parsed(self, content: bytes, with_others: bool) -> pa.Table:
        """Arrow takes integers from 2**63 on for floats, or refuses them, unless it is told their type."""
        keys = [*self.names[:2], *(in_file for name, in_file in self.kept.items() if is_part_column(name))]
        try:
            table = parse(content, self.schema, with_others)
        except BadRow:
            if unsigned := self._with_unsigned(content, keys, with_others):
                return unsigned
            raise
        has_floats = any(field.type == pa.float64() for field in self.schema if field.name in keys)
        return (has_floats and self._with_unsigned(content, keys, with_others)) or table

    def _with_unsigned(self, content: bytes, keys: list[str], with_others: bool) -> pa.Table | None:
        """The rows, if some keys need an unsigned type. Only their columns get it."""
        schema = self.schema
        for at, field in enumerate(self.schema):
            if field.name in keys and field.type in (pa.int64(), pa.float64()):
                unsigned = field.with_type(pa.uint64())
                with contextlib.suppress(BadRow):
                    highest = pc.max(parse(content, pa.schema([unsigned]), False).column(0)).as_py()
                    fitting = unsigned if (highest or 0) >= 2**63 else field.with_type(pa.int64())
                    schema = schema.set(at, fitting)
        return None if schema == self.schema else parse(content, schema, with_others)

    def _late_fields(self, batch: pa.RecordBatch) -> dict[str, str]:
        """The fields that the sample lacked. Blocks may differ in their columns, so these can be kept."""
        late: dict[str, str] = {}
        for name in batch.schema.names if self.sampled is not None else ():
            if name not in (self.sampled or ()) and name not in self.schema.names:
                late[free_name(name, ["source", "target", "weight", *self.kept, *late])] = name
        return late


def open_json_lines(file: InputFile, options: IngestOptions) -> EdgeList | None:
    head = file.head(_SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
    head = head[: head.rfind(b"\n") + 1] if len(head) >= _SAMPLE_BYTES else head
    if not re.match(rb"\s*\{[^\n]*\}[ \t\r]*(\n|$)", head):
        return None
    is_one_object = b"\n" not in head.strip() and not isinstance(file, ConvertedFile)
    if is_one_object and re.search(rb'"(links|edges)"\s*:\s*\[', head):
        return None
    found = parse(head, None, True).schema
    if sum(not pa.types.is_nested(kind) for kind in found.types) < 2 and not isinstance(file, ConvertedFile):
        return None
    found = pa.schema(
        (field.name, pa.string() if pa.types.is_timestamp(field.type) else field.type) for field in found
    )
    names, kept, choice = choose_typed(file.path, file, parse(head, found, False), options)
    parts = (in_file for name, in_file in kept.items() if is_part_column(name))
    fields = [found.field(name) for name in dict.fromkeys([*names[:2], *parts]) if name in found.names]
    unseen = [] if options.columns or "weight" in found.names else ["weight"]
    for name in {*(names[2:] or unseen)} - dict(file.partition).keys():
        is_text = name in found.names and found.field(name).type == pa.string()
        fields.append((name, pa.string() if is_text else pa.float64()))
    sampled = frozenset([*found.names, *dict(file.partition)]) if options.keeps_every_column else None
    return JsonLines(file, True, names, kept, choice, None, pa.schema(fields), sampled, format="json lines")


def first_rows(file: InputFile, count: int) -> pa.Table:
    lines = file.head(_SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8).split(b"\n")
    return parse(b"\n".join((lines[:-1] or lines)[:count]), None, True)


def parse(content: bytes, schema: pa.Schema | None, with_others: bool) -> pa.Table:
    try:
        return json.read_json(
            pa.BufferReader(content),
            json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            json.ParseOptions(schema, unexpected_field_behavior="infer" if with_others else "ignore"),
        )
    except pa.ArrowInvalid as error:
        cause, _, row = str(error).removeprefix("JSON parse error: ").partition(" in row ")
        raise BadRow(int(row) if row.isdigit() else 0, f"the JSON cannot be read: {cause}") from None
