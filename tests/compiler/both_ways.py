"""Runs snippets of Python compiled and as they stand. Many share one compilation."""

import contextlib
import hashlib
import io
import linecache
import math
import textwrap
from typing import NamedTuple

import numpy as np

from pregel.compiler.checks import CheckFailed
from pregel.compiler.kernel import Compiler, located
from pregel.compiler.memory import OptionalField, Struct
from pregel.program.sources import remember_source

FILE = "<snippets>"  # As in a notebook, the source is in `linecache` alone.


class Pair(NamedTuple):
    weight: float
    count: int = 7


class Inputs(Struct):
    def __init__(self, choose):
        super().__init__()
        self.choose, self.snippet = choose, 0
        self.set(0, 0, 0.0, 0.0, False, None)

    def set(self, a, b, x, y, p, n):
        self.a, self.b, self.x, self.y, self.p, self.n = a, b, x, y, p, OptionalField(n or 0, n is not None)


def _run(inputs):
    inputs.choose(inputs.snippet, inputs.a, inputs.b, inputs.x, inputs.y, inputs.p, inputs.n)


class Snippets:
    """A snippet is lines that end in an expression, whose value is printed.

    They read the ints `a` and `b`, the floats `x` and `y`, the bool `p`, and `n`, which is an int or None.
    """

    def __init__(self, snippets, prelude="", has_source=True):
        source = textwrap.dedent(prelude) + "\ndef choose(snippet, a, b, x, y, p, n):\n"
        for number, snippet in enumerate(snippets):
            *statements, result = snippet.splitlines()
            body = "\n".join([*statements, f"return print({result})"])
            source += f"    if snippet == {number}:\n{textwrap.indent(body, ' ' * 8)}\n"
        self.lines = source.splitlines()
        linecache.cache[FILE] = 0, None, source.splitlines(keepends=True) * has_source, FILE
        self.names = {"__name__": "__main__", "math": math, "np": np, "Pair": Pair}
        exec(compile(source, FILE, "exec"), self.names)
        if has_source:
            remember_source(self.names["choose"].__code__, source[source.index("def choose") :])
        self.inputs = Inputs(self.names["choose"])
        revision = hashlib.sha256(source.encode()).hexdigest()
        kernel = Compiler(f"{revision}{has_source}", 0).kernel(_run, self.inputs)
        self._run, self.fallback_reason = kernel.run, kernel.fallback_reason

    @property
    def kernel(self):
        return self._run and self._run_naming_lines

    def _run_naming_lines(self, address):
        try:
            self._run(address)
        except CheckFailed as failure:
            raise located(failure, _run, self.inputs) from None

    def compiled(self, number, *inputs):
        self.inputs.snippet = number
        self.inputs.set(*inputs)
        return _outcome(self.kernel, self.inputs.__address__)

    def python(self, number, *inputs):
        return _outcome(self.names["choose"], number, *inputs)


def _outcome(function, *arguments):
    """What it printed, or what it raised."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            function(*arguments)
        except Exception as error:
            return error
    return printed.getvalue().removesuffix("\n")
