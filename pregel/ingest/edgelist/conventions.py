"""The dialects of delimited text that a tool or a collection has fixed, and what their headers declare."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.edgelist.cells import as_keys, as_weights, matches, prefixing_errors, refuse
from pregel.ingest.edgelist.dense_matrix import open_labelled_matrix
from pregel.ingest.edgelist.dialect import Dialect, Sample, sample
from pregel.ingest.edgelist.guessing import sniff_dialect, with_columns
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES
from pregel.ingest.edgelist.lists import EdgeList, Reread
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.options import ALL_COLUMNS, IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.splits import InputSplit
from pregel.schema.mentions import option

KONECT_HEADER = r"%\s*(sym|asym|bip)\s+(\w+)"

_MISCOUNTED_SHARE = 0.001  # Some published files have a few rows less than they declare.


def open_text(file: InputFile, options: IngestOptions) -> EdgeList:
    """CSV and its like, of which nothing is known beforehand."""
    start = sample(file)
    matrix = None if options.columns or options.format else open_labelled_matrix(file, start)
    return matrix or TextList(file, True, sniff_dialect(file, start, options))


@dataclass(frozen=True)
class CountedList(TextList):
    """A comment at its start declares the number of its edges."""

    declared: int = 0
    may_count_twice: bool = False  # whether that number may count each edge at both its ends

    def read(self, split: InputSplit, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        for block in super().read(split, memory_budget, counts):
            counts["edges"] += len(block.sources)
            counts["loops"] += int(np.count_nonzero(block.sources == block.targets))
            yield block

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        rows, warnings = counts["edges"], super().final_warnings(counts)
        if rows >= self.declared or (
            self.may_count_twice and 0 <= 2 * rows - self.declared <= counts["loops"]
        ):
            return warnings
        shortfall = f"declares {self.declared:,} edges and has {rows:,}"
        if rows < (1 - _MISCOUNTED_SHARE) * self.declared:
            raise BadInput(
                f"{self.file.path} {shortfall}: it is cut short. If a part is what you want, delete the "
                "comment with that number"
            )
        return [*warnings, f"it {shortfall}: check that it is whole"]


def _declared_edges(start: Sample, pattern: str) -> int:
    first_row = start.records[0].line if start.records else math.inf
    found = (re.match(pattern, comment.text) for comment in start.comments if comment.line < first_row)
    return next((int(match[1].replace(",", "")) for match in found if match), 0)


def open_snap(file: InputFile, options: IngestOptions) -> EdgeList:
    start = sample(file)
    directed = not any(re.match(r"(?i)[#%]\s*undirected\b", comment.text) for comment in start.comments)
    declared = _declared_edges(start, r"(?i)[#%]\s*nodes:\s*[\d,]+\s+edges:\s*(\d[\d,]{0,24})")
    dialect = sniff_dialect(file, start, options)
    return CountedList(
        file, directed, dialect, declared=declared, may_count_twice=not directed, format="snap"
    )


def open_konect(file: InputFile, options: IngestOptions) -> EdgeList | None:
    """The two sides of a bipartite network are both numbered from 1, so their keys get prefixes."""
    start = sample(file)
    if not (declared := re.match(KONECT_HEADER, file.head(99)[:99].decode("utf-8-sig", "replace").lstrip())):
        return None
    shape, weights = declared.groups()
    if weights == "dynamic" and not options.columns:
        raise BadInput(
            f"{file.path} is a log of edges that are added (+1) and removed (-1): for every edge that ever "
            f"was, use {option('columns', '1,2')}"
        )
    # Where there are times and no weights, a column of ones stands in for the weights.
    dialect = _fixed_dialect(
        file, start, options, " ", ["source", "target", "weight" * (weights != "unweighted"), "time"]
    )
    dialect = replace(dialect, skip=max(dialect.skip, 1))
    prefixes = SIDE_PREFIXES if shape == "bip" else ("", "")
    edges = _declared_edges(start, r"%\s*(\d{1,18})\s+\d+\s+\d+\s*$")
    return CountedList(file, shape == "asym", dialect, declared=edges, prefixes=prefixes, format="konect")


def open_clickstream(file: InputFile, options: IngestOptions) -> EdgeList | None:
    """Wikimedia's counts of readers who went from one title to another. Quotes are parts of the titles."""
    start = sample(file)
    if not (
        start.records and re.fullmatch(r"([^\t]*\t){2}(link|external|other)\t\d+", start.records[0].text)
    ):
        return None
    dialect = _fixed_dialect(file, start, options, "\t", ["source", "target", "type", "weight"])
    return TextList(file, True, dialect, quoted=False, format="clickstream")


def open_graphalytics(file: InputFile, options: IngestOptions) -> EdgeList | None:
    """The edges of LDBC Graphalytics. `with_properties` reads the direction from the file beside them."""
    start = sample(file)
    if not all(re.fullmatch(r"\d+\s+\d+(\s+\S+)?\s*", record.text) for record in start.records[:1]):
        return None
    dialect = _fixed_dialect(file, start, options, " ", ["source", "target", "weight"])
    return TextList(file, True, dialect, format="graphalytics")


