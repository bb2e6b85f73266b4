"""The error that a check in compiled code raises, and how it finds its line."""

import zlib
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple


class CodeSite(NamedTuple):
    """A place in a function. It holds no line, because cached machine code outlives edits that move lines."""

    function: int  # a checksum of its name and bytecode
    offset: int  # in its bytecode

    @classmethod
    def of(cls, code: CodeType, line: int) -> "CodeSite":
        return cls(_checksum(code), next((start for start, _, at in _spans(code) if at == line), 0))


class CheckFailed(ArithmeticError):
    """Compiled code met a value for which it cannot give Python's result.

    Its arguments are the cause and the two fields of a `CodeSite`.
    """

    def located(self, functions: Iterable[CodeType]) -> ArithmeticError:
        """The error as a user should read it, given the program's functions as they now stand."""
        cause, function, offset = self.args
        for code in functions:
            if _checksum(code) == function:
                line = next(at for _, end, at in _spans(code) if offset < end) or code.co_firstlineno
                return ArithmeticError(f"{cause} ({code.co_filename}, line {line})")
        return ArithmeticError(cause)


def _checksum(code: CodeType) -> int:
    return zlib.crc32(code.co_qualname.encode() + code.co_code)


def _spans(code: CodeType) -> Iterator[tuple[int, int, int | None]]:
    """The start, end and line of each run of bytecode. Those of comprehensions and lambdas come after."""
    yield from code.co_lines()
    base = len(code.co_code)
    for const in code.co_consts:
        if isinstance(const, CodeType):
            end = 0
            for start, end, line in _spans(const):
                yield base + start, base + end, line
            base += end
