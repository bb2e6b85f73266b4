"""`Scratch`: one thread's working array."""

from typing import Any

import numpy as np

from pregel.compiler.arrays import writable_items_of
from pregel.compiler.memory import Struct
from pregel.program import Scratch


class ThreadScratch(Struct):
    def __init__(self, declared: Scratch[Any], vertices: int) -> None:
        super().__init__(4)
        cells = np.zeros(vertices, declared.layout.format)
        if declared.fill:  # The system gives memory to zeros only once they are used.
            cells.fill(declared.fill)
        self._cells, self._size = cells, vertices

    def array(self) -> Any:
        return writable_items_of(self._cells, 0, self._size)
