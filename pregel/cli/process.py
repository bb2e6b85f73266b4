"""Shortens a command by changing its whole process, which a library must not do to its caller's."""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Iterator

from pregel.process import exiting


def collect_less_often() -> None:
    """Importing and compiling make a million objects that stay, and Python would search them all repeatedly.

    It would do so again while it exits, although the system is about to take the memory back.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


@contextlib.contextmanager
def leaving_workers_behind() -> Iterator[None]:
    """A stopped job's inline worker may still be compiling, and the exit would wait for its call to LLVM.

    The process then ends at once instead, after all the exit handlers that the command registers.
    """
    status = 1

    def end() -> None:
        if exiting.threads_remain():
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(OSError, ValueError, AttributeError):
                    stream.flush()
            os._exit(status)

    atexit.register(end)
    try:
        yield
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else int(bool(ending.code))
        raise


def keep_arrow_from_pandas() -> None:
    """Arrow imports pandas, if it is installed, only to ask whether the first value it converts is a Series.

    That takes longer than a small job, and no command has one. Arrow remembers a failed attempt, and tries
    again only when it is asked for a DataFrame. A user's program can still import pandas.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, refusal := _NoPandas())
    try:
        pa.array([0])
    finally:
        sys.meta_path.remove(refusal)


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)
