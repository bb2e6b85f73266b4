"""Finds a wiki's newest complete dump on Wikimedia's server or a mirror of it, and downloads it.

Wikimedia asks clients to name themselves, to hold at most three connections, and to wait as long as an answer
of 429 says. This holds one connection.
"""

import contextlib
import email.utils
import json
import re
import shutil
import time
from collections.abc import Callable, Container, Iterator
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

import filelock
import httpx

from pregel import storage
from pregel.errors import BadInput, PregelError, ServerError
from pregel.ingest import checksums, disk_needs
from pregel.ingest.mediawiki import names
from pregel.ingest.options import IngestOptions
from pregel.settings import Settings
from pregel.watcher import Watcher

T = TypeVar("T")

RETRY_PAUSES = (1, 2, 4, 8, 16, 32)  # in seconds, after failures that brought no new bytes
THROTTLED_PAUSE = 5  # seconds, which is Wikimedia's least for a 429 that names none
MAX_PAUSE = 900
_DATES_TRIED = 6
_INCOMPLETE = "its answer is empty or cut short"
_POLL_SECONDS = 0.1
_EXPORTS = "other/mediawiki_content_current"
_EXPORT_LIST = "SHA256SUMS"
_REPLACEABLE = ".replaceable"  # This file marks a dump that was only ever wanted for being the newest.


class Release(NamedTuple):
    date: str  # eight digits
    address: str  # of its folder, relative to the mirror
    list_name: str
    list_content: bytes
    files: dict[str, str]  # each one's digest

    def paths(self, folder: Path) -> dict[str, Path]:
        return {name: folder / PurePosixPath(name).name for name in self.files}


class _Retry(Exception):
    def __init__(self, cause: str, pause: float = 0) -> None:
        self.cause, self.pause = cause, pause


def download(
    wiki: str, date: str | None, options: IngestOptions, settings: Settings, watcher: Watcher
) -> list[Path]:
    """Returns the files, which stay for the next ingest. Unless it has a `date`, a newer dump replaces it."""
    folder = (settings.temp_dir or settings.home) / "downloads" / wiki
    folder.mkdir(parents=True, exist_ok=True)
    agent = f"pregel/{metadata.version('pregel')} (graph engine; {settings.contact or 'started by a user'})"
    with (
        _locked(folder / "lock", watcher),
        httpx.Client(
            base_url=settings.mirror,
            headers={"User-Agent": f"{agent} httpx/{httpx.__version__}", "Accept-Encoding": "identity"},
            follow_redirects=True,
            timeout=30,
        ) as http,
    ):
        mirror = _Mirror(http, watcher)
        watcher.progress("Finding the dump", 0, 0, "")
        downloads = _Downloads(folder, wiki, options)
        release, is_on_disk = _find(mirror, downloads, wiki, date and date.replace("-", ""), options)
        kept = downloads.folder_of(release.date)
        if date:
            (kept / _REPLACEABLE).unlink(missing_ok=True)
        elif not kept.exists():
            kept.mkdir()
            (kept / _REPLACEABLE).touch()
        if not is_on_disk:
            kept.mkdir(exist_ok=True)
            mirror.fetch(release, kept)
            with storage.writing(kept / release.list_name) as file:
                file.write(release.list_content)
        if not date:
            downloads.delete_replaced_by(release.date)
    return [*release.paths(kept).values(), kept / release.list_name]


class _Downloads(NamedTuple):
    """The dumps of one wiki that are on this disk, each in a folder with its list of checksums."""

    folder: Path
    wiki: str
    options: IngestOptions

    def folder_of(self, date: str) -> Path:
        return self.folder / f"{self.options.links or 'text'}-{date}"

    def dates(self) -> list[str]:
        return sorted(own.name[-8:] for own in self.folder.glob(self.folder_of("[0-9]" * 8).name))

    def verified(self, date: str) -> Release | None:
        """The dump of that date, if all its files are here and match their checksums."""
        kept = self.folder_of(date)
        for list_name in checksums.STATUS, _EXPORT_LIST:
            with contextlib.suppress(FileNotFoundError, BadInput):
                release = _release(self.wiki, date, list_name, (kept / list_name).read_bytes(), self.options)
                if release and all(
                    checksums.has_digest(path, release.files[name])
                    for name, path in release.paths(kept).items()
                ):
                    return release
        return None

    def delete_replaced_by(self, date: str) -> None:
        for older in self.dates():
            if older < date and (self.folder_of(older) / _REPLACEABLE).exists():
                shutil.rmtree(self.folder_of(older))


