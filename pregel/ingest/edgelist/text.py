"""Reads CSV and similar text, in input splits that start at line ends.

Two things cannot be known from a file's start, and a mapper that meets either has the file read again.
One is a quoted field with a line end in it. A split could start inside it, so the file becomes one split.
The other is a literal quote in a tab-separated key. All that file's quotes are then taken as parts of keys.
"""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.graph.building.blocks import Block
from pregel.graph.spreadsheets import unescaped
from pregel.graph.string_buffers import content_of
from pregel.ingest.columns import EdgeColumns, is_part_column
from pregel.ingest.edgelist import cell_types
from pregel.ingest.edgelist.cell_types import Evidence
from pregel.ingest.edgelist.cells import BadRow, as_keys, matches, refuse, renumbering_bad_rows, whole_floats
from pregel.ingest.edgelist.clean_tables import TableShape, read_clean, read_rows
from pregel.ingest.edgelist.dialect import SEPARATORS, Dialect
from pregel.ingest.edgelist.guessing import ADJACENCY_ADVICE
from pregel.ingest.edgelist.lists import EdgeList, Reread, block_bytes
from pregel.ingest.edgelist.reconciling import KEY_COLUMNS, record_evidence
from pregel.ingest.edgelist.rows import Lines, Misquoted, Unclosed, drop_empty, join_quoted, split_rows
from pregel.ingest.edgelist.totals import LastRow, has_no_keys
from pregel.mapreduce.read_ahead import map_ahead
from pregel.mapreduce.splits import InputSplit, is_divisible
from pregel.process import resources
from pregel.schema.mentions import option

_MAX_PARSING_THREADS = 4  # for a file that one task reads. More would only wait for it to be unpacked.
_PREAMBLE = rb"(?:[^\n]*+\n){%d}(?:[#%%][ \t\r#%%][^\n]*+\n|[#%%\r]?\n)*+"  # a header, and then comments
_MAX_BLANK_BYTES = 64


