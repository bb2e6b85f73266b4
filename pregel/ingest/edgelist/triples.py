"""Reads the formats whose rows have a relation between the two ends: N-Triples and Cytoscape's SIF."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block
from pregel.ingest.column_names import named_pairs
from pregel.ingest.columns import EdgeColumns, TableSample, choose_columns
from pregel.ingest.edgelist.cells import BadRow, as_keys, matches, prefixing_errors, refuse
from pregel.ingest.edgelist.dialect import sample
from pregel.ingest.edgelist.lists import EdgeList, Reread
from pregel.ingest.edgelist.rows import Lines, split_rows
from pregel.ingest.edgelist.text import TextList
from pregel.ingest.extras import import_extra
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

_RESOURCE = rb"(?:<[^\s>]*:[^\n>]*>|_:\S+)"
TRIPLE = rb'%b[ \t]*<[^\s>]+>[ \t]*(?:%b|"[^\n]*"\S*)[ \t]*\.[ \t]*(?:[#\r\n]|$)' % (_RESOURCE, _RESOURCE)

_CANONICAL = r"(?s)^(?:<(?P<subject>.*?)>|(?P<blank>\S+)) <(?P<predicate>.*?)> (?P<object>.*) \.\n$"


@dataclass(frozen=True)
class Triples(TextList):
    """Its columns are the source, the relation and the target, which are not simply its rows' fields."""

    def facts(self) -> dict[str, object]:
        return {"format": self.format}

    def _of_triples(self, columns: list[pa.Array], vertices: pa.Array) -> Block:
        source, target = (columns[at or 0] for at in self.dialect.columns[:2])
        sources, targets, vertices = as_keys(source, target, vertices)
        cells = {name: columns[at] for name, at in self.dialect.kept.items()}
        return Block.of_edges(sources, targets, None, vertices)._replace(columns=cells)


@dataclass(frozen=True)
class NTriples(Triples):
    """A file such as DBpedia's page links has one predicate, which would be a large column of no use."""

    sole_predicate: str | None = None  # While every edge has this one, it is not stored.
    drops_literals: bool = False  # whether the user has said what to keep

    def facts(self) -> dict[str, object]:
        return super().facts() | ({"predicate": self.sole_predicate} if self.sole_predicate else {})

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        dropped = f"{counts['literals']:,} triples were dropped, since their objects are values, not vertices"
        warnings = [] if self.sole_predicate else super().final_warnings(counts)
        return [dropped, *warnings] if counts["literals"] else warnings

    def columns(self) -> EdgeColumns:
        return super().columns()._replace(kept={}) if self.sole_predicate else super().columns()

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        subjects, predicates, objects = _terms(text)
        is_edge = pc.invert(pc.starts_with(objects, '"'))
        if is_edge.false_count and not self.drops_literals:
            raise BadInput(
                f"{self.file.path} has triples whose objects are values and no vertices, such as "
                f"{objects.filter(pc.invert(is_edge))[0].as_py()!r:.80}. Use {option('edge_columns', '*')} "
                "to read only the links"
            )
        counts["literals"] += is_edge.false_count
        objects = pc.if_else(pc.starts_with(objects, "<"), pc.utf8_slice_codeunits(objects, 1, -1), objects)
        columns = [terms.filter(is_edge) for terms in (subjects, predicates, objects)]
        if self.sole_predicate and pc.not_equal(columns[1], self.sole_predicate).true_count:
            raise Reread(replace(self, sole_predicate=None))
        block = self._of_triples(columns, subjects.filter(pc.invert(is_edge)))
        return block._replace(columns={}) if self.sole_predicate else block


def _terms(lines: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """Oxigraph checks the lines and writes them in the canonical form, which one pattern can take apart.

    It is lenient, because many of DBpedia's names are not valid IRIs.
    """
    rdf = import_extra("pyoxigraph", "rdf", "N-Triples")
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    content = pc.binary_join(whole, pa.scalar("", lines.type))[0].as_buffer().to_pybytes()
    try:
        triples = rdf.parse(content, rdf.RdfFormat.N_TRIPLES, lenient=True)
        canonical = rdf.serialize(triples, format=rdf.RdfFormat.N_TRIPLES)
    except SyntaxError as error:
        cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)
        row = min((error.lineno or 1), len(lines)) - 1
        raise BadRow(row, f"the row is not N-Triples: {cause:.200}") from None
    terms = pc.extract_regex(Lines.of(canonical or b"").text, _CANONICAL)
    if terms.null_count or pc.starts_with(terms.field("object"), "<<").true_count:
        raise BadRow(0, "a triple here or below holds another triple, or a name with a line end")
    blanks = terms.field("blank")
    subjects = pc.if_else(pc.equal(blanks, ""), terms.field("subject"), blanks)
    return subjects, terms.field("predicate"), terms.field("object")


