"""Reads the formats that have a row for each vertex: adjacency lists, METIS, Giraph's JSON, and matrices."""

import re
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
from pregel.ingest.edgelist.cells import NUMBER, BadRow, as_keys, as_weights, matches, refuse, shown
from pregel.ingest.edgelist.dialect import Sample, sample
from pregel.ingest.edgelist.header import header_separator
from pregel.ingest.edgelist.lists import EdgeList, check_declared, numbered_vertices
from pregel.ingest.edgelist.rows import Fields, Lines, split_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.splits import InputFile, InputSplit

_GIRAPH_ROW = r"^\s*\[\s*N\s*,\s*N\s*,\s*\[\s*(\[\s*N\s*,\s*N\s*\]\s*,?\s*)*\]\s*\]\s*$".replace("N", NUMBER)


@dataclass(frozen=True)
class AdjacencyList(TextList):
    """A row has `leading` fields about its vertex, and then each neighbour, followed by any weight."""

    leading: int = 1
    weighted: bool = False
    punctuation: str = ""  # These characters separate fields, as spaces do.

    def facts(self) -> dict[str, Any]:
        return {"format": self.format}

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        if self.format == "giraph":
            refuse(~matches(text, _GIRAPH_ROW), "the row is not [id, value, [[target, weight], ...]]")
        for mark in self.punctuation:
            text = pc.replace_substring(text, mark, " ")
        fields = split_rows(text, self.dialect.separator, quoted)
        refuse(pc.equal(pc.binary_length(fields.column(0)), 0), "the row has neighbours and no vertex")
        rows, neighbors, weights = self._neighbors(fields)
        vertices, neighbors = as_keys(fields.column(0), neighbors)
        return Block.of_edges(vertices.take(rows), neighbors, weights, vertices)

    def _neighbors(self, fields: Fields) -> tuple[NDArray[np.intp], pa.Array, NDArray[np.float64] | None]:
        """Each edge's row, its target and its weight."""
        rows, places = fields.places()
        is_listed = (places >= self.leading) & (np.asarray(pc.binary_length(fields.cells)) > 0)
        if not self.weighted:
            return rows[is_listed], fields.cells.filter(is_listed), None
        refuse(np.bincount(rows[is_listed]) % 2 == 1, "the last neighbour has no weight")
        targets = np.flatnonzero(is_listed)[::2]
        try:
            return rows[targets], fields.cells.take(targets), as_weights(fields.cells.take(targets + 1))
        except BadRow as fault:
            raise BadRow(int(rows[targets[fault.row]]), fault.cause) from None


def open_adjacency_list(file: InputFile, options: IngestOptions) -> EdgeList:
    start = sample(file)
    # networkx begins with the command that wrote the file, behind a mark that has no space after it.
    first = int(any(record.line == 0 and record.text.startswith("#") for record in start.records[:1]))
    text = "\n".join(record.text for record in start.records[first:])
    if re.search(r"(?m) \{.*\}$", text):
        raise BadInput(
            f"{file.path} is networkx's multiline format: save the graph with networkx.write_graphml"
        )
    if re.fullmatch(r"[0-9\s,;:]*", text):  # Among numbers, every mark separates.
        return AdjacencyList(file, True, start.dialect(" ", first), punctuation=",;:", format="adjlist")
    separator = start.separator or next((own for own in "\t;," if own in text), " ")
    return AdjacencyList(file, True, start.dialect(separator, first), format="adjlist")


def open_giraph(file: InputFile, options: IngestOptions) -> EdgeList:
    dialect = sample(file).dialect(" ")
    return AdjacencyList(
        file, True, dialect, False, leading=2, weighted=True, punctuation="[],", format="giraph"
    )


def open_vertex_list(file: InputFile, options: IngestOptions) -> EdgeList | None:
    """A key on each line, as Graphalytics has beside its edges."""
    start = sample(file)
    if any(len(row) > 1 for row in start.rows(" ")):
        return None
    return AdjacencyList(file, True, start.dialect(" "), format="graphalytics")


