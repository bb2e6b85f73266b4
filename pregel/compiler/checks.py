"""The error that a check in compiled code raises, and how it finds its line."""

import zlib
from collections.abc import Iterable
from types import CodeType
from typing import NamedTuple


class Site(NamedTuple):
    """A place in a function. It holds no line, because cached machine code outlives edits that move lines."""

    function: int  # a checksum of its name and bytecode
    instruction: int

    @classmethod
    def of(cls, code: CodeType, line: int) -> "Site":
        lines = _lines(code)
        return cls(_checksum(code), lines.index(line) if line in lines else 0)


class CheckFailed(ArithmeticError):
    """Compiled code met a value for which it has no result, or none that is Python's.

    It is raised with the cause and the two numbers of a `Site`.
    """

    def located(self, functions: Iterable[CodeType]) -> ArithmeticError:
        """The error as a user should read it, given the program's functions as they now stand."""
        cause, function, instruction = self.args
        for code in functions:
            if _checksum(code) == function:
                return ArithmeticError(f"{cause} ({code.co_filename}, line {_lines(code)[instruction]})")
        return ArithmeticError(cause)


def _checksum(code: CodeType) -> int:
    return zlib.crc32(code.co_qualname.encode() + code.co_code)


def _lines(code: CodeType) -> list[int]:
    """The line of each instruction, followed by those of the comprehensions and lambdas."""
    inner = [line for const in code.co_consts if isinstance(const, CodeType) for line in _lines(const)]
    return [line or code.co_firstlineno for line, *_ in code.co_positions()] + inner
