"""The table of formats: how each is recognised, and what opens it."""

import codecs
import contextlib
import functools
import re
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from pregel.errors import BadInput, BadParameter
from pregel.ingest import checksums, documents, json_rows, workbooks
from pregel.ingest.edgelist import adjacency, conventions, dense_matrix, dimacs, matrix, neo4j, triples
from pregel.ingest.edgelist.cells import locating_bad_rows
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.json_lines import open_json_lines
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.parquet import open_parquet
from pregel.ingest.folders import Files
from pregel.ingest.foreign import COMMENTS, refuse_foreign, refuse_json
from pregel.ingest.mediawiki.dump import Dump, open_dump
from pregel.ingest.mediawiki.tables import SqlDump, is_sql, open_sql_dump
from pregel.ingest.options import ALL_COLUMNS, IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

_HEAD_BYTES = 1 << 13
_MARKUP = rb"(?i)\s*<(\?xml|!--|!doctype|html|head>|body>|mediawiki)"
_PROLOG = rb"(?s:\s|<!--.*?-->|<!DOCTYPE[^>\[]*\[.*?\]\s*>|<[?!][^>]*>)*+"
_NEVER = "(?!)"


class InputFormat(NamedTuple):
    """A file is tried as this format if its content or its name shows that. `open` may then decline it."""

    open: Callable[[InputFile, IngestOptions], EdgeList | None]
    opening: bytes = _NEVER.encode()  # a pattern for the first bytes
    names: str = _NEVER  # a pattern for the name, without the extension of any compression


def _document(name: str, opening: bytes) -> InputFormat:
    return InputFormat(lambda file, _: documents.Document(file, True, format=name), opening)


# They are tried in this order.
FORMATS = {
    # After the magic number comes a page header or the footer. Both open with Thrift's tag for an int32.
    "parquet": InputFormat(open_parquet, rb"PAR1\x15"),
    "graphml": _document("graphml", _PROLOG + rb"<graphml"),
    "gexf": _document("gexf", _PROLOG + rb"<gexf"),
    "gml": _document("gml", COMMENTS + rb"((Creator|Version)\s[^\n]*\n\s*)*graph\s*\["),
    "pajek": _document("pajek", COMMENTS + rb"(?i:\*network\s|(.*[\r\n][ \t]*)?\*vertices\s+\d)"),
    "dot": _document(
        "dot", COMMENTS + rb'(?i:(strict\s+)?(di)?graph)(\s*"[^"]*"|\s+[-.\w\x80-\xff]+)?' + COMMENTS + rb"\{"
    ),
    "n-triples": InputFormat(triples.open_n_triples, COMMENTS + triples.TRIPLE, r".*\.nt"),
    "sif": InputFormat(triples.open_sif, names=r".*\.sif"),
    "mtx": InputFormat(matrix.open_matrix, matrix.BANNER, r".*\.mtx"),
    "dimacs": InputFormat(dimacs.open_dimacs, dimacs.PROBLEM.encode(), r".*\.(gr|col|clq|dimacs)"),
    "metis": InputFormat(adjacency.open_metis, names=r".*\.(graph|metis)"),
    "giraph": InputFormat(adjacency.open_giraph, rb"\s*\[\s*-?\d+\s*,\s*[-+.\deE]+\s*,\s*\[\s*[\[\]]"),
    "jsonl": InputFormat(open_json_lines, rb'\s*\{\s*"'),
    "node-link": _document("node-link", rb'\s*\{\s*"[^"\n]*"\s*:'),
    "adjlist": InputFormat(adjacency.open_adjacency_list, rb"#[^\n]*\n# GMT ", r".*\.adj(list)?"),
    "konect": InputFormat(conventions.open_konect, rb"\s*" + conventions.KONECT_HEADER.encode()),
    "snap": InputFormat(conventions.open_snap, rb"(?i)([#%][^\n]*\n)*?[#%]\s*((un)?directed\b|nodes:\s*\d)"),
    "neo4j": InputFormat(neo4j.open_neo4j, rb"(?i)[^\n]*:(START_|END_|)ID[(\",;|\t\r\n]"),
    "gephi": InputFormat(conventions.open_gephi, rb"(?i).*\btype\b.*\b((un)?directed|mutual)\b"),
    "clickstream": InputFormat(conventions.open_clickstream, rb"([^\t\n]*\t){2}(link|external|other)\t\d"),
    "graphalytics": InputFormat(conventions.open_graphalytics, names=r".*\.e"),
    "vertices": InputFormat(adjacency.open_vertex_list, names=r".*\.v"),
    "networkx": InputFormat(conventions.open_edge_data, COMMENTS + rb"[^\n]+\{('[^\n]*)?\}\r?(\n|$)"),
    "matrix": InputFormat(dense_matrix.open_dense_matrix),
    "edgelist": InputFormat(conventions.open_text, b""),
}
_ALIASES = {
    "csv": "edgelist",
    "tsv": "edgelist",
    "text": "edgelist",
    "matrix-market": "mtx",
    "net": "pajek",
    "nt": "n-triples",
    "gv": "dot",
}
_WIKIS = ("mediawiki", "sql")


