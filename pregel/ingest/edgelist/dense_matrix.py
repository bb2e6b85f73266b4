"""Reads an adjacency matrix that is written out as a table of text, with labels or without."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.edgelist.cells import (
    NUMBER,
    BadRow,
    as_keys,
    excerpt,
    matches,
    refuse,
    renumbering_bad_rows,
)
from pregel.ingest.edgelist.dialect import Sample, sample
from pregel.ingest.edgelist.header import header_separator
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.rows import split_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile


@dataclass(frozen=True)
class DenseMatrix(TextList):
    """A cell that is not zero or empty is an edge from its row to its column. The file is one input split."""

    labels: tuple[str, ...] = ()  # of the columns
    labelled_rows: bool = True  # Otherwise the rows have the columns' labels, in their order.

    has_columns = False

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        if counts["vertices"] < len(self.labels) and not self.labelled_rows:
            raise BadInput(f"{self.file.path} has fewer rows than columns, and a graph's matrix is square")
        return super().final_warnings(counts)

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        fields, labels = split_rows(text, self.dialect.separator, quoted), pa.array(self.labels, text.type)
        width, above = len(labels) + self.labelled_rows, counts["vertices"]
        lengths = np.diff(fields.offsets)
        ends_empty = matches(fields.cells.take(fields.offsets[1:] - 1), "^$")
        is_right = (lengths == width) | ((lengths == width + 1) & ends_empty)
        refuse(~is_right, f"the row does not have the matrix's {width} fields")
        if not self.labelled_rows and above + len(text) > len(labels):
            raise BadRow(
                len(labels) - above, "there are more rows than columns, and a graph's matrix is square"
            )
        counts["vertices"] += len(text)
        rows, places = fields.places()
        filled = np.flatnonzero((places >= self.labelled_rows) & ~matches(fields.cells, "^0?$"))
        with renumbering_bad_rows(lambda row: rows[filled[row]]):
            weights = self._weights(fields.cells.take(filled), counts)
        filled, weights = filled[weights != 0], weights[weights != 0]
        heads, labels = as_keys(fields.column(0) if self.labelled_rows else labels[above:], labels)
        ends = heads.take(rows[filled]), labels.take(places[filled] - self.labelled_rows)
        return Block.of_edges(*ends, weights, pa.concat_arrays([heads, labels]))


def open_labelled_matrix(file: InputFile, start: Sample) -> DenseMatrix | None:
    """A table of numbers whose rows and columns have the same labels, as pandas, R and Gephi write one."""
    separator = start.separator or header_separator(start)
    top = list(filter(any, start.rows(separator, 200)))
    if top and len(top) > len(top[0]) + 1:  # It has more rows than labels.
        return None
    header, *body = _filled_rows(start, separator) or [[]]
    heads, labels = [row[0] for row in body], header[len(header) + 1 - len(body[0]) :] if body else []
    if len(heads) < 2 or len(set(heads)) < len(heads) or not set(heads) <= set(labels):
        return None
    # pandas also writes a list of edges with such labels, if it has no names for its columns.
    is_in_doubt = len(labels) < 4 and all(map(str.isdigit, labels))
    cell = "[01](\\.0)?" if is_in_doubt else "([-+]?[0-9.,]+([eE][-+]?[0-9]+)?)?"
    is_whole = len(heads) == len(labels) or len(labels) > 20
    are_numbers = (re.fullmatch(cell, value) for row in body for value in row[1:])
    if not is_whole or (is_in_doubt and header[0]) or not all(are_numbers):
        return None
    return _dense(file, start, separator, 1, labels, True)


def open_dense_matrix(file: InputFile, options: IngestOptions) -> EdgeList:
    """It has labels above, or above and beside, or else none, and then its keys count from 0."""
    start = sample(file)
    separator = start.separator or header_separator(start)
    header, *body = _filled_rows(start, separator) or [[""]]
    if not body:
        raise BadInput(f"{file.path} has too few rows for a matrix")
    if not header[0] or len(header) < len(body[0]) or not re.fullmatch(NUMBER, body[0][0].replace(",", ".")):
        matrix = _dense(file, start, separator, 1, header[len(header) + 1 - len(body[0]) :], True)
    elif re.fullmatch(NUMBER, header[0].replace(",", ".")) and len(body) != len(header):
        matrix = _dense(file, start, separator, 0, list(map(str, range(len(header)))), False)
    else:
        matrix = _dense(file, start, separator, 1, header, False)
    return replace(matrix, dialect=replace(matrix.dialect, decimal=options.decimal))


def _filled_rows(start: Sample, separator: str) -> list[list[str]]:
    """Leaves out the empty rows, and the empty last column, that spreadsheets add."""
    rows = [row for row in start.rows(separator) if any(row)]
    return rows if any(row[-1] for row in rows) else [row[:-1] for row in rows]


def _dense(
    file: InputFile, start: Sample, separator: str, first: int, labels: list[str], labelled_rows: bool
) -> DenseMatrix:
    for label, count in Counter(labels).items():
        if count > 1 or not label:
            raise BadInput(f"{file.path}: each column needs a label of its own, and {excerpt(label)} is none")
    dialect = replace(start.dialect(separator, first), long_preamble=True)
    return DenseMatrix(
        file, True, dialect, labels=tuple(labels), labelled_rows=labelled_rows, format="matrix"
    )
