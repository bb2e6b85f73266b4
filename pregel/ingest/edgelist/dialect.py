"""Infers a text file's separator, header and columns from its first lines."""

import codecs
import dataclasses
import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.ingest.columns import choose_columns, keep_columns, known_columns
from pregel.ingest.edgelist.cells import NUMBER, BadRow, shown
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.splits import InputFile

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "spaces"}  # the likelier first
COMMENT = r"[ \t]*[#%](?:[ \t\r\n#%]|$)"
ZERO_BYTE = "this is not UTF-8 text, as it has a zero byte. If it is UTF-16, add --encoding utf-16-le"

STATED_SEPARATOR = re.compile(r'(?i)"?sep=([\t;,| ])"?[;,]*')  # a first line that Excel reads and writes

_SAMPLE_BYTES, _SAMPLE_ROWS = 1 << 16, 1000
_MAX_PREAMBLE_BYTES = 1 << 24
_MAX_TITLES, _MAX_FIELDS = 10, 1 << 14
_RECORD = re.compile(rf'{COMMENT}(?:(?<!\n).*\n)?|(?:(?<![^,;|\t \n])"(?:[^"]|"")*+"(?=[,;|\t \n])|.)*+\n')
_NUMERIC = re.compile(NUMBER.replace(r"\.", "[.,]"))
_NO_NUMBER = re.compile(r"[-+]?(nan|inf|infinity)|na|#?n/a|null|none", re.IGNORECASE)
# Names that a header often has, but that keys may have too.
_NAMELIKE = re.compile(
    r"(node|vertex|user|page|person|id)[ _]?(id)?[ _]?(\d+|[a-z])|parent|child|follow(er|ee|ed)|head|tail"
    r"|subject|object|sender|receiver|recipient|citing|cited",
    re.IGNORECASE,
)