def _find(
    mirror: "_Mirror", downloads: _Downloads, wiki: str, date: str | None, options: IngestOptions
) -> tuple[Release, bool]:
    """The newest complete dump, and whether it is on this disk.

    Of one date, what is on the disk comes first. Then comes the older kind of dump, which alone has tables,
    and whose pages-articles is about half the size of an export of all namespaces.
    """
    list_names = [checksums.STATUS, *[_EXPORT_LIST] * (options.links != "tables")]
    offered = {name: [date] if date else _dates(mirror, wiki, name) for name in list_names}
    candidates = {date} if date else set(downloads.dates()).union(*offered.values())
    for own in sorted(candidates, reverse=True):
        if release := downloads.verified(own):
            return release, True
        for name in list_names:
            if own in offered[name] and (release := _offered(mirror, wiki, own, name, options)):
                return release, False
    if not candidates:
        raise BadInput(
            f"the mirror has no dump of {wiki!r}: --wiki takes a database name, such as simplewiki"
        )
    what = f"complete dump of the {options.links or 'text'} of {wiki}"
    raise BadInput(
        f"the mirror has no {what} from {date}: leave --date out" if date else f"the mirror has no {what} yet"
    )


def _dates(mirror: "_Mirror", wiki: str, list_name: str) -> list[str]:
    """The newest dates for which the mirror has a folder, among the dumps that have this kind of list."""
    index = mirror.read(f"{_EXPORTS}/{wiki}/" if list_name == _EXPORT_LIST else f"{wiki}/", _is_whole_page)
    listed = re.findall(rb'href="(?:[^"]*/)?(\d{4}-?\d\d-?\d\d)/?"', index or b"")
    return sorted({own.decode().replace("-", "") for own in listed})[-_DATES_TRIED:]


def _is_whole_page(content: bytes) -> bool:
    return bool(content.strip()) and (b"<html" in content.lower()) == (b"</html" in content.lower())


def _is_whole_list(content: bytes) -> bool:
    """A list that was cut short would pass for that of a smaller dump, or of an unfinished one."""
    ending = rb"\}\s*" if content.startswith(b"{") else rb"\n|\.xml\.bz2"
    return bool(re.search(rb"(%b)\Z" % ending, content))


def _offered(
    mirror: "_Mirror", wiki: str, date: str, list_name: str, options: IngestOptions
) -> Release | None:
    address = _address(wiki, date, list_name)
    content = mirror.read(f"{address}/{list_name}", _is_whole_list)
    release = _release(wiki, date, list_name, content, options) if content else None
    if release and list_name == _EXPORT_LIST:
        # A list may also break off at the end of a line. Not every mirror lets its folders be listed.
        index = mirror.read(f"{address}/", _is_whole_page, absent=(403, 404)) or b""
        present = {name.decode() for name in re.findall(rb'href="(?:[^"]*/)?([\w-]+\.xml\.bz2)/?"', index)}
        if unlisted := present - {path.name for path in release.paths(Path()).values()}:
            raise ServerError(
                f"the mirror's {address}/{list_name} lacks {min(unlisted)}: try later, or another mirror"
            )
    return release


def _address(wiki: str, date: str, list_name: str) -> str:
    if list_name == _EXPORT_LIST:
        return f"{_EXPORTS}/{wiki}/{date[:4]}-{date[4:6]}-{date[6:]}/xml/bzip2"
    return f"{wiki}/{date}"


def _release(wiki: str, date: str, list_name: str, content: bytes, options: IngestOptions) -> Release | None:
    """None if the dump is not complete. An export's list is written last, so it shows that the export is."""
    if list_name == _EXPORT_LIST:
        files = {name: own for name, own in checksums.parse(list_name, content).items() if ".xml" in name}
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
    parsed = {name: own for name in done if (own := names.parse(name)) and digests[name]}
    if options.links == "tables":
        needed = {"page", "redirect", "pagelinks", *["categorylinks"] * options.page_columns}
        if "linktargettable" in jobs or any("linktarget" in name for name in digests):
            needed.add("linktarget")
        chosen = [name for name, own in parsed.items() if own.table in needed]
        if len(chosen) != len(needed):
            return {}
    else:  # The history of a large wiki takes terabytes.
        texts = [
            Path(name) for name, own in parsed.items() if own.text_rank is not None and "history" not in name
        ]
        chosen = list(map(str, names.wanted(texts, "text")))
    return {name: digests[name] for name in chosen}


