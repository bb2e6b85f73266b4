"""The program's functions on messages: the edge function and the combiner."""

from collections.abc import Callable
from typing import Any

from pregel.compiler.memory import Struct
from pregel.engine.topology.edges import Cursor
from pregel.program.combiners import Combiner
from pregel.program.values import Layout


class EdgeFunction(Struct):
    """`@on_edge`, `gather` or `scatter`. The sender calls it in a push, and the receiver in a pull."""

    def __init__(self, cursor: Cursor, program: Any, function: Callable[[Any, Any, Any], Any]) -> None:
        """`function` takes the program, the message and the edge. It returns a message, or None."""
        super().__init__(4)
        self.cursor, self.program, self.function = cursor, program, function

    def apply(self, message: Any, side: int, position: int) -> Any:
        return self.function(self.program, message, self.cursor.edge(side, position))


_ON_NUMBERS: dict[Combiner, Callable[[Any, Any, Any], Any]] = {
    "add": lambda _, a, b: a + b,
    "min": lambda _, a, b: min(a, b),
    "max": lambda _, a, b: max(a, b),
    "first": lambda _, a, b: a,
}


class CombineFunction(Struct):
    """A built-in combiner, such as `min`, needs no program, so all programs share its kernels."""

    is_pure: bool  # whether it cannot fail, and so may be applied to an empty mailbox's cell
    builtin: Combiner | None

    def __init__(self, builtin: Combiner | None, layout: Layout, program: Callable[[], Any]) -> None:
        super().__init__(4)
        vars(self).update(builtin=builtin)
        self._constants(is_pure=builtin is not None and not (layout.fields or layout.arrays))
        if builtin is not None and (self.is_pure or builtin == "first"):
            self.program, self.function = 0, _ON_NUMBERS[builtin]
        else:
            self.program, self.function = program(), _programs_own

    def apply(self, a: Any, b: Any) -> Any:
        return self.function(self.program, a, b)


def _programs_own(program: Any, a: Any, b: Any) -> Any:
    return program.combine(a, b)