@dataclass(frozen=True)
class TextList(EdgeList):
    dialect: Dialect
    quoted: bool = True
    multiline: bool = False

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        if self.multiline or self.dialect.long_preamble:
            return [(InputSplit(self.file, 0, self.file.size), self.file.size)]
        return super().splits(cpus, memory_budget)

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        try:
            yield from self._blocks(split, memory_budget, counts)
        except BadRow as error:
            if isinstance(error, Unclosed) and not self.multiline:
                raise Reread(replace(self, multiline=True)) from None
            # Quotes that join rows into something that is no row were parts of keys too.
            if self.dialect.separator == "\t" and (self.multiline or isinstance(error, Misquoted)):
                raise Reread(replace(self, quoted=False, multiline=False)) from None
            raise

    def facts(self) -> dict[str, Any]:
        dialect = self.dialect
        if not self.has_columns:
            return super().facts()
        return {
            "format": self.format,
            "separator": SEPARATORS[dialect.separator],
            **({} if self.quoted else {"quotes": "part of the keys"}),
            **({"titles": list(dialect.titles)} if dialect.titles else {}),
            "header": dialect.header,
            **dialect.choice.facts(dialect.names),
        }

    def columns(self) -> EdgeColumns:
        return self.dialect.choice

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        suspicions = {
            "enclosed": "keys kept the quotes around them, since others have quotes that enclose nothing",
            "swallowed": "quoted keys hold both a line end and a separator. Is a quote astray?",
        }
        found = [f"{counts[name]:,} of its {warning}" for name, warning in suspicions.items() if counts[name]]
        return [*self.dialect.choice.warnings, *found]

    def _blocks(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        """Arrow reads each block of text that is a clean table. The others are taken apart line by line."""
        dialect, rest = self.dialect, b""
        threads = 1 if is_divisible(self.file) else min(resources.local_cpus(), _MAX_PARSING_THREADS)
        texts = self._texts(split, memory_budget)
        for data, clean in map_ahead(lambda data: (data, self._clean_block(data)), texts, threads):
            skip = 0 if split.start else max(dialect.skip - counts["lines"], 0)
            if clean and not skip:
                counts.update(clean[1])
                yield clean[0]
                continue
            data = bytearray(rest) + data if rest else data
            quoted = self.quoted and b'"' in data
            data = _plain_line_ends(data, quoted)
            with renumbering_bad_rows(lambda row: counts["lines"] + row):
                lines = Lines.of(data)
                total = len(lines.text)
                drop_empty(Lines(lines.text[:skip], lines.numbers[:skip]), dialect.separator, quoted, counts)
                lines, rest = lines.after(skip), b""
                if quoted:
                    lines, rest = join_quoted(lines, dialect.separator, self.multiline)
                lines = self._data_lines(lines, quoted, counts)
                if len(lines.text):
                    yield self._numbered_block(lines, quoted, counts)
            counts["lines"] += total - rest.count(b"\n")
        if rest:
            raise Unclosed(counts["lines"])

    def _texts(self, split: InputSplit, memory_budget: int) -> Iterator[bytearray]:
        """Yields whole lines. Headers and trailing blanks are yielded apart, so that the table is clean."""
        newline = self.dialect.newline
        for index, data in enumerate(split.blocks(newline, block_bytes(memory_budget))):
            is_first = not (index or split.start)
            # A line end at the start belongs to the previous block's last line.
            del data[: len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8) if is_first else 1]
            data += newline
            if newline == b"\r":
                data = data.replace(b"\r", b"\n")
            if not self._may_be_clean:
                yield data
                continue
            preamble = re.match(_PREAMBLE % self.dialect.skip, data) if is_first else None
            above = data[: preamble.end() if preamble else 0]
            del data[: len(above)]
            ending = data[-_MAX_BLANK_BYTES:]
            below = bytearray(ending[len(ending.rstrip(b"\r\n")) :].partition(b"\n")[2])
            del data[len(data) - len(below) :]
            yield from filter(None, (above, data, below))

    @property
    def _may_be_clean(self) -> bool:
        """Whether each line is to be one edge, with its cells in columns."""
        return type(self)._block is TextList._block and not self.multiline

    def _clean_block(self, data: bytearray) -> tuple[Block, Counter[str]] | None:
        """The edges and the counts of a block that Arrow can read whole. This may run on any thread."""
        quoted = self.quoted and b'"' in data
        if not (self._may_be_clean and (table := read_clean(data, self._shape(), quoted))):
            return None
        columns, counts = self._chosen(table.__getitem__, len(table[0])), Counter(lines=len(table[0]))
        if not self.dialect.header_is_edge and self._header_copies(columns).any():
            return None
        try:
            return self._edges(self._without_total(columns, counts), counts), counts
        except (BadRow, Reread):
            return None  # It is raised again when the lines are read one by one.

    def _shape(self) -> TableShape:
        dialect = self.dialect
        ends, others = dialect.columns[:2], (*dialect.columns[2:], *dialect.kept.values())
        wanted = {at for at in (*ends, *others) if at is not None and at < dialect.width}
        typed = {at for at in wanted if at not in others}
        # Rows are compared with the header as text, so one that looks like an edge needs text keys.
        is_header_numeric = any(name.lstrip("-").isdigit() for name in dialect.header or ())
        is_typed = len(typed) == 2 and not is_header_numeric
        return TableShape(dialect.separator, dialect.width, wanted, typed if is_typed else ())

    def _data_lines(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Lines:
        return drop_empty(lines, self.dialect.separator, quoted, counts)

    def _numbered_block(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Block:
        with renumbering_bad_rows(lambda row: lines.numbers[row]):
            return self._block(lines.text, quoted, counts)

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        """A dialect whose rows are not edges overrides this. A `BadRow` counts among the given rows."""
        dialect, columns = self.dialect, self._columns(text, quoted)
        if not dialect.header_is_edge and (copies := self._header_copies(columns)).any():
            if dialect.header_is_edge is None:
                refuse(copies, self._repeated_header())
            counts["repeated_headers"] += int(copies.sum())
            rest = Lines(text.filter(~copies), np.flatnonzero(~copies))
            return self._numbered_block(rest, quoted, counts)
        return self._edges(self._without_total(columns, counts), counts)

    def _edges(self, columns: dict[int | None, pa.Array], counts: Counter[str]) -> Block:
        dialect = self.dialect
        ends = [columns[at] for at in dialect.columns[:2]]
        for end, keys in zip(("source", "target"), ends, strict=True):
            if keys.type == pa.int64():
                continue
            refuse(pc.equal(pc.binary_length(keys), 0), f"the {end} is empty, and an edge needs both ends")
            if not self.quoted and dialect.separator == "\t":
                counts["enclosed"] += pc.and_(pc.starts_with(keys, '"'), pc.ends_with(keys, '"')).true_count
            if self.multiline:
                is_suspect = matches(keys, "\n") & matches(keys, f"[{dialect.separator}]")
                counts["swallowed"] += int(is_suspect.sum())
        weights = None if dialect.columns[2] is None else self._weights(columns[dialect.columns[2]], counts)
        cells = {name: self._cells(name, columns[at], counts) for name, at in dialect.kept.items()}
        sources, targets = self._keys(ends, counts)
        return Block.of_edges(sources, targets, weights)._replace(columns=cells)

    def _columns(self, text: pa.Array, quoted: bool) -> dict[int | None, pa.Array]:
        """The keys, any weight, and the kept columns, by their positions."""
        dialect = self.dialect
        needed = [at for at in dialect.columns if at is not None and at < dialect.width]
        table = read_rows(content_of(text)[0].tobytes(), self._shape(), quoted) if len(text) else None
        if table and all(len(cells) == len(text) for cells in table.values()):  # A stray CR ends a row too.
            column: Callable[[int], pa.Array] = table.__getitem__
        else:
            fields = split_rows(text, dialect.separator, quoted)
            widths, column = np.diff(fields.offsets), fields.column
            wrong = widths <= max(needed, default=-1)
            if not dialect.open_ended and (widths > dialect.width).any():  # Empty fields at the end may pass.
                rows, places = fields.places()
                wrong[rows[(places >= dialect.width) & fields.is_filled()]] = True
            refuse(wrong, lambda row: self._wrong_width_message(int(widths[row])))
        return self._chosen(column, len(text))

    def _chosen(self, column: Callable[[int], pa.Array], rows: int) -> dict[int | None, pa.Array]:
        dialect, constants = self.dialect, dict(self.file.partition)
        return {
            at: column(at)
            if at < dialect.width
            else pa.repeat(pa.scalar(constants[dialect.names[at]] or "", pa.large_string()), rows)
            for at in (*dialect.columns, *dialect.kept.values())
            if at is not None
        }

    def _wrong_width_message(self, width: int) -> str:
        dialect = self.dialect
        names = ("source", "target", "weight") if dialect.columns[1:] else ("key",)
        roles = zip(names, dialect.columns, strict=False)
        if width > dialect.width:
            cause = (
                f"the row has {width} fields and the {'header' if dialect.header else 'first'} has "
                f"{dialect.width}: quote keys that hold a separator"
            )
            cause += "" if dialect.header else f", or choose fields with {option('columns', '1,2')}"
        elif width == 1 and dialect.columns[1:]:
            separator = SEPARATORS[dialect.separator]
            cause = f"the row has one field, and an edge needs two (the separator is {separator})"
        else:
            cause = f"the {next(role for role, at in roles if at is not None and at >= width)} is missing"
        return cause if dialect.header or self.format != "text" else f"{cause}. {ADJACENCY_ADVICE}"

    def _keys(self, ends: list[pa.Array], counts: Counter[str]) -> list[pa.Array]:
        """A column that is all like `2.0` holds integers, unless the other one holds text."""
        as_written = KEY_COLUMNS in self.text_columns or ends[0].type == pa.int64()
        whole = [None if as_written else whole_floats(keys) for keys in ends]
        keys = as_keys(*(given if ints is None else ints for given, ints in zip(ends, whole, strict=True)))
        traits = {("source", "as written"), ("target", "as written")}
        if keys[0].type != pa.int64():
            traits.add(("keys", "text"))
            has_floats = any(ints is not None for ints in whole)
            keys = ends if has_floats else keys
            keys = list(map(unescaped, keys)) if self.dialect.header else keys
        elif floats := {end: "floats" for end, ints in zip(("source", "target"), whole, strict=True) if ints}:
            traits = {*(dict(traits) | floats).items(), ("keys", "integers")}
        counts["edge_rows"] += len(keys[0])
        record_evidence(counts, Evidence(KEY_COLUMNS, traits=frozenset(traits)))
        return keys

    def _cells(self, name: str, text: pa.Array, counts: Counter[str]) -> pa.Array:
        if is_part_column(name):
            refuse(cell_types.as_text(text).is_null(), "a part of a key is empty, and a tuple needs them all")
        if name in self.text_columns:
            return cell_types.as_text(text)
        cells, evidence = cell_types.read_cells(name, text, self.dialect.locale, self.notations.get(name))
        record_evidence(counts, evidence)
        return cells

    def _without_total(
        self, columns: dict[int | None, pa.Array], counts: Counter[str]
    ) -> dict[int | None, pa.Array]:
        """Holds back a last row that may total the others. Only the sums of all blocks can confirm that."""
        source, target, weight = self.dialect.columns
        keys = tuple(str(columns[at][-1].as_py()) for at in (source, target) if len(columns[at]))
        if not (self.may_have_total and keys and has_no_keys(keys)):
            return columns
        named = {**self.dialect.kept, **({} if weight is None else {"weight": weight})}
        last_cells = tuple((name, columns[at][-1].as_py()) for name, at in named.items())
        record_evidence(counts, LastRow(keys, last_cells))
        counts["total_rows"] += 1
        return {at: cells[:-1] for at, cells in columns.items()}

    def _header_copies(self, columns: dict[int | None, pa.Array]) -> NDArray[np.bool_]:
        """Files that were joined into one leave their headers among the rows."""
        header = self.dialect.header or []
        first = columns[self.dialect.columns[0]]
        copies = np.full(len(first), len(header) == self.dialect.width and first.type != pa.int64())
        for at in self.dialect.columns:
            if at is not None and at < len(header) and copies.any():
                copies &= np.asarray(pc.equal(columns[at], header[at]))
        return copies

    def _repeated_header(self) -> str:
        ends = [at for at in self.dialect.columns if at is not None]
        named = option("columns", ",".join(self.dialect.names[at] for at in ends))
        numbered = option("columns", ",".join(str(at + 1) for at in ends))
        return f"the row repeats the header. Use {named} to skip such rows, or {numbered} if they are edges"

    def _weights(self, text: pa.Array, counts: Counter[str]) -> NDArray[np.float64]:
        weights, evidence = cell_types.read_weights(text, self.dialect.locale, self.notations.get("weight"))
        record_evidence(counts, evidence)
        return weights


def _plain_line_ends(data: bytearray, quoted: bool) -> bytearray:
    """Converts line ends to LF, and drops the byte-order marks of the file, or of files that were joined."""
    if not quoted and b"\r" in data:  # between quotes, a carriage return is part of a key
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if codecs.BOM_UTF8[:1] in data:
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    return data
