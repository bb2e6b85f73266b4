"""Knows the formats that are not read and could be misread, and says how to convert each."""

import re

from pregel.errors import BadInput
from pregel.mapreduce.input_files import InputFile

COMMENTS = rb"(?:\s|(?:#|%|//)[^\n]*\n|/\*.*?\*/)*+"


def _load_advice(function: str) -> str:
    return f"load it with {function}, and give that to PregelClient.ingest"


# Formats that are not read. Each has its name, a pattern for its first bytes, and advice on converting it.
_FOREIGN = [
    ("LEDA", COMMENTS + rb"LEDA\.GRAPH", _load_advice("networkx.read_leda")),
    ("GDF", rb"nodedef>", "save the lines after edgedef> as CSV"),
    ("UCINET DL", rb"(?i)dl\s+n\s*=", "export an edge list from UCINET"),
    (
        "RDF",
        COMMENTS
        + rb"(@prefix\s|@base\s|(?i:prefix)\s+\w*:\s*<|(<[^\s>]+> ){3}<[^\s>]+> \.|<\?xml.*<rdf:RDF)",
        "convert it to N-Triples",
    ),
    ("a workbook in Excel 2003's XML", rb"<\?xml.*<Workbook", "save it as .xlsx"),
    (
        "a picture",
        rb"\x89PNG\r|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(hei|avif|mif)|<svg\b",
        "give a file that lists the edges",
    ),
    (
        "a recording",
        rb"ID3[\2-\4]\0|OggS\0|RIFF....(WAVE|AVI )|\0...ftyp",
        "give a file that lists the edges",
    ),
    ("a PDF document", rb"%PDF-\d", "save its table as CSV"),
    ("an Arrow file", rb"ARROW1\0", _load_advice("pyarrow.feather.read_table")),
    ("a SQLite database", rb"SQLite format 3\0", "export the table as CSV"),
]
_JSON = re.compile(
    rb'(?s)\s*(\[\s*)*(\{\s*("[^"\n]*"\s*:|\}\s*$)|\[\s*(\[\s*[-\d"]|\]\s*$|("[^"\n]*"|-?\d+)\s*,[^\n]*\]))'
)


def refuse_json(file: InputFile, head: bytes) -> None:
    if _JSON.match(head):
        raise BadInput(
            f"{file.path} is JSON that is no table: save it as one array, with an item for each row"
        )


def refuse_foreign(file: InputFile, head: bytes) -> None:
    for name, opening, advice in _FOREIGN:
        if re.match(opening, head, re.DOTALL):
            raise BadInput(f"{file.path} is {name}, which pregel does not read: {advice}")