def with_properties(sources: Sequence[EdgeList], properties: Sequence[InputFile]) -> list[EdgeList]:
    """Gives the files of Graphalytics the direction that a properties file states for their graph."""
    text = b"\n".join(file.head(1 << 16) for file in properties).decode(errors="replace")
    undirected = re.findall(r"(?m)^\s*graph\.(\S+)\.directed\s*=\s*false", text)
    return [
        replace(source, directed=False)
        if source.file.path.name.startswith(tuple(f"{name}.{part}" for name in undirected for part in "ev"))
        else source
        for source in sources
    ]


@dataclass(frozen=True)
class GephiList(TextList):
    """Each row says whether it is directed. In a file with both kinds, an undirected row is two edges."""

    type_column: str = "Type"
    keeps_type: bool = False

    def _edges(self, columns: dict[int | None, pa.Array], counts: Counter[str]) -> Block:
        block = super()._edges(columns, counts)
        types = block.columns[self.type_column].cast(pa.large_string()).fill_null("")
        both_ways = matches(types, "(?i)^(undirected|mutual)$")
        if not (self.directed or both_ways.all()):
            raise Reread(replace(self, directed=True))
        mirrored = np.flatnonzero(both_ways & (block.sources != block.targets) & self.directed)
        counts["stored_both_ways"] += len(mirrored)
        rows = np.r_[np.arange(len(types)), mirrored]
        return block._replace(
            sources=np.r_[block.sources, block.targets[mirrored]],
            targets=np.r_[block.targets, block.sources[mirrored]],
            weights=None if block.weights is None else block.weights[rows],
            columns={
                name: cells.take(rows)
                for name, cells in block.columns.items()
                if self.keeps_type or name != self.type_column
            },
        )


def open_gephi(file: InputFile, options: IngestOptions) -> EdgeList | None:
    start = sample(file)
    plain = sniff_dialect(file, start, options)
    if not (name := next((name for name in plain.names if name.casefold() == "type"), None)):
        return None
    at = plain.names.index(name)
    types = {
        "".join(row[at : at + 1]).casefold() for row in start.rows(plain.separator)[len(plain.titles) + 1 :]
    }
    if not types & {"directed", "undirected", "mutual"}:
        return None
    # Once the edges have their directions, the column of types stays only if it was asked for.
    keeps_type = name in plain.kept and not options.keeps_every_column
    kept = {other: place for other, place in plain.kept.items() if keeps_type or other != name}
    choice = plain.choice._replace(kept=kept)
    if list(choice.dropped) == [name]:
        choice = choice._replace(dropped=(), warnings=())
    if options.undirected:
        return TextList(file, False, replace(plain, choice=choice), format="gephi")
    dialect = replace(plain, choice=choice._replace(kept=kept | {name: at}))
    return GephiList(
        file, "directed" in types, dialect, type_column=name, keeps_type=keeps_type, format="gephi"
    )


@dataclass(frozen=True)
class EdgeDataList(TextList):
    """What networkx's `write_edgelist` writes by default: two keys, and a dictionary of attributes."""

    keeps_attributes: bool = True

    has_columns = False

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        between = self.dialect.separator
        key = f"[^{between}]+"
        rows = pc.extract_regex(
            text, rf"^(?P<u>{key})[{between}](?P<v>{key})[{between}](?P<data>\{{.*\}})\s*$"
        )
        refuse(rows.is_null(), "the row is not two keys and a dictionary: is there a separator in a key?")
        data, weight = rows.field("data"), r"'weight': (?:np\.\w+\()?(?P<weight>[^,})]*)"
        weights = pc.struct_field(pc.extract_regex(data, rf"^\{{(?:[^{{]*, )?{weight}"), 0)
        has_others = ~matches(data, rf"^\{{({weight}\)?)?\}}$")
        counts["attributes"] += int(np.count_nonzero(has_others))
        sources, targets = as_keys(rows.field("u"), rows.field("v"))
        is_weighted = weights.null_count < len(weights)
        block = Block.of_edges(sources, targets, as_weights(weights.fill_null("1")) if is_weighted else None)
        if self.keeps_attributes and has_others.any():
            return block._replace(columns={"attributes": pc.if_else(has_others, data, None)})
        return block

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        dropped = f"attributes other than the weight were dropped: {option('edge_columns', '*')} keeps them"
        return [dropped] if counts["attributes"] and not self.keeps_attributes else []


def open_edge_data(file: InputFile, options: IngestOptions) -> EdgeList | None:
    start = sample(file)
    first = start.records and re.fullmatch(r"(.+?)([\t ,;|])\{('.*)?\}\s*", start.records[0].text)
    if not first or first[1].count(first[2]) != 1 or options.columns:
        return None
    keeps = options.keeps_every_column or bool(
        {ALL_COLUMNS, "attributes"} & {*(options.edge_columns or options.inherited.edge_columns)}
    )
    return EdgeDataList(
        file, True, start.dialect(first[2]), quoted=False, keeps_attributes=keeps, format="networkx edge list"
    )


def _fixed_dialect(
    file: InputFile, start: Sample, options: IngestOptions, separator: str, names: list[str]
) -> Dialect:
    """The dialect of a file without a header, whose rows have the first few of these columns."""
    body = [row for row in start.rows(separator) if not row[0].startswith("%") or separator == "\t"]
    width = max([2, *map(len, body)])
    with prefixing_errors(file.path):
        return with_columns(start.dialect(separator), names[:width], body, file, options)
