"""Reads Matrix Market through scipy, in one task that holds the whole matrix."""

import codecs
import contextlib
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.edgelist.cells import NUMBER, BadRow, excerpt, matches
from pregel.ingest.edgelist.lists import MAX_BLOCK_ROWS, EdgeList, check_declared, numbered_vertices
from pregel.ingest.edgelist.rows import Lines
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile

BANNER = rb"(?i)\s*%%?matrixmarket"

_HEADER_BYTES = 1 << 20


@dataclass(frozen=True)
class MatrixList(EdgeList):
    vertices: int
    field: str
    entry: str  # the pattern of a line that holds one
    banner: bytes  # the first line, if the file lacks it

    has_columns = False

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        return [(None, self.file.size)]

    def read(self, split: None, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        from scipy import io as formats
        from scipy import sparse

        content = self.file.content() + b"\n"
        self._check_entries(content)
        content = re.sub(rb"(?<=\s)\+", b"", content) if b"+" in content else content  # scipy refuses these.
        with _reading(self.file):
            matrix = sparse.coo_array(formats.mmread(_stream(self.banner, content), spmatrix=False))
        del content
        # scipy adds the mirror image of each entry of a symmetric matrix.
        given = slice(None) if self.directed else matrix.row >= matrix.col
        sources, targets = (ends[given].astype(np.int64) + 1 for ends in (matrix.row, matrix.col))
        weights = matrix.data[given].astype(np.float64)
        for at in np.flatnonzero(~np.isfinite(weights))[:1]:
            raise BadInput(
                f"{self.file.path}: the entry {sources[at]} {targets[at]} has the weight {weights[at]}, "
                "which is not a finite number"
            )
        yield from numbered_vertices(self.vertices)
        for start in range(0, len(sources), MAX_BLOCK_ROWS):
            batch = slice(start, start + MAX_BLOCK_ROWS)
            given_weights = weights[batch] if self.field != "pattern" else None
            yield Block.of_edges(pa.array(sources[batch]), pa.array(targets[batch]), given_weights)

    def _check_entries(self, content: bytes) -> None:
        """Checks each entry's syntax. scipy ignores what it cannot parse, and would read 1,5 as 1."""
        lines = Lines.of(content).text
        filled = np.flatnonzero(~matches(lines, r"^\x{feff}?\s*(%|$)"))[1:]  # after the line of sizes
        for line in filled[~matches(lines, rf"^\s*{self.entry}\s*$")[filled]][:1].tolist():
            text = excerpt(lines[line].as_py().strip())
            raise BadRow(line, f"{text} is not an entry of a {self.field} matrix with finite weights")


def open_matrix(file: InputFile, options: IngestOptions) -> MatrixList | None:
    """A file without a banner is a general matrix, if its first line has the sizes of a square one."""
    from scipy import io as formats

    head, banner = file.head(_HEADER_BYTES).removeprefix(codecs.BOM_UTF8), b""
    if not re.match(BANNER, head):
        sizes = re.match(rb"(?:\s|%[^\n]*\n)*+(\d+)[ \t]+\1[ \t]+\d+[ \t\r]*\n\s*([^\n]*)", head)
        if not sizes:
            return None
        banner = b"%%%%MatrixMarket matrix coordinate %b general\n" % (
            b"real" if sizes[2].split()[2:] else b"pattern"
        )
    with _reading(file):
        rows, columns, _, storage, field, symmetry = formats.mminfo(_stream(banner, head))
    if rows != columns:
        raise BadInput(
            f"{file.path} has {rows:,} rows and {columns:,} columns, and a graph's matrix is square. "
            "If they are two kinds of vertex, write an edge list that gives them different keys"
        )
    if field == "complex":
        raise BadInput(f"{file.path} holds complex numbers, and weights are real: save their magnitudes")
    check_declared(file, rows)
    values = [] if field == "pattern" else [r"[-+]?\d+" if "integer" in field else NUMBER]
    entry = r"\s+".join([r"\d+"] * 2 * (storage == "coordinate") + values)
    return MatrixList(
        file, symmetry in ("general", "skew-symmetric"), rows, field, entry, banner, format="matrix market"
    )


def _stream(banner: bytes, content: bytes) -> io.BytesIO:
    return io.BytesIO(banner + content.removeprefix(codecs.BOM_UTF8))


@contextlib.contextmanager
def _reading(file: InputFile) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        raise BadInput(f"{file.path} is not valid Matrix Market: {error}") from error
    except MemoryError as error:
        raise BadInput(f"{file.path} declares more entries than fit in memory") from error
