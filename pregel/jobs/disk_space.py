"""Recognises a full disk, and keeps a small file in reserve that is deleted to make space for the records.

Deleting a graph or a job begins with a write to the records, which a full disk would refuse.
"""

import contextlib
import errno
import shutil
from collections.abc import Iterator
from pathlib import Path

from pregel.errors import PregelError

RESERVE = "pregel.reserve"
RESERVE_BYTES = 256 << 10


def is_full(home: Path) -> bool:
    try:
        return shutil.disk_usage(home).free < RESERVE_BYTES // 2
    except OSError:
        return False


def keep_reserve(home: Path) -> None:
    with contextlib.suppress(OSError):
        if not (home / RESERVE).exists() and shutil.disk_usage(home).free > 2 * RESERVE_BYTES:
            (home / RESERVE).write_bytes(bytes(RESERVE_BYTES))


def free_reserve_if_full(home: Path) -> None:
    if is_full(home):
        with contextlib.suppress(OSError):
            (home / RESERVE).unlink()


def full_message(home: Path) -> str:
    return f"no space is left on the disk of {home}: free some, or delete old jobs and graphs, and try again"


@contextlib.contextmanager
def writing_to(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PregelError(
            full_message(home)
            if caused(home, error)
            else f"cannot write to {home}: {error.strerror or error}"
        ) from error


def caused(home: Path, error: BaseException) -> bool:
    """Whether a full disk is behind the error. Numpy reports a short write without the system's number."""
    cause = error if isinstance(error, OSError) else error.__cause__
    if not isinstance(cause, OSError):
        return False
    return cause.errno in (errno.ENOSPC, errno.EDQUOT) or (cause.errno is None and is_full(home))
