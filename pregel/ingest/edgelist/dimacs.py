"""Reads the graphs of the DIMACS and PACE challenges. A line's first letter says what it holds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.edgelist.cells import as_weights, matches, refuse
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.lists import EdgeList, check_declared, numbered_vertices
from pregel.ingest.edgelist.rows import Lines, split_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit

PROBLEM = r"(?:\s|c[^\n]*\n)*+p[ \t]+([a-z]+)[ \t]+(\d{1,18})[ \t]+(\d{1,18})"


@dataclass(frozen=True)
class DimacsList(TextList):
    """Arcs, `a`, are directed. Edges, `e` or without a letter, are not."""

    letter: str = ""
    vertices: int = 0
    edges: int = 0

    has_columns = False

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        yield from numbered_vertices(0 if split.start else self.vertices)
        yield from super().read(split, memory_budget, counts)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        # Some of the colouring instances count each edge at both its ends, and list it once.
        if counts["edges"] < self.edges and (self.directed or 2 * counts["edges"] != self.edges):
            raise BadInput(
                f"{self.file.path} declares {self.edges:,} edges and has {counts['edges']:,}: it is cut short"
            )
        return []

    def _data_lines(self, lines: Lines, quoted: bool, counts: Counter[str]) -> Lines:
        keep = ~matches(lines.text, r"^\s*(c|[pn]\s|$)")
        return Lines(lines.text.filter(keep), lines.numbers[keep])

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        opening, first = (rf"{self.letter}\s+", 1) if self.letter else ("", 0)
        refuse(
            ~matches(text, rf"^\s*{opening}\d{{1,18}}\s+\d{{1,18}}(\s+\S+)?\s*$"),
            f"the row is not of the form {self.letter} SOURCE TARGET [WEIGHT]",
        )
        fields = split_rows(text, " ", False)
        sources, targets = (fields.column(at).cast(pa.int64()) for at in (first, first + 1))
        refuse(
            (np.minimum(sources, targets) < 1) | (np.maximum(sources, targets) > self.vertices),
            f"the line that begins with p declares only the vertices from 1 to {self.vertices:,}",
        )
        counts["edges"] += len(text)
        is_weighted = len(fields.cells) > (first + 2) * len(text)
        return Block.of_edges(sources, targets, as_weights(fields.column(first + 2)) if is_weighted else None)


def open_dimacs(file: InputFile, options: IngestOptions) -> EdgeList | None:
    start = sample(file)
    text = "\n".join(record.text for record in start.records)
    if not (problem := re.match(PROBLEM, text)) or problem[1] in ("cnf", "wcnf"):
        return None
    check_declared(file, int(problem[2]))
    first = re.search(r"(?m)^\s*([ae]?)\s*\d", text)
    letter = first[1] if first else "a" if problem[1] in ("sp", "max") else "e"
    vertices, edges = int(problem[2]), int(problem[3])
    dialect = start.dialect(" ")
    return DimacsList(
        file, letter == "a", dialect, False, letter=letter, vertices=vertices, edges=edges, format="dimacs"
    )
