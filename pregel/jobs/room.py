"""A full disk: how it is told, and a little room held back for the records.

Deleting a graph or a job begins with a write to the records, so without that room nothing could be deleted.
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


def hold_back(home: Path) -> None:
    with contextlib.suppress(OSError):
        if not (home / RESERVE).exists() and shutil.disk_usage(home).free > 2 * RESERVE_BYTES:
            (home / RESERVE).write_bytes(bytes(RESERVE_BYTES))


def give_up_if_full(home: Path) -> None:
    if is_full(home):
        with contextlib.suppress(OSError):
            (home / RESERVE).unlink()


def no_room(home: Path) -> str:
    return f"no space is left on the disk of {home}: free some, or delete old jobs and graphs, and try again"


@contextlib.contextmanager
def writing_to(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PregelError(
            no_room(home) if ran_out(home, error) else f"cannot write to {home}: {error.strerror or error}"
        ) from error


def ran_out(home: Path, error: BaseException) -> bool:
    """Whether a full disk is behind the error. Numpy reports a short write without the system's number."""
    cause = error if isinstance(error, OSError) else error.__cause__
    if not isinstance(cause, OSError):
        return False
    return cause.errno in (errno.ENOSPC, errno.EDQUOT) or (cause.errno is None and is_full(home))
