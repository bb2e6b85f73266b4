"""What a program makes of a message as it crosses an edge: `@on_edge`, `gather` and `scatter`."""

from collections.abc import Callable
from typing import Any

from pregel.compiler.memory import Struct
from pregel.engine.topology.edges import Cursor


class EdgeFunction(Struct):
    """It is called by whoever walks the edge: the sender in a push, and the receiver in a pull."""

    def __init__(self, cursor: Cursor, program: Any, function: Callable[[Any, Any, Any], Any]) -> None:
        """`function` takes the program, the message and the edge. It returns a message, or None."""
        super().__init__(4)
        self.cursor, self.program, self.function = cursor, program, function

    def apply(self, message: Any, side: int, position: int) -> Any:
        return self.function(self.program, message, self.cursor.edge(side, position))