@dataclass(frozen=True)
class MetisList(AdjacencyList):
    """Line i has the neighbours of vertex i, so a blank line counts, and the file is one input split."""

    vertices: int = 0
    edges: int = 0

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        yield from numbered_vertices(self.vertices)
        yield from super().read(split, memory_budget, counts)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        if not counts["rising"] == counts["falling"] == self.edges:
            raise BadInput(
                f"{self.file.path} declares {self.edges:,} edges, each to be listed at both its ends, and "
                f"has {counts['rising']:,} at their lower end and {counts['falling']:,} at their higher: is "
                "it cut short? If it is not METIS, add --format edgelist"
            )
        return ["the vertices' weights were dropped"] * bool(self.leading)

    def _filled(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Lines:
        keep = ~matches(lines.text, r"^\s*%")
        return Lines(lines.text.filter(keep), lines.numbers[keep])

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        refuse(~matches(text, r"^[-+.e0-9\s]*$"), "the row has something other than numbers")
        rows, neighbors, weights = self._neighbors(split_rows(text, " ", False))
        sources = rows + counts["vertices"] + 1
        targets = pc.if_else(matches(neighbors, "^[0-9]{1,18}$"), neighbors, "0").cast(pa.int64()).to_numpy()
        for at in np.flatnonzero((targets < 1) | (np.maximum(sources, targets) > self.vertices))[:1]:
            raise BadRow(int(rows[at]), f"the header declares only the vertices from 1 to {self.vertices:,}")
        counts["vertices"] += len(text)
        counts["rising"] += int(np.count_nonzero(sources < targets))
        counts["falling"] += int(np.count_nonzero(sources > targets))
        once = sources <= targets
        return Block.of_edges(
            pa.array(sources[once]), pa.array(targets[once]), None if weights is None else weights[once]
        )


def open_metis(file: InputFile, options: IngestOptions) -> EdgeList | None:
    start = sample(file)
    start = start._replace(records=[record for record in start.records if not record.text.startswith("%")])
    header = start.records and re.fullmatch(
        r"\s*(\d{1,18})\s+(\d{1,18})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?\s*", start.records[0].text
    )
    if not header:
        return None
    vertices, edges, flags = int(header[1]), int(header[2]), (header[3] or "").zfill(3)
    # Edge lists are also named .graph. All their rows are alike, and their first does not count the rest.
    rows = start.rows(" ")
    if not options.format and len(set(map(len, rows))) == 1:
        keys = [int(key) if key.isdecimal() else 0 for row in rows[1:] for key in row]
        if 2 * edges not in (len(keys), vertices * len(rows[0])) or not all(
            0 < key <= vertices for key in keys
        ):
            return None
    check_declared(file, vertices)
    return MetisList(
        file,
        False,
        replace(start.dialect(" ", 1), long_preamble=True),
        False,
        leading=int(flags[0]) + int(flags[1]) * int(header[4] or 1),
        weighted=flags[2] == "1",
        vertices=vertices,
        edges=edges,
        format="metis",
    )


@dataclass(frozen=True)
class DenseMatrix(TextList):
    """A cell that is not zero or empty is an edge from its row to its column. The file is one input split."""

    labels: tuple[str, ...] = ()  # of the columns
    labelled_rows: bool = True  # Otherwise the rows have the columns' labels, in their order.

    def facts(self) -> dict[str, Any]:
        return {"format": self.format}

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        if counts["vertices"] < len(self.labels) and not self.labelled_rows:
            raise BadInput(f"{self.file.path} has fewer rows than columns, and a graph's matrix is square")
        return super().final_warnings(counts)

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        fields, labels = split_rows(text, self.dialect.separator, quoted), pa.array(self.labels, text.type)
        width, above = len(labels) + self.labelled_rows, counts["vertices"]
        lengths, ends_empty = (
            np.diff(fields.offsets),
            matches(fields.cells.take(fields.offsets[1:] - 1), "^$"),
        )
        is_right = (lengths == width) | ((lengths == width + 1) & ends_empty)
        refuse(~is_right, f"the row does not have the matrix's {width} fields")
        if not self.labelled_rows and above + len(text) > len(labels):
            raise BadRow(
                len(labels) - above, "there are more rows than columns, and a graph's matrix is square"
            )
        counts["vertices"] += len(text)
        rows, places = fields.places()
        filled = np.flatnonzero((places >= self.labelled_rows) & ~matches(fields.cells, "^0?$"))
        try:
            weights = self._weights(fields.cells.take(filled), counts)
        except BadRow as fault:
            raise BadRow(int(rows[filled[fault.row]]), fault.cause) from None
        filled, weights = filled[weights != 0], weights[weights != 0]
        heads, labels = as_keys(fields.column(0) if self.labelled_rows else labels[above:], labels)
        ends = heads.take(rows[filled]), labels.take(places[filled] - self.labelled_rows)
        return Block.of_edges(*ends, weights, pa.concat_arrays([heads, labels]))


def open_labelled_matrix(file: InputFile, start: Sample) -> DenseMatrix | None:
    """A table of numbers whose rows and columns have the same labels, as pandas, R and Gephi write one."""
    separator = start.separator or header_separator(start)
    header, *body = _filled_rows(start, separator) or [[]]
    heads, labels = [row[0] for row in body], header[len(header) + 1 - len(body[0]) :] if body else []
    if len(heads) < 2 or len(set(heads)) < len(heads) or not set(heads) <= set(labels):
        return None
    # pandas also writes a list of edges with such labels, if it has no names for its columns.
    is_in_doubt = len(labels) < 4 and all(map(str.isdigit, labels))
    cell = "[01](\\.0)?" if is_in_doubt else "([-+]?[0-9.,]+([eE][-+]?[0-9]+)?)?"
    is_whole = len(heads) == len(labels) or len(labels) > 20
    if (
        not is_whole
        or (is_in_doubt and header[0])
        or not all(re.fullmatch(cell, own) for row in body for own in row[1:])
    ):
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
            raise BadInput(f"{file.path}: each column needs a label of its own, and {shown(label)} is none")
    dialect = replace(start.dialect(separator, first), long_preamble=True)
    return DenseMatrix(
        file, True, dialect, labels=tuple(labels), labelled_rows=labelled_rows, format="matrix"
    )
