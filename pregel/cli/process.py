"""Shortens a command by changing its whole process, which a library must not do to its caller's."""

import atexit
import gc
import sys


def collect_less_often() -> None:
    """Importing and compiling make a million objects that stay, and Python would search them all repeatedly.

    It would do so again while it exits, although the system is about to take the memory back.
    """
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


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
