"""Local folders that stand for files elsewhere, and folders that last as long as their process.

A store cannot rename, and a listing of it may show what other homes own. So every folder in a store has a
local folder that points to it. Renaming that publishes it, and `remove` deletes both.
"""

import contextlib
import dataclasses
import os
import re
import secrets
import shutil
from pathlib import Path

import filelock

from pregel.errors import StorageError
from pregel.settings import Settings
from pregel.storage.files import fsync, remove_tree, writing
from pregel.storage.locations import Location, StorePath, locate

POINTER = "stored-at"  # a file with a URL
DRAFT, SCRATCH = "draft", "scratch"

_ID = re.compile(r"[0-9a-f]{12}")
_TEMP_PREFIX = "pregel-scratch-"


def new_id() -> str:
    return secrets.token_hex(6)


def ids_in(folder: Path) -> set[str]:
    """Lists only names shaped like our ids, since the home may hold the user's files too."""
    try:
        return set(filter(_ID.fullmatch, os.listdir(folder)))  # noqa: PTH208  (Paths are slow to make.)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return set()


def contents(folder: Path, settings: Settings) -> Location:
    """Where a local folder's files are. That does not depend on the setting `storage` as it is now."""
    try:
        return locate((folder / POINTER).read_text("utf-8"), settings)
    except (FileNotFoundError, NotADirectoryError):
        return folder


def future_contents(folder: Path, name: str, settings: Settings) -> Location:
    """What `make` will return for a new folder."""
    return locate(settings.storage, settings) / name if settings.storage else folder


def make(folder: Path, name: str, settings: Settings) -> Location:
    """Finds or makes a folder. With a `storage`, a new one points to that name in it."""
    if not folder.exists():
        folder.mkdir(parents=True)
        if settings.storage:
            with writing(folder / POINTER) as file:
                file.write(str(future_contents(folder, name, settings)).encode())
            fsync(folder / POINTER)
            fsync(folder)
    return contents(folder, settings)


def scratch_in(folder: Path, settings: Settings, on_one_machine: bool = False) -> Location:
    """Finds or makes a scratch folder. One in `temp_dir` gets a link, by which `remove` finds it.

    With a `storage` it lies in the store, unless all its readers are `on_one_machine`.
    """
    scratch = folder / SCRATCH
    if on_one_machine:
        settings = settings.model_copy(update={"storage": None})
    elif settings.storage and isinstance(contents(scratch, settings), Path):
        # An earlier attempt ran on one machine, and the nodes cannot read what it left.
        remove_tree(scratch.resolve())
        scratch.unlink(missing_ok=True)
    if settings.temp_dir and not settings.storage and not scratch.is_dir():
        scratch.unlink(missing_ok=True)
        scratch.symlink_to(settings.temp_dir / f"{_TEMP_PREFIX}{new_id()}")
    found = make(scratch.resolve(), f"scratch/{new_id()}", settings)
    return dataclasses.replace(found, is_scratch=True) if isinstance(found, StorePath) else found


def remove(folder: Path, settings: Settings) -> bool:
    """Deletes a folder and all that it points to. If the store is down, it stays, and this returns False."""
    pointers = [folder]
    with contextlib.suppress(OSError):  # Another process may be deleting it too.
        pointers += [
            inner for name in (DRAFT, SCRATCH) for inner in (folder / name, *folder.glob(f"*/{name}"))
        ]
    try:
        for inner in pointers:
            if isinstance(stored := contents(inner, settings), StorePath):
                remove_tree(dataclasses.replace(stored, patience=0))
            elif inner.is_symlink() and inner.readlink().name.startswith(_TEMP_PREFIX):
                remove_tree(inner.readlink())
    except StorageError:
        return False
    shutil.rmtree(folder, ignore_errors=True)
    return True


class Owner:
    """A process's private folder, beside those of others. The system frees its lock when the process dies."""

    def __init__(self, parent: Path, settings: Settings) -> None:
        self.id, self._parent, self._settings = new_id(), parent, settings
        self.folder = parent / self.id
        self._lock = _lock(self.folder)

    @property
    def has_claimed(self) -> bool:
        return self._lock.is_locked

    def claim(self) -> None:
        self._parent.mkdir(parents=True, exist_ok=True)
        with _lock(self._parent):
            if not self.has_claimed:
                self.folder.mkdir(exist_ok=True)
                self._lock.acquire()

    def release(self) -> None:
        self._lock.release()
        remove(self.folder, self._settings)

    def is_alive(self, other: str) -> bool:
        """Processes take turns to try a lock, or one would mistake another's try for the live owner."""
        if other == self.id or not (self._parent / other).is_dir():
            return other == self.id and self.has_claimed
        try:
            with _lock(self._parent), _lock(self._parent / other).acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True
        except FileNotFoundError:
            return False

    def abandoned(self) -> list[Path]:
        """The folders of dead processes."""
        return [self._parent / id for id in ids_in(self._parent) if not self.is_alive(id)]


def _lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / "lock", thread_local=False)
