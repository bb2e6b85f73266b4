"""Reads a JSON array whose items are the rows of a table: all objects, or all lists."""

import json
import re
from typing import Any

from pregel.errors import BadInput
from pregel.ingest.edgelist.converted import ConvertedFile, csv_line
from pregel.ingest.edgelist.rows import NOT_UTF8
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile

_OPENING = rb'\s*\[\s*(\{\s*"[^"\n]*"\s*:|\[\s*[-\d"]|\]\s*$)'
_MAX_BYTES = 1 << 29


def is_json_array(head: bytes) -> bool:
    return bool(re.match(_OPENING, head))


def open_json_array(file: InputFile, options: IngestOptions, of_vertices: bool) -> ConvertedFile:
    """Objects that are edges become JSON lines, since their names are surely a header. Others become CSV."""
    rows = _parsed(file)
    if all(isinstance(row, dict) for row in rows):
        if not of_vertices:
            return ConvertedFile.of(file, map(json.dumps, _with_one_type_a_field(rows)), "json")
        names = list(dict.fromkeys(name for row in rows for name in row))
        rows = [names, *([row.get(name) for name in names] for row in rows)]
    elif not all(isinstance(row, list) for row in rows):
        raise BadInput(f"{file.path} is JSON whose rows are neither all objects nor all lists")
    elif any(isinstance(cell, list | dict) for row in rows for cell in row[:2]):
        raise BadInput(f"{file.path} is JSON whose rows begin with lists or objects, and keys are neither")
    return ConvertedFile.of(file, (csv_line(row, options.decimal) for row in rows), "json")


def _with_one_type_a_field(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Numbers become text in a field that also has text, as they would in a column of CSV."""
    texts = {name for row in rows for name, value in row.items() if isinstance(value, str)}
    for row in rows:
        row |= {
            name: json.dumps(row[name]) for name in texts & row.keys() if isinstance(row[name], int | float)
        }
    return rows


def _parsed(file: InputFile) -> list[Any]:
    content = bytearray()
    for _, chunk in file.chunks():
        content += chunk
        if len(content) > _MAX_BYTES:
            raise BadInput(
                f"{file.path} is a JSON array of over {_MAX_BYTES >> 20} MiB, which is the limit: write an "
                "object on each line instead"
            )
    try:
        return list(json.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError:
        raise BadInput(f"{file.path} {NOT_UTF8}") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{file.path} cannot be read as JSON: {error}") from None
