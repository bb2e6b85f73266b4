"""Keeps the dumps that were downloaded, so that each is fetched once, until a newer one replaces it."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import filelock

from pregel import storage
from pregel.errors import BadInput
from pregel.ingest import checksums
from pregel.ingest.mirror.fetching import connected
from pregel.ingest.mirror.releases import EXPORT_LIST, Release, find_release, parse_release
from pregel.ingest.options import IngestOptions
from pregel.process.listener import Listener
from pregel.settings import Settings

_POLL_SECONDS = 0.1
_REPLACEABLE = ".replaceable"  # This file marks a dump that nobody has asked for by its date.


def download(
    wiki: str, date: str | None, options: IngestOptions, settings: Settings, listener: Listener
) -> list[Path]:
    """Returns the files, which stay for the next ingest. Unless it has a `date`, a newer dump replaces it."""
    folder = (settings.temp_dir or settings.home) / "downloads" / wiki
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder / "lock", listener), connected(settings, listener) as mirror:
        listener.progress("Finding the dump", 0, 0, "")
        downloads = _Downloads(folder, wiki, options)
        release, is_on_disk = find_release(
            mirror, wiki, date and date.replace("-", ""), options, downloads.dates(), downloads.verified
        )
        kept = downloads.folder_of(release.date)
        if date:
            (kept / _REPLACEABLE).unlink(missing_ok=True)
        elif not kept.exists():
            kept.mkdir()
            (kept / _REPLACEABLE).touch()
        if not is_on_disk:
            kept.mkdir(exist_ok=True)
            mirror.fetch(release.address, release.digests(kept), kept)
            with storage.writing(kept / release.list_name) as file:
                file.write(release.list_content)
        if not date:
            downloads.delete_replaced_by(release.date)
    return [*release.digests(kept), kept / release.list_name]


class _Downloads(NamedTuple):
    """The dumps of one wiki that are on this disk, each in a folder with its list of checksums."""

    folder: Path
    wiki: str
    options: IngestOptions

    def folder_of(self, date: str) -> Path:
        return self.folder / f"{self.options.links or 'text'}-{date}"

    def dates(self) -> list[str]:
        return sorted(path.name[-8:] for path in self.folder.glob(self.folder_of("[0-9]" * 8).name))

    def verified(self, date: str) -> Release | None:
        """The dump of that date, if all its files are here and match their checksums."""
        kept = self.folder_of(date)
        for list_name in checksums.STATUS, EXPORT_LIST:
            with contextlib.suppress(FileNotFoundError, BadInput):
                content = (kept / list_name).read_bytes()
                release = parse_release(self.wiki, date, list_name, content, self.options)
                if release and all(itertools.starmap(checksums.has_digest, release.digests(kept).items())):
                    return release
        return None

    def delete_replaced_by(self, date: str) -> None:
        for older in self.dates():
            if older < date and (self.folder_of(older) / _REPLACEABLE).exists():
                shutil.rmtree(self.folder_of(older))


@contextlib.contextmanager
def _locked(file: Path, listener: Listener) -> Iterator[None]:
    """Another process may be downloading the same wiki."""
    lock = filelock.FileLock(file)
    while not lock.is_locked:
        listener.check()
        with contextlib.suppress(filelock.Timeout):
            lock.acquire(timeout=_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()
