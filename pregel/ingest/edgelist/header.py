"""Infers the dialect of a text table that must have a header, as a table of vertices must."""

import itertools
import re

from pregel.errors import BadInput
from pregel.ingest.columns import choose_key
from pregel.ingest.edgelist.cells import NUMBER, BadRow
from pregel.ingest.edgelist.dialect import SEPARATORS, STATED_SEPARATOR, Dialect, sample, split_record
from pregel.mapreduce.splits import InputFile


def sniff_header(file: InputFile, key: str | None) -> Dialect:
    """The header is the first row that is not a title, which fills one field above rows that fill more."""
    records, _, newline, _ = sample(file)
    stated = STATED_SEPARATOR.fullmatch(records[0].text) if records else None
    records = records[bool(stated) :]
    separator = stated[1] if stated else _separator([record.text for record in records[:200]])
    rows = [(record, row) for record in records if any(row := split_record(record.text, separator))]
    if not rows:
        raise BadRow(0, "the table is empty")
    first = next((at for at, (_, row) in enumerate(rows[:10]) if sum(map(bool, row)) > 1), 0)
    start, names = rows[first]
    try:
        position = choose_key(names, key)
    except BadInput as error:
        raise BadRow(start.line, str(error)) from None
    if not key and re.fullmatch(NUMBER, names[position]):
        raise BadRow(start.line, "a table of vertices needs a header, such as vertex,country")
    for name in {name for name in names if name and names.count(name) > 1}:
        raise BadRow(start.line, f"several columns are named {name!r}: rename them")
    # Only the first column may lack a name, as the index that pandas and R write does.
    for at, name in enumerate(names[1:], 1):
        if not name and any(any(row[at : at + 1]) for _, row in rows[first:]):
            raise BadRow(start.line, f"column {at + 1} has no name: give the table one row of names")
    return Dialect(
        separator,
        newline,
        skip=start.line + 1 + start.text.count("\n"),
        long_preamble=True,
        titles=[],
        header=names,
        names=names,
        columns=(position,),
        open_ended=False,
        header_is_no_edge=True,
        warnings=[f"line {record.line + 1} was taken for a title" for record, _ in rows[:first]],
        kept={name: at for at, name in enumerate(names) if name and at != position},
    )


def _separator(texts: list[str]) -> str:
    """The first that splits the rows into as many fields as the header has: all of them, or else half.

    Keys often hold spaces, so those separate only where nothing else does.
    """
    for least_share, separator in [*itertools.product((1, 0.5), "\t;,|"), (1, " ")]:
        widths = [len(split_record(text, separator)) for text in texts]
        titles = next((at for at, width in enumerate(widths) if width > 1), len(widths))
        table = widths[titles:]
        few_titles = titles <= (0 if separator == " " else min(len(table), 10))
        if table and few_titles and table.count(table[0]) >= least_share * len(table):
            return separator
    return next((own for own in SEPARATORS if own != " " and texts and own in texts[0]), ",")
