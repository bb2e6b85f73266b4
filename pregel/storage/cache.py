"""A node's copies of stored files, which all its processes share. The least recently used are evicted."""

import collections
import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

GRACE_SECONDS = 10  # A copy stays this long after its use, because whoever asked for it has yet to open it.
_ABANDONED_SECONDS = 3600
_EVICTIONS_PER_FILL = 16  # Eviction lists the folder, so it runs only after this part of `size` is added.

_added: collections.Counter["Cache"] = collections.Counter()  # bytes since this process last evicted


class Cache(NamedTuple):
    """Each copy has a folder, whose time says when it was last used. The file's own time must not change."""

    folder: Path | None  # By default, each node has it in the cache folder of its own user.
    size: int

    def root(self) -> Path:
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "pregel"
        (root := (self.folder or usual) / "stored-copies").mkdir(parents=True, exist_ok=True)
        return root

    def find(self, key: str) -> Path | None:
        file = self.root() / key / "copy"
        with contextlib.suppress(FileNotFoundError):
            os.utime(file.parent)
        return file if file.exists() else None

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A path for a new file, which is deleted afterwards unless `keep` has taken it."""
        file = self.root() / f"{secrets.token_hex(8)}.draft"
        try:
            yield file
        finally:
            file.unlink(missing_ok=True)

    def keep(self, draft: Path, key: str) -> Path:
        is_first, size = self not in _added, draft.stat().st_size
        _added[self] += size
        if is_first or _added[self] > self.size // _EVICTIONS_PER_FILL:
            _added[self] = 0
            self._evict(self.size - size)
        (folder := self.root() / key).mkdir(exist_ok=True)
        return draft.replace(folder / "copy")

    def _evict(self, budget: int) -> None:
        copies = []
        for entry in self.root().iterdir():
            with contextlib.suppress(FileNotFoundError):  # Another process may be evicting too.
                age = time.time() - entry.stat().st_mtime
                if entry.is_dir():
                    copies.append((age, sum(file.stat().st_size for file in entry.iterdir()), entry))
                elif age > _ABANDONED_SECONDS:
                    entry.unlink()
        for age, size, entry in sorted(copies):
            budget -= size
            if budget < 0 and age > GRACE_SECONDS:
                shutil.rmtree(entry, ignore_errors=True)
