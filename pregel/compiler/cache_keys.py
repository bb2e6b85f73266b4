"""The keys of the compile cache. A key covers what a kernel is made from, and nothing else of pregel.

A kernel is made from three things:

- Its own code: the functions, classes and constants that it can reach. These are read from the live objects,
  as numba reads them, so it does not matter which module defines them. Comments and lines do not count.
- The folders `compiler` and `program`, which hold every overload and typing rule. These are read as files.
- The versions of Python, numba and numpy, numba's settings, and the processor.
"""

import contextlib
import enum
import functools
import hashlib
import sys
import types
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from pregel.compiler.memory import compiled_members
from pregel.compiler.numba_internals import cpu_target
from pregel.process import user_code
from pregel.program.fingerprint import Walk, names_used

_SETTINGS = ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "OPT", "SLP_VECTORIZE", "USING_SVML")

_digests: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()


def key_of(*facts: object) -> str:
    """A digest of the facts, as they print, together with the compiler's source and the tools' versions."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    settings = [getattr(numba.config, name) for name in _SETTINGS]
    described = ascii((facts, _COMPILER_SOURCE, versions, _processor(), settings))
    return hashlib.sha256(described.encode()).hexdigest()[:32]


@functools.cache
def _processor() -> object:
    return cpu_target.target_context.codegen().magic_tuple()


def code_digest(root: Any) -> str:
    """A digest of a function or a class, and of every function, class and constant that it can reach."""
    if root not in _digests:
        _digests[root] = _KernelWalk(root).digest_of(root)
    return _digests[root]


class _KernelWalk(Walk):
    """A walk over the engine's code, which leaves out what cannot be compiled into a kernel."""

    def __init__(self, root: Any) -> None:
        super().__init__(for_compiler=True)
        self._root = root

    def tokens(self, thing: Any, names: list[str]) -> Iterator[str | bytes]:
        if type(thing) in (types.CodeType, str, int):  # These are most of a walk, so each takes one token.
            yield ascii(_printable(thing))
            return
        if isinstance(thing, type | types.FunctionType):
            # The engine's code is compiled by other rules than a user's, whose module may have any name.
            module = str(thing.__module__)
            is_named = isinstance(thing, type) or module.startswith("pregel.") or _is_library(module)
            yield f"{module if is_named else ''}.{thing.__qualname__}"
        if not self._is_opaque(thing):
            yield from super().tokens(thing, names)

    def _is_opaque(self, thing: Any) -> bool:
        """Whether the name alone is enough. Every key covers the compiler's files and the tools' versions."""
        if isinstance(thing, types.FunctionType):
            is_compilers = str(thing.__module__).startswith("pregel.compiler.") and not thing.__closure__
            return is_compilers or _is_library(thing.__module__)
        # Compiled code can do nothing with a class but raise it, unless it is a named tuple or an enum.
        return (
            isinstance(thing, type) and thing is not self._root and not issubclass(thing, tuple | enum.Enum)
        )

    def _globals(self, function: Any) -> dict[str, Any]:
        """Takes in a global that only shares an attribute's name, since disassembling would be slow."""
        namespace = function.__globals__
        return {name: namespace[name] for name in names_used(function.__code__) if name in namespace}

    def _members(self, cls: type) -> dict[str, Any]:
        return compiled_members(cls)


def _printable(constant: Any) -> object:
    """A constant or a code object, without its lines, in a form that prints alike in every process."""
    if isinstance(constant, types.CodeType):
        names = constant.co_names, constant.co_varnames, constant.co_argcount
        return constant.co_code, constant.co_exceptiontable, names, list(map(_printable, constant.co_consts))
    return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant


def _is_library(module: str | None) -> bool:
    top = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return top != "pregel" and file.startswith(user_code.LIBRARIES)


def _source_digest(*folders: str) -> str:
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for file in sorted(file for folder in folders for file in (package / folder).rglob("*.py")):
        with contextlib.suppress(OSError):  # An editor's lock file may be a link to nowhere.
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()


# This is read at import, so that a process which outlives an upgrade cannot store old code under a new key.
_COMPILER_SOURCE = _source_digest("compiler", "program")
