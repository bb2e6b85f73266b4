"""Reads the formats that have a row for each vertex: adjacency lists, METIS, and Giraph's JSON."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.graph.building.encoding import dictionary_encode
from pregel.ingest.edgelist import cell_types
from pregel.ingest.edgelist.cells import (
    NUMBER,
    BadRow,
    as_keys,
    as_weights,
    locating_bad_rows,
    matches,
    refuse,
    renumbering_bad_rows,
)
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.lists import EdgeList, check_declared, numbered_vertices
from pregel.ingest.edgelist.rows import Fields, Lines, split_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from pregel.schema.mentions import option

_GIRAPH_ROW = r"^\s*\[\s*N\s*,\s*N\s*,\s*\[\s*(\[\s*N\s*,\s*N\s*\]\s*,?\s*)*\]\s*\]\s*$".replace("N", NUMBER)


@dataclass(frozen=True)
class AdjacencyList(TextList):
    """A row has `leading` fields about its vertex, and then each neighbour, followed by any weight."""

    leading: int = 1
    weighted: bool = False
    punctuation: str = ""  # These characters separate fields, as spaces do.

    has_columns = False

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        if self.format == "giraph":
            refuse(~matches(text, _GIRAPH_ROW), "the row is not [id, value, [[target, weight], ...]]")
        for mark in self.punctuation:
            text = pc.replace_substring(text, mark, " ")
        fields = split_rows(text, self.dialect.separator, quoted)
        refuse(pc.equal(pc.binary_length(fields.column(0)), 0), "the row has neighbours and no vertex")
        rows, neighbors, weights = self._neighbors(fields)
        # A vertex is looked up once for its row, and not again for each neighbour.
        keys, (vertices, targets) = dictionary_encode(as_keys(fields.column(0), neighbors))
        return Block(keys, vertices[rows], targets, weights)

    def _neighbors(self, fields: Fields) -> tuple[NDArray[np.intp], pa.Array, NDArray[np.float64] | None]:
        """Each edge's row, its target and its weight."""
        rows, places = fields.places()
        is_listed = (places >= self.leading) & fields.is_filled()
        if not self.weighted:
            return rows[is_listed], fields.cells.filter(is_listed), None
        refuse(np.bincount(rows[is_listed]) % 2 == 1, "the last neighbour has no weight")
        targets = np.flatnonzero(is_listed)[::2]
        with renumbering_bad_rows(lambda row: rows[targets[row]]):
            return rows[targets], fields.cells.take(targets), as_weights(fields.cells.take(targets + 1))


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
    separator = start.separator or next((mark for mark in "\t;," if mark in text), " ")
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
    vertex_columns: tuple[str, ...] = ()  # the names of the leading fields

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        yield from numbered_vertices(self.vertices)
        yield from super().read(split, memory_budget, counts)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        if not counts["rising"] == counts["falling"] == self.edges:
            raise BadInput(
                f"{self.file.path} declares {self.edges:,} edges, each to be listed at both its ends, and "
                f"has {counts['rising']:,} at their lower end and {counts['falling']:,} at their higher: is "
                f"it cut short? If it is not METIS, use {option('format', 'edgelist')}"
            )
        return []

    def _data_lines(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Lines:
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


@dataclass(frozen=True)
class _MetisVertices(MetisList):
    """Its blocks have no edges, and the text of the leading fields as their cells."""

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        fields = split_rows(text, " ", False)
        cells = {name: fields.column(at) for at, name in enumerate(self.vertex_columns)}
        return Block(text, columns=cells)


def metis_vertices(source: MetisList, memory_budget: int) -> pa.Table:
    """The table of the vertices' sizes and weights. This reads the file once more."""
    split = InputSplit(source.file, 0, source.file.size)
    with locating_bad_rows(source.file.path):
        reader = _MetisVertices(**vars(source))
        blocks = [block for block in reader.read(split, memory_budget, Counter()) if block.columns]
    text = {
        name: pa.concat_arrays([block.columns[name] for block in blocks]) for name in source.vertex_columns
    }
    cells = {name: cell_types.typed(column[: source.vertices]) for name, column in text.items()}
    return pa.table({"vertex": np.arange(1, len(cells[source.vertex_columns[0]]) + 1), **cells})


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
        are_in_range = all(0 < key <= vertices for key in keys)
        if not are_in_range or 2 * edges not in (len(keys), vertices * len(rows[0])):
            return None
    check_declared(file, vertices)
    count = int(flags[1]) * int(header[4] or 1)
    weights = ["vertex_weight"] if count == 1 else [f"vertex_weight{at + 1}" for at in range(count)]
    names = (*["vertex_size"] * int(flags[0]), *weights)
    return MetisList(
        file,
        False,
        replace(start.dialect(" ", 1), long_preamble=True),
        False,
        leading=len(names),
        vertex_columns=names,
        weighted=flags[2] == "1",
        vertices=vertices,
        edges=edges,
        format="metis",
    )