Opened = Dump | SqlDump | list[EdgeList]


def open_input(paths: Files, options: IngestOptions, most_lists: int | None = None) -> Opened:
    """Opens the files as one wiki, or as edge lists up to `most_lists`. It reads only the start of each."""
    options = _with_known_format(options)
    listed = checksums.listed(paths)
    checksums.refuse_missing(listed, options.partial)
    files = [
        InputFile.open(path, options.encoding, options.max_unpack_ratio, partition)
        for path, partition in paths.items()
        if not checksums.is_checksum_list(path)
    ]
    if not files:
        raise BadInput(f"{next(iter(paths))} is a list of checksums: give the files that it names, too")
    files = [file if file.path.suffix == ".properties" else as_table(file, options) for file in files]
    if options.sheet and not any(isinstance(file, ConvertedFile) and file.sheet for file in files):
        raise misplaced_option("sheet", "workbooks", f"{files[0].path} is none")
    properties = [file for file in files if file.path.suffix == ".properties" and files[1:]]
    heads = {file: head_of(file) for file in files if file not in properties}
    if wiki := _open_wiki(heads, options, listed.is_whole):
        for name in ("columns", "edge_columns", "bipartite", "repeats"):
            if getattr(options, name) not in (None, False, (), "sum"):
                raise misplaced_option(name, "edge lists", f"{files[0].path} is a MediaWiki dump")
        return wiki
    for name in ("keep_red_links", "page_columns", "links"):
        if getattr(options, name):
            raise misplaced_option(name, "dumps", f"{files[0].path} is an edge list")
    for file, head in heads.items():
        if len(heads) > 1 and re.match(rb'(?i)"?id"?[,;\t]"?label\b(?![^\n]*source)', head):
            raise BadInput(
                f"{file.path} is a table of nodes: name the other files, and give it as {option('vertices')}"
            )
    lists = []
    for file, head in [*heads.items()][:most_lists]:
        lists.append(_open_list(file, head, options))
        options = _options_for_later_files(options, lists[-1])
    return conventions.with_properties(triples.with_predicates(lists), properties)


def estimated_edges(opened: Opened) -> int:
    return sum(source.estimated_edges() for source in (opened if isinstance(opened, list) else [opened]))


def misplaced_option(name: str, meant_for: str, input_is: str) -> BadInput:
    return BadInput(f"{option(name)} is for {meant_for}, and {input_is}: leave it out")


def _options_for_later_files(options: IngestOptions, source: EdgeList) -> IngestOptions:
    """A sample of one part of a table may say less than that of another, so the first part decides."""
    inherited, found = options.inherited, source.columns()
    update = {
        "ends": inherited.ends or (None if options.columns else found.ends),
        "edge_columns": tuple(dict.fromkeys([*inherited.edge_columns, *found.kept])),
    }
    return options.model_copy(update={"inherited": inherited.model_copy(update=update)})


def as_table(file: InputFile, options: IngestOptions, of_vertices: bool = False) -> InputFile:
    """A workbook or a JSON array becomes a table of text. Any other file stays as it is."""
    raw = replace(file, encoding=None)
    if workbooks.is_workbook(raw.first_chunk()[:_HEAD_BYTES]):
        return workbooks.open_sheet(raw, options, of_vertices and not options.edges)
    head = head_of(file)
    if json_rows.is_json_array(head) and not re.match(FORMATS["giraph"].opening, head):
        return json_rows.open_json_array(file, options, of_vertices)
    return file


