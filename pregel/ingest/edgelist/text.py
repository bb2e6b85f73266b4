"""Reads CSV and similar text, in input splits that start at line ends.

Two things cannot be known from a file's start, and a mapper that meets either has the file read again.
One is a quoted field with a line end in it. A split could start inside it, so the file becomes one split.
The other is a literal quote in a tab-separated key. All that file's quotes are then taken as parts of keys.
"""

import codecs
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.edgelist import cell_types
from pregel.ingest.edgelist.cells import BadRow, as_keys, as_weights, matches, refuse, shown
from pregel.ingest.edgelist.dialect import SEPARATORS, Dialect, sniff_dialect
from pregel.ingest.edgelist.lists import EdgeList, Reread
from pregel.ingest.edgelist.rows import Lines, Misquoted, Unclosed, drop_empty, join_quoted, split_fields
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.splits import InputFile, InputSplit, input_splits

_MEMORY_PER_BLOCK_BYTE = 24  # With short rows, a mapper needs this many times its block's size in memory.
_MAX_BLOCK_BYTES = 32 << 20


@dataclass(frozen=True)
class TextList(EdgeList):
    dialect: Dialect
    quoted: bool = True
    multiline: bool = False

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        splits = input_splits([self.file], cpus, _block_bytes(memory_budget))
        if self.multiline or self.dialect.long_preamble:
            splits = [InputSplit(self.file, 0, self.file.size)]
        return [(split, split.end - split.start) for split in splits]

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        try:
            yield from self._blocks(split, memory_budget, counts)
        except (Misquoted, Unclosed) as fault:
            if isinstance(fault, Unclosed) and not self.multiline:
                raise Reread(replace(self, multiline=True)) from None
            if self.dialect.separator == "\t":
                raise Reread(replace(self, quoted=False, multiline=False)) from None
            raise

    def facts(self) -> dict[str, Any]:
        dialect = self.dialect
        return {
            "format": "text",
            "separator": SEPARATORS[dialect.separator],
            **({} if self.quoted else {"quotes": "part of the keys"}),
            **({"titles": dialect.titles} if dialect.titles else {}),
            "header": dialect.header,
            "columns": [dialect.names[at] for at in dialect.columns if at is not None],
        }

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        if counts["decimal_commas"] and counts["grouping_points"]:
            raise BadInput(
                f"{self.file.path} has weights with a decimal comma, and others like 1.234 whose point may "
                "group thousands: save them without grouping"
            )
        doubts = {
            "header_edges": "rows that repeat the header were taken for edges",
            "enclosed": "keys kept the quotes around them, since others have quotes that enclose nothing",
            "swallowed": "quoted keys hold both a line end and a separator. Is a quote astray?",
        }
        found = [f"{counts[name]:,} of its {doubt}" for name, doubt in doubts.items() if counts[name]]
        found += [cell_types.local_warning(name) for name in self.dialect.kept if counts[f"local {name}"]]
        return self.dialect.warnings + found

    def _blocks(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        dialect, rest = self.dialect, b""
        for index, data in enumerate(split.blocks(dialect.newline, _block_bytes(memory_budget))):
            if index or split.start:
                del data[:1]  # This line end belongs to the previous block's last line.
            data[:0] = rest
            data += dialect.newline
            quoted = self.quoted and b'"' in data
            data = _plain_line_ends(data, dialect.newline, quoted)
            try:
                lines = Lines.of(data)
                total, skip = len(lines.text), 0 if split.start else max(dialect.skip - counts["lines"], 0)
                drop_empty(Lines(lines.text[:skip], lines.numbers[:skip]), dialect.separator, quoted, counts)
                lines, rest = lines.after(skip), b""
                if quoted:
                    lines, rest = join_quoted(lines, dialect.separator, self.multiline)
                lines = drop_empty(lines, dialect.separator, quoted, counts)
                if len(lines.text):
                    yield self._block(lines, quoted, counts)
            except BadRow as fault:
                raise type(fault)(counts["lines"] + fault.row, fault.cause) from None
            counts["lines"] += total - rest.count(b"\n")
        if rest:
            raise Unclosed(counts["lines"])

    def _block(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Block:
        numbers = lines.numbers
        try:
            columns = split_fields(lines.text, self.dialect, quoted)
            if (copies := self._header_copies(columns)).any():
                dropped = self.dialect.header_is_no_edge
                counts["repeated_headers" if dropped else "header_edges"] += int(copies.sum())
                if dropped:
                    columns, numbers = [column.filter(~copies) for column in columns], numbers[~copies]
            for end, column in zip(("source", "target"), columns, strict=False):
                refuse(
                    pc.equal(pc.binary_length(column), 0), f"the {end} is empty, and an edge needs both ends"
                )
                if not self.quoted:
                    counts["enclosed"] += int(matches(column, '^".*"$').sum())
                if self.multiline:
                    counts["swallowed"] += int(
                        (matches(column, "\n") & matches(column, f"[{self.dialect.separator}]")).sum()
                    )
            weights = None if self.dialect.columns[2] is None else self._weights(columns[2], counts)
        except BadRow as fault:
            raise BadRow(int(numbers[fault.row]), fault.cause) from None
        sources, targets = as_keys(*columns[:2])
        kept = zip(self.dialect.kept, columns[len(columns) - len(self.dialect.kept) :], strict=True)
        cells = {name: self._cells(name, text, counts) for name, text in kept}
        return Block.of_edges(sources, targets, weights)._replace(columns=cells)

    def _cells(self, name: str, text: pa.Array, counts: Counter[str]) -> pa.Array:
        if name in self.text_columns:
            cells = cell_types.as_text(text)
        else:
            cells = cell_types.typed(text, decimal_comma=self.dialect.separator == ";")
        counts[f"local {name}"] += cell_types.looks_local(cells)
        return cells

    def _header_copies(self, columns: list[pa.Array]) -> NDArray[np.bool_]:
        """Files that were joined into one leave their headers among the rows."""
        copies = np.full(len(columns[0]), self.dialect.header is not None)
        for column, at in zip(columns, self.dialect.columns, strict=False):
            if at is not None and copies.any():
                copies &= np.asarray(pc.equal(column, self.dialect.names[at]))
        return copies

    def _weights(self, text: pa.Array, counts: Counter[str]) -> NDArray[np.float64]:
        """Between semicolons the comma is the decimal mark. Elsewhere 1,234 has two readings."""
        grouped = r"^[-+]?[1-9][0-9]{0,2}[%s][0-9]{3}$"
        has_commas = pc.any(pc.match_substring(text, ",")).as_py()
        if self.dialect.separator == ";":
            counts["decimal_commas"] += bool(has_commas)
            counts["grouping_points"] += bool(matches(text, grouped % ".").any())
        elif has_commas:
            refuse(
                matches(text, grouped % ","),
                lambda row: (
                    f"the comma in the weight {shown(text[row].as_py())} may be decimal or group "
                    "thousands: write weights with a decimal point and no grouping"
                ),
            )
        if has_commas:
            text = pc.if_else(matches(text, "^[^,.]*,[^,.]*$"), pc.replace_substring(text, ",", "."), text)
        return as_weights(text)


def open_text(file: InputFile, options: IngestOptions) -> TextList:
    try:
        return TextList(file, True, sniff_dialect(file, options))
    except BadRow as fault:
        raise BadInput(f"{file.path}, line {fault.row + 1}: {fault.cause}") from None


def _block_bytes(memory_budget: int) -> int:
    return min(max(memory_budget // _MEMORY_PER_BLOCK_BYTE, 1 << 16), _MAX_BLOCK_BYTES)


def _plain_line_ends(data: bytearray, newline: bytes, quoted: bool) -> bytearray:
    """Converts line ends to LF, and drops the byte-order marks of the file, or of files that were joined."""
    if newline == b"\r":
        data = data.replace(b"\r", b"\n")
    elif not quoted and b"\r" in data:  # between quotes, a carriage return is part of a key
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if codecs.BOM_UTF8[:1] in data:
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data
