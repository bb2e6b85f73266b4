"""The columns that are read of each of MediaWiki's tables, and where a file has them."""

import re
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.mapreduce.input_files import InputFile


class WantedColumns(NamedTuple):
    """The columns that are read of a table, by what they mean."""

    numbers: dict[str, str]
    title: str | None = None
    optional: tuple[str, ...] = ()  # Older versions of the table lack these numbers.


# The first layout whose columns a table has is used. While Wikimedia moved from titles to the ids of
# `linktarget`, tables had both, and only the titles were sure to be filled in.
_LAYOUTS = {
    "page": [
        WantedColumns(
            {
                "id": "page_id",
                "namespace": "page_namespace",
                "is_redirect": "page_is_redirect",
                "length": "page_len",
            },
            "page_title",
            ("length",),
        )
    ],
    "redirect": [
        WantedColumns(
            {"id": "rd_from", "namespace": "rd_namespace", "interwiki": "rd_interwiki"},
            "rd_title",
            ("interwiki",),
        )
    ],
    "linktarget": [WantedColumns({"id": "lt_id", "namespace": "lt_namespace"}, "lt_title")],
    "pagelinks": [
        WantedColumns(
            {"id": "pl_from", "from": "pl_from_namespace", "namespace": "pl_namespace"}, "pl_title", ("from",)
        ),
        WantedColumns(
            {"id": "pl_from", "from": "pl_from_namespace", "target": "pl_target_id"}, None, ("from",)
        ),
    ],
    "categorylinks": [
        WantedColumns({"id": "cl_from"}, "cl_to"),
        WantedColumns({"id": "cl_from", "target": "cl_target_id"}),
    ],
}


class SqlTable(NamedTuple):
    name: str
    file: InputFile
    columns: list[str]
    layout: WantedColumns
    has_trailer: bool  # whether it should end with "Dump completed", as what has mysqldump's header does


def open_table(file: InputFile, head: str) -> SqlTable | None:
    """None for a table that has no part in the graph."""
    created = re.search(r"(?s)CREATE TABLE (?:IF NOT EXISTS )?`?(\w+)`?\s*\((.*?)\)[^()]*;", head)
    if not created:
        raise BadInput(
            f"{file.path} has no CREATE TABLE, which gives the order of its columns: download it again"
        )
    name = created[1]
    if name not in _LAYOUTS:
        return None
    columns = re.findall(r"(?:^|,)\s*`?([a-z]\w*)`?\s+\w", created[2])
    if listed := re.search(r"(?m)^(?:INSERT|REPLACE)[^(\n]*?`?\w+`? ?\((`?[a-z][^)]*)\)\s*VALUES", head):
        columns = re.findall(r"\w+", listed[1])
    for layout in _LAYOUTS[name]:
        required = [column for meaning, column in layout.numbers.items() if meaning not in layout.optional]
        lacking = [column for column in (*required, layout.title) if column and column not in columns]
        if not lacking:
            numbers = {meaning: column for meaning, column in layout.numbers.items() if column in columns}
            has_trailer = bool(re.search(r"(?m)^-- (MySQL|MariaDB) dump", head))
            return SqlTable(name, file, columns, WantedColumns(numbers, layout.title), has_trailer)
    raise BadInput(f"{file.path} is not MediaWiki's table {name}: it has no column {lacking[0]}")
