"""Infers the dialect of a text table that must have a header, as a table of vertices must."""

import itertools
import re

from pregel.errors import BadInput
from pregel.ingest.column_names import find_column, parts_of
from pregel.ingest.columns import EdgeColumns
from pregel.ingest.edgelist.cells import NUMBER, BadRow
from pregel.ingest.edgelist.dialect import SEPARATORS, Dialect, Sample, given_separator, sample
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.options import Separator


def sniff_header(file: InputFile, options: IngestOptions, named: Separator | None = None) -> Dialect:
    """The header is the first row that is not a title, which fills one field above rows that fill more."""
    head, key = sample(file), options.key
    separator = given_separator(file, named) or head.separator or header_separator(head)
    rows = [pair for pair in zip(head.records, head.rows(separator), strict=True) if any(pair[1])]
    if not rows:
        raise BadRow(0, "the table is empty")
    first = next((at for at, (_, row) in enumerate(rows[:10]) if sum(map(bool, row)) > 1), 0)
    start, header = rows[first]
    names = [*header, *(name for name, _ in file.partition if name not in header)]
    try:
        position = find_column(names, parts_of(key, names)[0], "key") if key else 0
    except BadInput as error:
        raise BadRow(start.line, str(error)) from None
    if not key and re.fullmatch(NUMBER, names[position]):
        example = "source,target,amount" if options.edges else "vertex,country"
        raise BadRow(start.line, f"a {options.table_noun} needs a header, such as {example}")
    for name in {name for name in names if name and names.count(name) > 1}:
        raise BadRow(start.line, f"several columns are named {name!r}: rename them")
    # Only the first column may lack a name, as the index that pandas and R write does.
    for at, name in enumerate(names[1:], 1):
        if not name and any(any(row[at : at + 1]) for _, row in rows[first:]):
            raise BadRow(start.line, f"column {at + 1} has no name: give the table one row of names")
    return Dialect(
        separator,
        head.newline,
        skip=start.line + 1 + start.text.count("\n"),
        long_preamble=True,
        header=header,
        width=len(header),
        names=names,
        choice=EdgeColumns((0,), {name: at for at, name in enumerate(names) if name or not at}),
        decimal=options.decimal,
        date_order=options.date_order,
    )


def header_separator(head: Sample) -> str:
    """The first that splits the rows into as many fields as the header has: all of them, or else half.

    Keys often hold spaces, so those separate only where nothing else does.
    """
    if head.records and re.fullmatch(r'("[^"]*" )+"[^"]*"', head.records[0].text):  # as R writes a header
        return " "
    present = [mark for mark in head.separators() if mark != " "]
    for least_share, separator in [*itertools.product((1, 0.5), present), (1, " ")]:
        widths = list(map(len, head.rows(separator, 200)))
        titles = next((at for at, width in enumerate(widths) if width > 1), len(widths))
        table = widths[titles:]
        few_titles = titles <= (0 if separator == " " else min(len(table), 10))
        if table and few_titles and table.count(table[0]) >= least_share * len(table):
            return separator
    return next(
        (mark for mark in SEPARATORS if mark != " " and head.records and mark in head.records[0].text), ","
    )