def open_n_triples(file: InputFile, options: IngestOptions) -> EdgeList:
    start = sample(file)
    choice = _choice(file, ["subject", "predicate", "object"], options)
    text = "\n".join(record.text for record in start.records if not record.text.startswith("#"))
    predicates = set(re.findall(r"(?m)^\s*\S+\s+<([^>]*)>\s*[<_]", text))
    # Asked for, or in a graph that has the column, the predicate is stored whatever it is.
    is_wanted = options.edge_columns or "predicate" in options.inherited.edge_columns
    sole = predicates.pop() if len(predicates) == 1 and not is_wanted else None
    dialect = replace(start.dialect(" "), choice=choice)
    drops = not options.keeps_every_column
    return NTriples(file, True, dialect, False, sole_predicate=sole, drops_literals=drops, format="n-triples")


def with_predicates(sources: Sequence[EdgeList]) -> list[EdgeList]:
    """Files that each have one predicate store it if they do not all have the same."""
    if len({source.sole_predicate for source in sources if isinstance(source, NTriples)}) < 2:
        return list(sources)
    return [replace(file, sole_predicate=None) if isinstance(file, NTriples) else file for file in sources]


@dataclass(frozen=True)
class SifList(Triples):
    """A row has a source, an interaction and any number of targets, or else only a vertex."""

    def _block(self, text: pa.Array, quoted: bool, counts: Counter[str]) -> Block:
        if self.dialect.separator == " " and matches(pc.ascii_trim_whitespace(text), "\t").any():
            raise Reread(replace(self, dialect=replace(self.dialect, separator="\t")))
        fields = split_rows(text, self.dialect.separator, quoted)
        rows, places = fields.places()
        is_target = (places >= 2) & fields.is_filled()
        sources, interactions = fields.column(0), fields.column(1)
        is_alone = np.bincount(rows[is_target], minlength=len(text)) == 0
        refuse(pc.equal(sources, ""), "the source is empty")
        refuse(
            is_alone & np.asarray(pc.not_equal(interactions, "")),
            "the row has two fields, and SIF has a source, an interaction and targets, or a vertex alone",
        )
        edges = [sources.take(rows[is_target]), interactions.take(rows[is_target])]
        return self._of_triples([*edges, fields.cells.filter(is_target)], sources.filter(is_alone))


def open_sif(file: InputFile, options: IngestOptions) -> EdgeList | None:
    """Spaces separate unless the file has a tab. SIF has no header, so a file with one is a plain table."""
    start = sample(file)
    separator = "\t" if any("\t" in record.text.strip() for record in start.records) else " "
    rows = start.rows(separator)
    if rows and not options.format:
        words = {cell for row in rows[1:] for cell in row[1:2]}
        has_header = len(rows[0]) > 2 and rows[0][1] not in words and _is_sif_header(rows[0])
        if has_header or options.columns or max(map(len, rows)) < 3:
            return None
    choice = _choice(file, ["source", "interaction", "target"], options)
    return SifList(file, True, replace(start.dialect(separator), choice=choice), format="sif")


def _is_sif_header(row: list[str]) -> bool:
    names_ends = any(pair.rank < 2 for pair in named_pairs(row))
    return names_ends or bool(re.search(r"(?i)interaction|relation|type", row[1]))


def _choice(file: InputFile, names: list[str], options: IngestOptions) -> EdgeColumns:
    with prefixing_errors(file.path):
        choice = choose_columns(TableSample(names, [()] * 3, True), options)
    if choice.chosen[2] is not None or choice.parts:
        raise BadInput(f"{file.path} has no weights: name only its two ends in {option('columns')}")
    return choice._replace(evidence=EdgeColumns().evidence)