def head_of(file: InputFile) -> bytes:
    """The start of the content. It is checked undecoded first, as decoding would hide a binary format."""
    if isinstance(file, ConvertedFile):
        return file.head(_HEAD_BYTES)
    raw = InputFile.open(file.path)
    refuse_foreign(file, raw.first_chunk()[:_HEAD_BYTES])
    head = raw.head(_HEAD_BYTES)
    if file.encoding and not is_parquet(head):
        head = file.head(_HEAD_BYTES)
    head = head[:_HEAD_BYTES].removeprefix(codecs.BOM_UTF8)
    refuse_foreign(file, head)
    return head


def is_parquet(head: bytes) -> bool:
    return bool(re.match(FORMATS["parquet"].opening, head))


def _with_known_format(options: IngestOptions) -> IngestOptions:
    name = options.format and _ALIASES.get(options.format.lower(), options.format.lower())
    if name and name not in (*FORMATS, *_WIKIS):
        raise BadParameter(
            f"there is no format {name!r}: {option('format')} takes {', '.join(sorted([*FORMATS, *_WIKIS]))}"
        )
    return options.model_copy(update={"format": name})


def _open_wiki(
    heads: dict[InputFile, bytes], options: IngestOptions, is_whole: bool
) -> Dump | SqlDump | None:
    if options.format in FORMATS:
        return None
    tables = [file for file, head in heads.items() if options.format == "sql" or is_sql(head)]
    others = [file for file in heads if file not in tables]
    # Zero bytes are dropped, so that a dump in UTF-16 is recognised too.
    markup = [heads[file].replace(b"\0", b"").lstrip(b"\xff\xfe") for file in others]
    has_text = options.format == "mediawiki" or any(
        re.match(_MARKUP, head) and not re.match(_PROLOG + rb"<(graphml|gexf)", head) for head in markup
    )
    if tables and others and not (has_text and options.links):
        choices = f"choose with {option('links', 'text')} or {option('links', 'tables')}"
        advice = choices if has_text else "ingest them apart"
        raise BadInput(f"{tables[0].path} is a wiki's SQL table, and {others[0].path} is not: {advice}")
    if tables and options.links != "text":
        return open_sql_dump(tables, options)
    if has_text and options.links != "tables":
        return open_dump(others, is_whole, options.partial)
    if tables or has_text:
        raise BadInput(
            f"the input lacks the wiki's {options.links}: download that, or leave {option('links')} out"
        )
    return None


def _open_list(file: InputFile, head: bytes, options: IngestOptions) -> EdgeList:
    if options.inherited.columns and not options.columns:
        # A file that lacks the columns by which the graph was read has its own chosen, as any other does.
        with contextlib.suppress(BadInput):
            return _open_list(file, head, options.model_copy(update={"columns": options.inherited.columns}))
    plain_name = re.sub(r"\.(gz|bz2|xz|zst)$", "", file.path.name.lower())
    is_named = functools.partial(re.fullmatch, string=plain_name)
    for name, format in FORMATS.items():
        if options.format:
            if name != options.format and not (name == "vertices" and is_named(format.names)):
                continue
        elif not (re.match(format.opening, head, re.DOTALL) or is_named(format.names)):
            continue
        elif name == "edgelist":
            refuse_json(file, head)
        with locating_bad_rows(file.path):
            source = format.open(file, options)
        if source is None:
            continue
        names_columns = options.columns or options.edge_columns not in (None, (), (ALL_COLUMNS,))
        if names_columns and not source.has_columns and name != "vertices":  # Their edges' file has columns.
            given = "columns" if options.columns else "edge_columns"
            raise misplaced_option(given, "tables", f"{file.path} has the format {name}")
        if options.bipartite and isinstance(source, documents.Document) and not options.inherited.appending:
            raise misplaced_option("bipartite", "tables", f"{file.path} has the format {name}")
        if options.bipartite:
            source = replace(source, directed=False, prefixes=SIDE_PREFIXES, id_spaces=None)
        return replace(source, directed=source.directed and not options.undirected)
    raise BadInput(f"{file.path} does not have the format {options.format}: leave {option('format')} out")
