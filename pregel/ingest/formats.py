"""Detects an input's format from its content, and refuses those that could be misread as edges."""

import codecs
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from pregel.errors import BadInput
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.matrix import open_matrix
from pregel.ingest.edgelist.parquet import open_parquet
from pregel.ingest.edgelist.text import open_text
from pregel.ingest.mediawiki.dump import Dump, open_dump
from pregel.ingest.options import ALL_COLUMNS, IngestOptions
from pregel.mapreduce.splits import InputFile

_HEAD_BYTES = 1 << 13
_MARKUP = rb"(?i)\s*<(\?xml|!--|!doctype|html|head>|body>|mediawiki)"
_REMARKS = rb"(?:\s|(?:#|%|//)[^\n]*\n|/\*.*?\*/)*+"


def _through(function: str) -> str:
    return f"load it with {function}, and give that to PregelClient.ingest"


# Formats that are not read. Each has its name, a pattern for its first bytes, and advice on converting it.
_FOREIGN = [
    ("GraphML", rb"\s*(<[?!][^>]*>\s*)*+<graphml", _through("networkx.read_graphml")),
    ("GEXF", rb"\s*(<[?!][^>]*>\s*)*+<gexf", _through("networkx.read_gexf")),
    ("GML", _REMARKS + rb"((Creator|Version)\s[^\n]*\n\s*)*graph\s*\[", _through("networkx.read_gml")),
    (
        "DOT",
        _REMARKS + rb'(?i:(strict\s+)?(di)?graph)(\s+("[^"]*"|\w+))?\s*\{',
        _through("networkx.nx_pydot.read_dot"),
    ),
    ("Pajek", _REMARKS + rb"(?i:\*(vertices\s+\d|network\s))", _through("networkx.read_pajek")),
    ("LEDA", _REMARKS + rb"LEDA\.GRAPH", _through("networkx.read_leda")),
    ("GDF", rb"nodedef>", "save the lines after edgedef> as CSV"),
    ("UCINET DL", rb"(?i)dl\s+n\s*=", "export an edge list from UCINET"),
    ("DIMACS", rb"(c([ \t][^\n]*|\r)?\n)*+p \w+ \d+ \d+\s+[aenc]\s", "keep its edges, without their letter"),
    ("RDF", _REMARKS + rb"(@prefix\s|<[^\s>]+> <[^\s>]+> [^\n]+ \.\r?\n)", "save two of its terms as CSV"),
    (
        "JSON",
        rb'\s*(\[\s*)*(\{\s*("[^"\n]*"\s*:|\}\s*$)|\[\s*(\[\s*[-\d"]|\]\s*$|("[^"\n]*"|-?\d+)\s*,[^\n]*\]))',
        _through("networkx.node_link_graph or pandas.read_json"),
    ),
    (
        "a workbook",
        rb"\xd0\xcf\x11\xe0|PK\x03\x04.*(\[Content_Types\]|xl/|docProps/|opendocument)|<\?xml.*<Workbook",
        "save the sheet as CSV",
    ),
    ("an Arrow file", rb"ARROW1\0", _through("pyarrow.feather.read_table")),
    ("a SQLite database", rb"SQLite format 3\0", "export the table as CSV"),
]


def open_input(paths: Sequence[Path], options: IngestOptions) -> Dump | list[EdgeList]:
    """Opens the files as the parts of one dump or as edge lists. It reads only the start of each."""
    files = [InputFile.open(path, options.encoding, options.max_unpack_ratio) for path in paths]
    heads = [head_of(file) for file in files]
    # Zero bytes are dropped, so that a dump in UTF-16 is recognised too.
    if any(re.match(_MARKUP, head.replace(b"\0", b"").lstrip(b"\xff\xfe")) for head in heads):
        return open_dump(paths, options)
    if options.keep_red_links:
        raise BadInput(f"--keep-red-links is for dumps, and {paths[0]} is an edge list: leave it out")
    return [_open_list(file, head, options) for file, head in zip(files, heads, strict=True)]


def head_of(file: InputFile) -> bytes:
    """The start of the content. It is checked undecoded first, as decoding would hide a binary format."""
    raw = InputFile.open(file.path)
    _refuse_foreign(file, next(raw.chunks(), (0, b""))[1][:_HEAD_BYTES])
    head = raw.head(_HEAD_BYTES)
    if file.encoding and not is_parquet(head):
        head = file.head(_HEAD_BYTES)
    head = head[:_HEAD_BYTES].removeprefix(codecs.BOM_UTF8)
    _refuse_foreign(file, head)
    return head


def _refuse_foreign(file: InputFile, head: bytes) -> None:
    for name, opening, way in _FOREIGN:
        if re.match(opening, head, re.DOTALL):
            raise BadInput(f"{file.path} is {name}, which pregel does not read: {way}")


def is_parquet(head: bytes) -> bool:
    """After the magic number comes a page header or the footer. Both open with Thrift's tag for an int32."""
    return head.startswith(b"PAR1\x15")


def _open_list(file: InputFile, head: bytes, options: IngestOptions) -> EdgeList:
    if options.inherited.columns and not options.columns:
        # A file that lacks the columns by which the graph was read has its own chosen, as any other does.
        with contextlib.suppress(BadInput):
            return _open_list(file, head, options.model_copy(update={"columns": options.inherited.columns}))
    if is_parquet(head):
        return open_parquet(InputFile.open(file.path, None, file.max_unpack_ratio), options)
    if head.lstrip().lower().startswith((b"%%matrixmarket", b"%matrixmarket")):
        if options.edge_columns not in (None, (), (ALL_COLUMNS,)):
            raise BadInput(f"--edge-columns is for tables, and {file.path} is a matrix: leave it out")
        return open_matrix(file, options)
    return open_text(file, options)
