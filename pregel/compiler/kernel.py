"""Compiles a function of one struct, once for each revision of the code, and keeps it on disk."""

import contextlib
import functools
import hashlib
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from pregel.compiler.fallback import fallback_reason
from pregel.compiler.memory import Struct
from pregel.compiler.translation import Translation

_PACKAGE = Path(__file__).parents[1]
_OURS = tuple(_PACKAGE / name for name in ("compiler", "engine", "program"))


class Kernel(NamedTuple):
    run: Callable[[int], None] | None  # takes the struct's address
    fallback_reason: str | None = None  # why there is no `run`


_kernels: dict[str | tuple[str, int], Kernel] = {}


def compile_kernel(function: Callable[[Any], None], example: Struct, revision: str, edition: int) -> Kernel:
    """`revision` changes with any code or constant of the user's; `edition` also when a line moves."""
    if revision not in _kernels and (revision, edition) not in _kernels:
        translation = Translation(hashlib.sha256(_own_source() + revision.encode()).hexdigest()[:24])
        try:
            _kernels[revision] = Kernel(_compile(translation, function, example))
        except Exception as error:  # numba has no one class for what it cannot compile
            _kernels[revision, edition] = Kernel(None, fallback_reason(error, translation))
    return _kernels.get(revision) or _kernels[revision, edition]


def _compile(translation: Translation, function: Any, example: Struct) -> Any:
    struct = translation.type_of(example)
    dispatcher = translation.function(function, nogil=True, cache=True)
    folder = Path(dispatcher.stats.cache_path)
    # One process compiles while the others wait for its files, and none reads them half written.
    with filelock.FileLock(folder / f"{translation.salt}.lock"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with contextlib.suppress(OSError):  # a full disk costs the cache, not the job
            dispatcher.compile((struct,))
    return dispatcher.get_overload((struct,))


@functools.cache
def _own_source() -> bytes:
    return b"".join(file.read_bytes() for folder in _OURS for file in sorted(folder.rglob("*.py")))
