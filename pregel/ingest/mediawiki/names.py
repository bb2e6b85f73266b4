"""What the names of Wikimedia's files say: WIKI-DATE-KIND, as in enwiki-20260101-pagelinks.sql.gz."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pregel.errors import BadInput
from pregel.schema.mentions import option
from pregel.schema.options import Links
from pregel.storage import Location

TABLES = ("page", "redirect", "linktarget", "pagelinks", "categorylinks")
PARTIAL = f"use {option('partial', True)} for the graph of only the parts that you have"

_NAME = re.compile(r"([a-z0-9_]+)-([0-9]{8}|[0-9]{4}-[0-9]{2}-[0-9]{2}|latest)-(.+?)(\.bz2|\.gz|\.xz|\.zst)?")
_RANGE = r"(p[0-9]+([pr][0-9]+)+)"
# Each of these holds the text of every article. They stand in the order in which they are preferred.
_TEXTS = (
    r"pages-articles\.xml",
    r"pages-articles-multistream\.xml",
    rf"pages-articles[0-9]+\.xml(-{_RANGE})?",
    rf"pages-articles-multistream[0-9]+\.xml(-{_RANGE})?",
    rf"{_RANGE}\.xml",  # The content file exports have only a range of page ids in their names.
    r"pages-meta-current\.xml",
    rf"pages-meta-current[0-9]+\.xml(-{_RANGE})?",
    rf"pages-meta-history[0-9]*\.xml(-{_RANGE})?",
)
# These come in the same folder, and are no source of links.
_OTHERS = re.compile(r"\w+\.sql|(stub-|abstract|all-titles|pages-logging|siteinfo|flow).*|.*\.7z")

# A part's name may give the ids of its first and last page, and deleted pages leave gaps between those. This
# many ids can be missing at most, in the older dumps and in the exports, which always name their parts so.
_DELETED_IDS, _DELETED_IDS_IN_EXPORTS = 100, 10_000


class Name(NamedTuple):
    wiki: str
    date: str  # eight digits, or "latest"
    kind: str  # without the extension of any compression

    @property
    def text_rank(self) -> int | None:
        return next((rank for rank, pattern in enumerate(_TEXTS) if re.fullmatch(pattern, self.kind)), None)

    @property
    def table(self) -> str | None:
        return next((table for table in TABLES if self.kind == f"{table}.sql"), None)

    @property
    def is_part(self) -> bool:
        return self.text_rank is not None and any(map(str.isdigit, self.kind))

    @property
    def number(self) -> int | None:
        """Only the older dumps number their parts, and only if there are several."""
        found = re.match(r"pages-[a-z-]+([0-9]+)\.xml", self.kind)
        return int(found[1]) if found else None

    @property
    def page_ids(self) -> range | None:
        found = re.search(r"p([0-9]+)(?:r[0-9]+)*(?:p([0-9]+))?", self.kind)
        return range(int(found[1]), int(found[2] or found[1]) + 1) if found else None


def parse(name: str) -> Name | None:
    found = _NAME.fullmatch(name)
    parsed = Name(found[1], found[2].replace("-", ""), found[3]) if found else None
    return parsed if parsed and (parsed.text_rank is not None or _OTHERS.fullmatch(parsed.kind)) else None


def wanted(files: Sequence[Location], links: Links | None) -> list[Location]:
    """Of a folder that Wikimedia filled, one copy of the text, or else the tables. Other files stay."""
    names = {file: name for file in files if (name := parse(file.name))}
    texts = {file: name for file, name in names.items() if name.text_rank is not None}
    tables = {file for file, name in names.items() if name.table}
    ranks: dict[tuple[str, str], int] = {}  # for each wiki and date
    for name in texts.values():
        ranks[name[:2]] = min(ranks.get(name[:2], len(_TEXTS)), name.text_rank or 0)
    best = {file for file, name in texts.items() if name.text_rank == ranks[name[:2]]}
    chosen = (tables or best) if links == "tables" else (best or tables)
    return [file for file in files if file in chosen or file not in names or not chosen]


def parts_among(files: Iterable[Location]) -> list[Name]:
    return [name for file in files if (name := parse(file.name)) and name.is_part]


def refuse_missing_part(parts: Sequence[Name]) -> None:
    if missing := missing_part(parts):
        raise BadInput(
            f"a part of the dump of {parts[0].wiki} is missing: {missing}. Download it, or {PARTIAL}"
        )


def missing_part(parts: Sequence[Name]) -> str | None:
    """What the names show to be missing. Only a list of checksums can show that the last part is."""
    numbers = sorted({part.number for part in parts if part.number})
    if absent := next((count for count, number in enumerate(numbers, 1) if count != number), None):
        return f"there is no part {absent}"
    ranges = [ids for part in parts if (ids := part.page_ids)]
    if len(ranges) == len(parts):
        deleted = _DELETED_IDS if numbers else _DELETED_IDS_IN_EXPORTS
        covered, last_span = 1, math.inf
        for ids in sorted(ranges, key=lambda ids: ids.start):
            span = ids.stop - ids.start
            # Deleted pages leave a gap that is small beside the parts around it.
            if ids.start - covered >= min(deleted, span / 2, last_span / 2):
                return f"no file has the page ids from {covered} to {ids.start - 1}"
            covered, last_span = max(covered, ids.stop), span
    return "there is only its first part" if numbers and len(parts) == 1 else None
