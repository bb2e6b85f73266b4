"""Chooses the newest complete dump of a wiki, and the files of it that an ingest needs."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pregel.errors import BadInput, ServerError
from pregel.ingest import checksums
from pregel.ingest.mediawiki import names
from pregel.ingest.mirror.fetching import Mirror
from pregel.ingest.options import IngestOptions
from pregel.schema.mentions import option

EXPORT_LIST = "SHA256SUMS"

_DATES_TRIED = 6
_EXPORTS = "other/mediawiki_content_current"


class Release(NamedTuple):
    date: str  # eight digits
    address: str  # of its folder, relative to the mirror
    list_name: str
    list_content: bytes
    files: dict[str, str]  # each one's digest

    def digests(self, folder: Path) -> dict[Path, str]:
        """By the paths that the files have in this folder."""
        return {folder / PurePosixPath(name).name: digest for name, digest in self.files.items()}


def find_release(
    mirror: Mirror,
    wiki: str,
    date: str | None,
    options: IngestOptions,
    dates_on_disk: Iterable[str],
    verified_on_disk: Callable[[str], Release | None],
) -> tuple[Release, bool]:
    """The newest complete dump, and whether it is on this disk.

    For one date, a dump on the disk is preferred. Next is the older kind of dump, which alone has tables,
    and whose pages-articles is about half the size of an export of all namespaces.
    """
    list_names = [checksums.STATUS, *[EXPORT_LIST] * (options.links != "tables")]
    offered = {name: [date] if date else _dates(mirror, wiki, name) for name in list_names}
    candidates = {date} if date else set(dates_on_disk).union(*offered.values())
    for day in sorted(candidates, reverse=True):
        if release := verified_on_disk(day):
            return release, True
        for name in list_names:
            if day in offered[name] and (release := _offered(mirror, wiki, day, name, options)):
                return release, False
    if not candidates:
        raise BadInput(
            f"the mirror has no dump of {wiki!r}: {option('wiki')} takes a database name, such as simplewiki"
        )
    what = f"complete dump of the {options.links or 'text'} of {wiki}"
    when = f"from {date}: leave {option('date')} out" if date else "yet"
    raise BadInput(f"the mirror has no {what} {when}")


def _dates(mirror: Mirror, wiki: str, list_name: str) -> list[str]:
    """The newest dates for which the mirror has a folder, among the dumps that have this kind of list."""
    index = mirror.read(f"{_EXPORTS}/{wiki}/" if list_name == EXPORT_LIST else f"{wiki}/", _is_whole_page)
    listed = re.findall(rb'href="(?:[^"]*/)?(\d{4}-?\d\d-?\d\d)/?"', index or b"")
    return sorted({day.decode().replace("-", "") for day in listed})[-_DATES_TRIED:]


def _is_whole_page(content: bytes) -> bool:
    return bool(content.strip()) and (b"<html" in content.lower()) == (b"</html" in content.lower())


def _is_whole_list(content: bytes) -> bool:
    """A list that was cut short would pass for that of a smaller dump, or of an unfinished one."""
    ending = rb"\}\s*" if content.startswith(b"{") else rb"\n|\.xml\.bz2"
    return bool(re.search(rb"(%b)\Z" % ending, content))


def _offered(mirror: Mirror, wiki: str, date: str, list_name: str, options: IngestOptions) -> Release | None:
    address = _address(wiki, date, list_name)
    content = mirror.read(f"{address}/{list_name}", _is_whole_list)
    release = parse_release(wiki, date, list_name, content, options) if content else None
    if release and list_name == EXPORT_LIST:
        # A list may also break off at the end of a line. Not every mirror lets its folders be listed.
        index = mirror.read(f"{address}/", _is_whole_page, absent=(403, 404)) or b""
        present = {name.decode() for name in re.findall(rb'href="(?:[^"]*/)?([\w-]+\.xml\.bz2)/?"', index)}
        if unlisted := present - {path.name for path in release.digests(Path())}:
            raise ServerError(
                f"the mirror's {address}/{list_name} lacks {min(unlisted)}: try later, or another mirror"
            )
    return release


def _address(wiki: str, date: str, list_name: str) -> str:
    if list_name == EXPORT_LIST:
        return f"{_EXPORTS}/{wiki}/{date[:4]}-{date[4:6]}-{date[6:]}/xml/bzip2"
    return f"{wiki}/{date}"


def parse_release(
    wiki: str, date: str, list_name: str, content: bytes, options: IngestOptions
) -> Release | None:
    """None if the dump is not complete. An export's list is written last, so it shows that the export is."""
    if list_name == EXPORT_LIST:
        digests = checksums.parse(list_name, content)
        files = {name: digest for name, digest in digests.items() if ".xml" in name}
    else:
        files = _finished_files(content, options)
    if wrong := [name for name in files if not re.fullmatch(r"(\./)?\w[\w.-]*", name)]:
        raise BadInput(
            f"the mirror lists a file named {wrong[0]!r}, which no dump has: choose another mirror"
        )
    return Release(date, _address(wiki, date, list_name), list_name, content, files) if files else None


def _finished_files(content: bytes, options: IngestOptions) -> dict[str, str]:
    """The digests of the files to download, by the status of an older dump. None is given unless all are."""
    digests = checksums.parse(checksums.STATUS, content)
    jobs = json.loads(content)["jobs"]
    done = [name for job in jobs.values() if job.get("status") == "done" for name in job.get("files", ())]
    parsed = {name: found for name in done if (found := names.parse(name)) and digests[name]}
    if options.links == "tables":
        needed = {"page", "redirect", "pagelinks", *["categorylinks"] * options.page_columns}
        if "linktargettable" in jobs or any("linktarget" in name for name in digests):
            needed.add("linktarget")
        chosen = [name for name, file in parsed.items() if file.table in needed]
        if len(chosen) != len(needed):
            return {}
    else:  # The history of a large wiki takes terabytes.
        current = [name for name in parsed if "history" not in name]
        texts = [Path(name) for name in current if parsed[name].text_rank is not None]
        chosen = list(map(str, names.wanted(texts, "text")))
    return {name: digests[name] for name in chosen}
