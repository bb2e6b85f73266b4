"""The text of users' functions, which travels with a program so that the compiler can read it anywhere."""

import inspect
import linecache
import tokenize
import weakref
from types import CodeType

# The keys are ids, because equal code objects may have different lifetimes.
_received: dict[int, str] = {}


def source_of(code: CodeType) -> str | None:
    """The lines that define a function. Its file may have been edited since, so a reader must check them."""
    if id(code) in _received:
        return _received[id(code)]
    if not code.co_name.isidentifier():
        return None
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    try:
        return "".join(inspect.getblock(lines)) or None
    except (tokenize.TokenError, SyntaxError):
        return None


def remember_source(code: CodeType, source: str) -> None:
    """Keeps the text that came with an unpickled function, for as long as its code lives."""
    _received[id(code)] = source
    weakref.finalize(code, _received.pop, id(code), None)
