"""Infers a text file's separator and header from its first lines, or refuses it with the choices."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from pregel.errors import BadInput
from pregel.graph.cell_shapes import DATE, MISSING, NUMERIC
from pregel.ingest import column_names
from pregel.ingest.columns import TableSample, choose_columns
from pregel.ingest.edgelist.cells import BadRow, excerpt
from pregel.ingest.edgelist.dialect import (
    MAX_TITLES,
    SEPARATORS,
    Dialect,
    Record,
    Sample,
    given_separator,
    split_records,
)
from pregel.ingest.ends import UnclearTable
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.schema.mentions import option

ADJACENCY_ADVICE = f"If each row is a vertex and its neighbours, use {option('format', 'adjlist')}"
_MATRIX_ADVICE = f"If the rows are those of an adjacency matrix, use {option('format', 'matrix')}"

# If every key of a column has one of these traits and the first row's cells lack it, that row is a header.
_TRAITS: list[Callable[[str], object]] = [
    re.compile(r"\d").search,
    re.compile(r"[@/:.]").search,
    str.isupper,
    lambda cell: cell[:1].isupper(),
]

Rows = Sequence[list[str]]


def sniff_dialect(file: InputFile, start: Sample, options: IngestOptions) -> Dialect:
    wanted = options.columns
    separator = given_separator(file, options.separator) or start.separator or _separator(start, options)
    filled = [pair for pair in zip(start.records, start.rows(separator), strict=True) if any(pair[1])]
    if not filled:
        return start.dialect(separator)
    records, rows = map(list, zip(*filled, strict=True))
    # R names every column but that of its row numbers, which it puts in quotes.
    from_r = {len(row) - 1 for row in rows[1:]} == {len(rows[0])}
    if from_r := from_r and all(re.match(r'"[0-9]+"', record.text) for record in records[1:]):
        rows[0].insert(0, "")
    is_named = from_r or (file.partition and _are_names([*rows[0], *dict(file.partition)], options))
    named = 0 if is_named else _named_header(rows, separator, options)
    first = _below_titles(rows, separator) if named is None else named
    top = records[first]
    try:
        in_comment = _names_in_comment(start.comments, top, separator, options)
        has_header = named is not None or (
            not in_comment and _is_header(rows[first], rows[first + 1 :], wanted)
        )
        dialect = replace(
            start._replace(records=records).dialect(separator, first + has_header),
            titles=[record.text.strip(f"{separator} ") for record in records[:first]],
            header=rows[first] if has_header else None,
        )
        names, body = dialect.header or in_comment, rows[first + has_header :]
        asked = column_names.all_parts(wanted, dict(file.partition))
        if not names and not {*asked} <= {*dict(file.partition), *filter(str.isdigit, asked)}:
            cause = f"no header has the names {','.join(asked)}: the first row is {excerpt(top.text)}"
            raise BadInput(f"{cause}. {option('columns')} also takes numbers, counting from 1")
        if not (wanted or options.format):
            _refuse_other_layouts(top.text, names, body)
        return with_columns(dialect, names, body, file, options)
    except UnclearTable as error:
        may_be_adjacency = not options.format and _may_be_adjacency(rows[first:])
        raise BadRow(top.line, f"{error}. {ADJACENCY_ADVICE}" if may_be_adjacency else str(error)) from None
    except BadInput as error:
        raise BadRow(top.line, str(error)) from None


def with_columns(
    dialect: Dialect, names: list[str], body: Rows, file: InputFile, options: IngestOptions
) -> Dialect:
    """Chooses among the file's columns, which are numbered if it has no `names`, and its partition's."""
    wanted, has_header = options.columns, not all(name.isdigit() for name in names if name)
    width = len(names) or max(*map(len, body if wanted else body[:1]), 2 - len(file.partition))
    body = [row for row in body if row != dialect.header]
    cells = [[row[at] if at < len(row) else "" for row in body] for at in range(width)]
    own_names = names or [str(at + 1) for at in range(width)]
    constants = [name for name, _ in file.partition if name not in names]
    # An empty column without a header is what a spreadsheet's trailing separators leave.
    filled = [name * (bool(names) or at < 2 or any(cells[at])) for at, name in enumerate(own_names)]
    table = TableSample([*filled, *constants], cells + [[] for _ in constants], has_header)
    choice = choose_columns(table, options)
    is_typed = any(at is not None and at < width and _are_values(cells[at]) for at in choice.chosen)
    # Only in a table of bare words could a copy of the header be an edge.
    is_in_doubt = not (is_typed or choice.kept or choice.chosen[2] is not None)
    is_numbered = all(map(str.isdigit, column_names.all_parts(wanted, names)))
    return replace(
        dialect,
        names=[*own_names, *constants],
        width=width,
        choice=choice,
        decimal=options.decimal,
        date_order=options.date_order,
        open_ended=bool(wanted) and not names,
        header_is_edge=None if is_in_doubt and not wanted else is_in_doubt and is_numbered,
    )


def _separator(start: Sample, options: IngestOptions) -> str:
    """Keys may hold other separators, so each is tried, and the one that makes the best table is taken."""
    ranks = {}
    for separator in start.separators():
        rows = list(filter(any, start.rows(separator, 200)))
        lower = rows[min(3, len(rows) // 2) :]  # below any titles
        if not rows or 2 * max(sum(len(row) > 1 for row in part) / len(part) for part in (rows, lower)) < 1:
            continue
        integers = sum(len(row) > 1 and row[0].isdigit() and row[1].isdigit() for row in rows) / len(rows)
        ranks[separator] = (
            _named_header(rows, separator, options) is not None,
            integers if integers >= 0.5 else 0,
            separator != " ",
            sum(len(row) > 1 for row in lower) / len(lower),
            separator == "\t",
            len({len(row) for row in lower}) == 1,
            separator == ";" and any(map(_are_values, _columns(lower)[2:])),  # Its commas are decimal.
        )
    best = [separator for separator, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        choices = " or ".join(option("separator", SEPARATORS[mark]) for mark in best)
        raise BadRow(0, f"the separator could be {best[0]!r} or {best[1]!r}: choose with {choices}")
    present = (separator for separator in SEPARATORS if any(separator in text for _, text in start.records))
    return best[0] if best else next(present, ",")


def _named_header(rows: Rows, separator: str, options: IngestOptions) -> int | None:
    """The first row with well-known names, unless an edge stands above it."""
    for at, row in enumerate(rows[: MAX_TITLES + 1]):
        # Split at its spaces, a title such as "Links from A to B" would pass.
        is_prose = separator == " " and rows[at + 1 :] and all(len(row) != len(r) for r in rows[at + 1 :])
        if _are_names(row, options) and not is_prose:
            wide = [above for above in rows[:at] if sum(map(bool, above)) == len(row)]
            return None if any(_is_data(above, rows) for above in wide) else at
    return None


def _are_names(row: list[str], options: IngestOptions) -> bool:
    folded = {cell.casefold() for cell in row}
    parts = column_names.all_parts(options.columns, row)
    if asked := {name.casefold() for name in parts if not name.isdigit()}:
        return asked <= folded
    ends = options.inherited.ends
    earlier = {name.casefold() for name in (ends and ends.names) or ()}
    is_directed = any(pair.rank < column_names.UNORDERED_RANK for pair in column_names.named_pairs(row)[:1])
    return (is_directed and not any(map(_is_value, filter(None, row)))) or bool(earlier and earlier <= folded)


def _is_data(row: list[str], rows: Rows) -> bool:
    """Whether its first keys are numbers, or stand in other rows too."""
    keys = set(filter(None, row[:2]))
    return all(map(_is_value, keys)) or any(other is not row and keys & set(other[:2]) for other in rows)


def _below_titles(rows: Rows, separator: str) -> int:
    def is_title(at: int) -> bool:
        filled, below = sum(map(bool, rows[at])), rows[at + 1 :]
        is_prose = separator == " " and len(below) > 1 and filled > max(map(len, below))
        is_prose = is_prose and not any(map(_is_value, rows[at][:3]))
        if not at and len(rows[0]) == 1 and rows[0][0].isdigit():  # a count of the vertices or the edges
            return bool(below) and len(below[0]) > 1
        return at < MAX_TITLES and bool(below) and (filled == 1 or is_prose) and not _is_data(rows[at], rows)

    return next(at for at in itertools.count() if not is_title(at))


def _is_header(row: list[str], below: Rows, wanted: Sequence[str] | None) -> bool:
    """Judges a first row without well-known names by how its cells differ from those below them."""
    body = [other for other in below if other != row]
    columns = _columns(body)[: len(row)]
    keys = [cell for column in columns if not _are_values(column) for cell in column if cell]
    if len(row) > 2 and not row[0] and columns and _are_values(columns[0]):
        return True  # pandas and R leave the name above their row numbers empty.
    if row == [str(number) for number in range(len(row))] and keys and not {*row} & {*keys}:
        return not any(map(_is_value, keys))  # pandas numbers columns that have no names.
    words = [cell for cell in row if cell and not _is_value(cell)]
    above_values = [cell for cell, column in zip(row, columns, strict=False) if _are_values(column) and cell]
    if len(row) < 2 or not words or not body or {*words} & {*keys}:
        return len(row) > 2 and "weight" in map(str.casefold, row[2:])
    if len(words) < sum(map(bool, row)):
        # Among numbers, a word is a key, unless no other row has one there.
        is_odd = len(body) > 2 and any(cell in words for cell in above_values[:2]) and not keys
        return _refuse_possible_header(row, wanted) if is_odd else False
    if above_values:
        return True

    lengths = {len(key) for key in keys}
    for trait in _TRAITS if len(body) > 1 else ():
        if not any(map(trait, words)) and any(all(map(trait, column)) for column in columns):
            return True
    if column_names.named_pairs(row) and all(re.fullmatch(r"\w[\w .]+", word) for word in words):
        stems = tuple(word.rstrip("0123456789") for word in words)
        return not any(key.startswith(stems) and key[-1:].isdigit() for key in keys)
    if len(lengths) == 1 and len(body) > 1:
        return not lengths & {len(word) for word in words}
    if any(all(map(trait, [*keys, *words])) for trait in _TRAITS[:2]):
        return False
    uses = Counter(key for other in body for key in set(other))
    isolated_rows = sum(all(uses[key] == 1 for key in other) for other in body)
    return _refuse_possible_header(row, wanted) if len(body) > 1 and 4 * isolated_rows < len(body) else False


def _refuse_possible_header(row: list[str], wanted: Sequence[str] | None) -> bool:
    """Refuses a first row that may be a header, unless the user gave column numbers, so it is not."""
    if wanted:
        return False
    names = ",".join(row[:2])
    raise UnclearTable(
        f"the first row, {excerpt(','.join(row))}, may be a header, since its words occur nowhere below. "
        f"Use {option('columns', names)} if it is, or else {option('columns', '1,2')}"
    )


def _refuse_other_layouts(first: str, names: Sequence[str], body: Rows) -> None:
    """These rows could be read as edges, and most likely mean something else."""
    if not body or (width := max(map(len, body))) < 3:
        return
    if not names and re.match(r"\s*\([^()]*, [^()]*\) +\(", first) and "\t" not in first:
        raise BadInput(
            "the keys are tuples, whose spaces also separate the fields: write the file with tabs between "
            "them, as networkx.write_edgelist does with delimiter='\\t'"
        )
    is_labelled = bool(names) and not names[0] and not _is_value(body[0][0])
    cells = [cell for row in body for cell in row[is_labelled:]]
    zeros = sum(bool(re.fullmatch(r"0(\.0*(e\+00)?)?", cell)) for cell in cells)
    is_shaped = is_labelled or (not names and (width == len(body) or (width > 4 and 3 * zeros > len(cells))))
    if is_shaped and zeros >= len(body) > 1 and _are_values(cells):
        raise BadInput(
            f"the rows hold many zeros. {_MATRIX_ADVICE} and otherwise {option('format', 'edgelist')}"
        )
    if not names and len({len(row) for row in body}) > 1 and len(body[0]) > 2 and _may_be_adjacency(body):
        raise BadInput(
            f"the rows differ in length. {ADJACENCY_ADVICE} and otherwise {option('columns', '1,2')}"
        )


def _may_be_adjacency(rows: Rows) -> bool:
    """In an adjacency list no vertex has two rows, and the further cells are keys like the first two."""
    keys = {cell for row in rows for cell in row[:2]}
    is_keyed = any(cell in keys for row in rows for cell in row[2:] if cell)
    return is_keyed and len({row[0] for row in rows}) == len(rows)


def _names_in_comment(
    comments: Sequence[Record], start: Record, separator: str, options: IngestOptions
) -> list[str]:
    """SNAP and numpy write their header as the last comment above the edges."""
    above = [comment.text.lstrip("#% \t") for comment in comments if comment.line < start.line]
    names, first = split_records([*above[-1:], start.text], separator) if above else ([], [""])
    if len(names) != len(first) or not _are_names(names, options):
        return []
    # Split at spaces, prose such as "# from a to b" looks like a header. So it must begin with the two ends.
    begins_with_ends = any(found.pair == (0, 1) for found in column_names.named_pairs(names))
    return names if options.columns or begins_with_ends or separator != " " else []


def _columns(rows: Rows) -> list[tuple[str, ...]]:
    return list(itertools.zip_longest(*rows, fillvalue=""))


def _is_value(cell: str) -> bool:
    return bool(NUMERIC.fullmatch(cell) or DATE.fullmatch(cell) or MISSING.fullmatch(cell))


def _are_values(cells: Sequence[str]) -> bool:
    """Whether they are numbers or dates, among which some may be missing."""
    others = itertools.filterfalse(str.isdecimal, cells)  # This spares most cells the patterns.
    return not all(map(MISSING.fullmatch, cells)) and all(map(_is_value, others))