Rows = Sequence[list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    newline: bytes
    skip: int  # lines before the first edge
    long_preamble: bool  # whether those lines may reach past the file's first input split
    titles: list[str]  # lines of prose above the table, as spreadsheets have
    header: list[str] | None
    names: list[str]  # of all columns: numbers from 1, if nothing names them
    columns: tuple[int | None, ...]  # the positions of the keys, and then of the weight
    open_ended: bool  # whether a row may have more fields than there are names
    header_is_no_edge: bool  # If so, a copy of the header further down can safely be skipped.
    warnings: list[str]
    kept: Mapping[str, int] = dataclasses.field(default_factory=dict)  # the positions of further columns


class _Record(NamedTuple):
    line: int
    text: str


def sniff_dialect(file: InputFile, options: IngestOptions) -> Dialect:
    wanted = options.columns
    records, comments, newline, size = sample(file)
    stated = STATED_SEPARATOR.fullmatch(records[0].text) if records else None
    records = records[bool(stated) :]
    separator = stated[1] if stated else _separator([record.text for record in records], wanted)
    records = [record for record in records if any(split_record(record.text, separator))]
    if not records:
        return Dialect(
            separator, newline, int(bool(stated)), False, [], None, ["1", "2"], (0, 1, None), False, False, []
        )
    rows = [split_record(record.text, separator) for record in records]

    first, has_header, warnings = _find_start(rows, records, separator, wanted)
    start = records[first]
    body = rows[first + has_header :]
    if not has_header and re.search(r"\s\{.*'weight':", start.text):
        raise BadRow(
            start.line, "the weights are in Python dictionaries: use networkx.write_weighted_edgelist"
        )
    if not (has_header or wanted) and len(rows[first]) > 2 and re.fullmatch("<?[-=]+>|--", rows[first][1]):
        raise BadRow(start.line, "an arrow stands between the keys: pass over it with --columns 1,3")
    names = rows[first] if has_header else _names_in_comment(comments, start, separator, wanted)
    named = bool(names)
    if not named:
        if not all(name.isdigit() for name in wanted or ()):
            cause = f"no header has the names {','.join(wanted or ())}: the first row is {shown(start.text)}"
            raise BadRow(start.line, f"{cause}. --columns also takes numbers, counting from 1")
        width = max(map(len, body)) if wanted else len(rows[first])
        names = [str(number + 1) for number in range(max(width, 2))]
    try:
        columns = choose_columns(names, wanted)
        if not (wanted or named) and _has_weights(body):
            columns = (0, 1, 2)
        filled = [
            name * (named or any(row[at : at + 1] not in ([], [""]) for row in body))
            for at, name in enumerate(names)
        ]
        kept, column_warnings = keep_columns(filled, columns, options)
    except BadInput as error:
        raise BadRow(start.line, str(error)) from None

    unlike_header = _numeric_columns([row for row in body if row != names])
    return Dialect(
        separator,
        newline,
        skip=start.line + has_header * (1 + start.text.count("\n")),
        long_preamble=size > _SAMPLE_BYTES,
        titles=[record.text.strip(f"{separator} ") for record in records[:first]],
        header=names if has_header else None,
        names=names,
        columns=columns,
        open_ended=bool(wanted) and not named,
        header_is_no_edge=columns[2] is not None or any(at in unlike_header for at in columns),
        warnings=warnings + column_warnings,
        kept=kept,
    )


def sample(file: InputFile) -> tuple[list[_Record], list[_Record], bytes, int]:
    """The first records, the comments among them, the file's line end, and the bytes that all that took."""
    for size in (_SAMPLE_BYTES, 16 * _SAMPLE_BYTES, _MAX_PREAMBLE_BYTES):
        head = file.head(size + 1)
        whole, head = len(head) <= size, head[:size].removeprefix(codecs.BOM_UTF8)
        if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise BadRow(0, "the text is UTF-16, not UTF-8: add --encoding utf-16")
        if (zero := head.find(0)) >= 0:
            raise BadRow(head.count(b"\n", 0, zero), ZERO_BYTE)
        newline = b"\r" if head.count(b"\r") > 2 * head.count(b"\n") else b"\n"
        text = re.sub("\r\n?", "\n", head.decode(errors="replace")).replace("\n\ufeff", "\n")
        text = text + "\n" if whole else text[: text.rfind("\n") + 1]
        records, comments, line = [], [], 0
        for match in _RECORD.finditer(text):
            record = _Record(line, match[0].removesuffix("\n"))
            if re.match(COMMENT, record.text):
                comments.append(record)
            elif max(map(record.text.count, SEPARATORS)) >= _MAX_FIELDS:
                raise BadRow(line, f"the row has over {_MAX_FIELDS:,} fields, which is the limit")
            elif record.text.strip():
                records.append(record)
            line += match[0].count("\n")
            if len(records) == _SAMPLE_ROWS:
                break
        if whole or len(records) > 2 * _MAX_TITLES:
            break
    if not records and not whole:
        raise BadRow(
            line, f"there is no edge in the first {_MAX_PREAMBLE_BYTES >> 20} MiB, which is the limit"
        )
    return records, comments, newline, len(head)


def split_record(text: str, separator: str) -> list[str]:
    pad = "[ ]*+" if separator == "\t" else "[ \t]*+"
    if separator == " ":
        found = re.findall(r'"((?:[^"]|"")*+)"(?![^ \t])|([^ \t]+)', text)
    elif '"' in text:
        field = rf'{pad}(?:"((?:[^"]|"")*+)"{pad}|([^{separator}]*+))[{separator}]'
        found = re.findall(field, text + separator)
    else:
        found = [("", bare) for bare in text.split(separator)]
    return [quoted.replace('""', '"') or bare.strip(" \t") for quoted, bare in found]


def _separator(texts: Sequence[str], wanted: Sequence[str] | None) -> str:
    """Keys may hold other separators, so each is tried, and the one that makes the best table is taken."""
    ranks = {}
    for separator in SEPARATORS:
        rows = [row for text in texts[:200] if any(row := split_record(text, separator))]
        lower = rows[min(3, len(rows) // 2) :]  # below any titles
        if not rows or 2 * max(sum(len(row) > 1 for row in part) / len(part) for part in (rows, lower)) < 1:
            continue
        integers = sum(len(row) > 1 and row[0].isdigit() and row[1].isdigit() for row in rows) / len(rows)
        split = sum(len(row) > 1 for row in lower) / len(lower)
        ranks[separator] = (
            _named_header(rows, separator, wanted) is not None,
            integers if integers >= 0.5 else 0,
            separator != " ",
            split,
            separator == "\t",
            len({len(row) for row in lower}) == 1,
            separator == ";" and 2 in _numeric_columns(lower),  # its commas are decimal
            separator != "|",
        )
    best = [separator for separator, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        raise BadRow(
            0,
            f"the separator could be {best[0]!r} or {best[1]!r}: add a header, or a first line such as "
            f"sep={best[0]}",
        )
    return best[0] if best else next((own for own in SEPARATORS if own in "".join(texts)), ",")


def _named_header(rows: Rows, separator: str, wanted: Sequence[str] | None) -> int | None:
    """The first row with names that leave no doubt."""
    for at, row in enumerate(rows[: _MAX_TITLES + 1]):
        # Split at its spaces, a title such as "Links from A to B" would pass.
        is_prose = separator == " " and rows[at + 1 :] and all(len(row) != len(r) for r in rows[at + 1 :])
        if _are_names(row, wanted) and not is_prose:
            return at
    return None


def _are_names(row: list[str], wanted: Sequence[str] | None) -> bool:
    if asked := {name.casefold() for name in wanted or () if not name.isdigit()}:
        return asked <= {field.casefold() for field in row}
    sources, targets, _ = known_columns(row)
    return bool(sources and targets)


def _find_start(
    rows: Rows, records: Sequence[_Record], separator: str, wanted: Sequence[str] | None
) -> tuple[int, bool, list[str]]:
    """The first row that is no title, whether it is a header, and a warning for each guess."""
    uses = Counter(field for row in rows for field in set(row[:2]))

    def is_data(row: list[str]) -> bool:
        return any(uses[field] > 1 for field in row[:2] if field) or all(
            map(_is_value, filter(None, row[:2]))
        )

    def is_title(at: int) -> bool:
        filled, below = sum(map(bool, rows[at])), rows[at + 1 :]
        is_prose = separator == " " and len(below) > 1 and filled > max(map(len, below))
        is_prose = is_prose and not any(map(_is_value, rows[at][:3]))
        return at < _MAX_TITLES and bool(below) and (filled == 1 or is_prose) and not is_data(rows[at])

    def guess(at: int, taken: str, otherwise: str) -> str:
        return f"line {records[at].line + 1}, {shown(records[at].text)}, was taken for {taken}. {otherwise}"

    header = _named_header(rows, separator, wanted)
    if header is not None:
        wide = [at for at in range(header) if sum(map(bool, rows[at])) == len(rows[header])]
        if not any(is_data(rows[at]) for at in wide):
            return header, True, [guess(at, "a title", "If it is an edge, move it down") for at in wide]

    first = next(at for at in itertools.count() if not is_title(at))
    warnings = [guess(at, "a title", "If it is an edge, mend it") for at in range(first)]
    row, below = rows[first], rows[first + 1 :]
    if len(row) < 2 or is_data(row):
        return first, False, warnings
    doubt = guess(
        first, "an edge", "If it is a header, give its names in --columns; if a title, put # before it"
    )
    if any(map(_is_value, row)):
        above_numbers = len(below) > 1 and {0, 1} <= set(_numeric_columns(below[1:]))
        return first, False, warnings + [doubt] * above_numbers
    is_indexed = len(row) > 2 and not row[0] and 0 in _numeric_columns(below)  # as pandas and R write it
    if is_indexed or any(name.casefold() == "weight" for name in row[2:]):
        return first, True, warnings
    numbers = {at for at in _numeric_columns(below) if at < len(row) and row[at]}
    namelike = [len(own) > 1 and all(map(_NAMELIKE.fullmatch, own[:2])) for own in rows[first:]]
    if (
        numbers >= {0, 1}
        or numbers - {0, 1}
        or (numbers and len(below) > 2)
        or namelike[0] > any(namelike[1:])
    ):
        otherwise = "If it is an edge, put the header source,target above it"
        return first, True, [*warnings, guess(first, "a header", otherwise)]
    if 2 * sum(map(is_data, below)) > len(below):
        warnings.append(doubt)
    return first, False, warnings


def _names_in_comment(
    comments: Sequence[_Record], start: _Record, separator: str, wanted: Sequence[str] | None
) -> list[str]:
    """SNAP and numpy write their header as the last comment above the edges."""
    above = [comment.text.lstrip("#% \t") for comment in comments if comment.line < start.line]
    names = split_record(above[-1], separator) if above else []
    if len(names) != len(split_record(start.text, separator)) or not _are_names(names, wanted):
        return []
    # Split at spaces, prose such as "# from a to b" looks like a header. So it must begin with the two ends.
    return names if wanted or known_columns(names)[:2] == ([0], [1]) or separator != " " else []


def _is_value(field: str) -> bool:
    return bool(_NUMERIC.fullmatch(field) or _NO_NUMBER.fullmatch(field))


def _numeric_columns(rows: Rows) -> list[int]:
    columns = itertools.zip_longest(*(row[:_SAMPLE_ROWS] for row in rows), fillvalue="")
    return [
        at for at, own in enumerate(columns) if any(own) and all(map(_NUMERIC.fullmatch, filter(None, own)))
    ]


def _has_weights(rows: Rows) -> bool:
    thirds = [row[2] for row in rows if len(row) > 2 and row[2]]
    return len(rows[0]) > 2 and bool(thirds) and 2 * sum(map(_is_value, thirds)) >= len(thirds)