class _Mirror:
    """Messages never give its address, which may hold a password."""

    def __init__(self, http: httpx.Client, watcher: Watcher) -> None:
        self._http, self._watcher = http, watcher
        self._received = self._total = 0

    def read(
        self, address: str, is_whole: Callable[[bytes], bool], absent: Container[int] = (404,)
    ) -> bytes | None:
        """None if there is no such file. An answer that is not whole is asked for again."""

        def attempt() -> bytes | None:
            response = self._http.get(address)
            if response.status_code in absent:
                return None
            if not is_whole(_checked(response, address).content):
                raise _Retry(_INCOMPLETE)
            return response.content

        return self._persisting(address, attempt)

    def fetch(self, release: Release, folder: Path) -> None:
        """A file gets its name once it is verified. Until then it is hidden, and can be continued."""
        paths = release.paths(folder)
        self._watcher.progress("Verifying earlier downloads", 0, 0, "")
        waiting = {
            f"{release.address}/{path.name}": (path, release.files[name])
            for name, path in paths.items()
            if not (path.exists() and checksums.has_digest(path, release.files[name]))
        }
        sizes = {address: self._size(address) for address in waiting}
        self._total = sum(sizes.values())
        self._received = sum(_length(_partial(path)) for path, _ in waiting.values())
        disk_needs.require(
            [(folder, self._total - self._received)], "the download", "free some, or set temp_dir"
        )
        for address, (path, digest) in waiting.items():
            self._fetch_verified(address, _partial(path), digest, sizes[address])
            _partial(path).replace(path)

    def _size(self, address: str) -> int:
        """0 if the mirror does not say."""

        def attempt() -> int:
            response = self._http.head(address)
            silent = response.status_code in (405, 501)
            return 0 if silent else int(_checked(response, address).headers.get("Content-Length", 0))

        return self._persisting(address, attempt)

    def _fetch_verified(self, address: str, partial: Path, digest: str, size: int) -> None:
        for _ in range(2):  # What an earlier download left may have been wrong.
            self._persisting(address, lambda: self._continue(address, partial, size))
            if checksums.has_digest(partial, digest):
                return
            self._received -= _length(partial)
            partial.unlink()
        raise BadInput(
            f"the mirror's {address} does not match its checksum: try again later, or another mirror"
        )

    def _continue(self, address: str, partial: Path, size: int) -> None:
        """`size` is what the mirror promised, or 0."""
        held = _length(partial)
        with self._http.stream(
            "GET", address, headers={"Range": f"bytes={held}-"} if held else {}
        ) as response:
            if held and response.status_code == 416:  # There is no more.
                return
            if _checked(response, address).status_code != 206:
                # This answer replaces what is held, so it must be the whole file.
                if int(response.headers.get("Content-Length", size or 1)) < (size or 1):
                    raise _Retry(_INCOMPLETE)
                self._received -= held
            with partial.open("ab" if response.status_code == 206 else "wb") as file:
                for chunk in response.iter_raw():
                    self._received += file.write(chunk)
                    self._watcher.progress(
                        "Downloading", self._received, max(self._total, self._received), "bytes"
                    )
                    self._watcher.check()
        if _length(partial) < (size or 1):
            raise _Retry(_INCOMPLETE)

    def _persisting(self, address: str, attempt: Callable[[], T]) -> T:
        failures, most = 0, self._received
        while True:
            try:
                return attempt()
            except (_Retry, httpx.RequestError) as error:
                retry = error if isinstance(error, _Retry) else _Retry(str(error) or type(error).__name__)
            failures, most = 0 if self._received > most else failures, max(most, self._received)
            if failures == len(RETRY_PAUSES) or retry.pause > MAX_PAUSE:
                raise ServerError(
                    f"cannot get {address} from the mirror: {retry.cause}. Check the setting mirror, or try "
                    "again later; what was downloaded is kept"
                )
            deadline = time.monotonic() + max(retry.pause, RETRY_PAUSES[failures])
            failures += 1
            while time.monotonic() < deadline:
                self._watcher.check()
                time.sleep(_POLL_SECONDS)


def _checked(response: httpx.Response, address: str) -> httpx.Response:
    status = f"it answers {response.status_code} {response.reason_phrase}"
    if response.status_code == 429 or response.is_server_error:
        asked = response.headers.get("Retry-After", "")
        pause = THROTTLED_PAUSE if response.status_code == 429 else 0
        if until := email.utils.parsedate_tz(asked):
            asked = str(max(round(email.utils.mktime_tz(until) - time.time()) + 1, 0))
        raise _Retry(status, int(asked) if asked.isdigit() else pause)
    if not response.is_success:
        advice = ": Wikimedia wants an address in the setting contact" * (response.status_code == 403)
        raise PregelError(f"cannot get {address} from the mirror: {status}{advice}")
    return response


@contextlib.contextmanager
def _locked(file: Path, watcher: Watcher) -> Iterator[None]:
    """Another process may be downloading the same wiki."""
    lock = filelock.FileLock(file)
    while not lock.is_locked:
        watcher.check()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _length(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
