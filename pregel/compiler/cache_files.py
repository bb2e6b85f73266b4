"""The compile cache on disk: one file for each key. A failed read or write is only a cache miss."""

import contextlib
import hashlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

MAX_BYTES = 64 << 20
LOCK_SECONDS = 30

_SUFFIX = ".kernel"
_PACKAGE = Path(__file__).parents[1]


def folders() -> list[Path]:
    """All these are read, since an image may hold a read-only one. The first writable is written."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "pregel")]
    found = [_PACKAGE / "__pycache__" / "kernels"]
    with contextlib.suppress(RuntimeError):  # The user may have no home.
        found.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pregel", "kernels"))
    return found


def read(key: str) -> bytes | None:
    """What was written under this key, or None if it is missing or damaged."""
    for folder in folders():
        file = folder / f"{key}{_SUFFIX}"
        with contextlib.suppress(OSError):
            stored = file.read_bytes()
            checksum, content = stored[:32], stored[32:]
            if checksum == _checksum(key, content):
                with contextlib.suppress(OSError):
                    os.utime(file)  # The files that were used last are evicted last.
                return content
    return None


def write(key: str, content: bytes) -> None:
    """Readers see the whole file or none. It is not synced: the checksum exposes what a crash leaves."""
    for folder in folders():
        draft = folder / f"{key}{_SUFFIX}.{secrets.token_hex(8)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_checksum(key, content) + content)
            draft.replace(folder / f"{key}{_SUFFIX}")
        except OSError:
            _remove(draft)
        else:
            _evict(folder)
            return


@contextlib.contextmanager
def compiling(key: str) -> Iterator[None]:
    """Lets one process compile while the others wait for its file.

    The lock only saves work, so if it is unavailable or its holder hangs, the caller compiles without it.
    """
    import filelock

    with contextlib.ExitStack() as held:
        for folder in folders():
            file = folder / f"{key}{_SUFFIX}.lock"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                if not os.access(folder, os.W_OK):
                    continue
                held.enter_context(filelock.FileLock(file, timeout=LOCK_SECONDS))
                held.callback(_remove, file)
            except filelock.Timeout:
                pass
            except (OSError, NotImplementedError):  # Some file systems have no locks.
                continue
            break
        yield


def _evict(folder: Path) -> None:
    """Keeps the newest files that fit in `MAX_BYTES`. Files left by killed processes age out too."""
    files = []
    for file in folder.glob(f"*{_SUFFIX}*"):
        with contextlib.suppress(OSError):  # Another process may be evicting too.
            status = file.stat()
            files.append((status.st_mtime_ns, status.st_size, file))
    total = 0
    for _, size, file in sorted(files, reverse=True):
        total += size
        if total > MAX_BYTES:
            _remove(file)


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
