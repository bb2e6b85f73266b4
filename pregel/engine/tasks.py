"""The tasks that a superstep is made of, and the counter from which threads take a task's items.

Each task is a kernel, which is compiled when it is first needed. One that holds nothing of the user's code
is compiled once for all programs.
"""

from collections.abc import Callable

import numpy as np

from pregel.compiler.kernel import Kernel
from pregel.compiler.memory import CACHE_LINE_WORDS, Struct
from pregel.compiler.primitives import fetch_add
from pregel.errors import JobFailed

NO_LIMIT = 1 << 62

# These call the program's methods, and share one kernel.
COMPUTE, PRIORITIZE, INITIALIZE, GATHER, OUTPUT, CHECK = range(6)

# These move messages.
DELIVER, STAGE, PUSH, COPY, PULL, SWEEP = range(6, 12)

# These do the bookkeeping. `FLAG` stands for two tasks, and a side's number is added to it.
LIST_FRONTIER, LIST_CHANGED, LIST_STAGED, QUEUE, TAKE_BUCKET, PUBLISH = range(12, 18)
FOLD, ADD_UP, ADD_TOTALS, FLAG = range(18, 22)
TASKS = FLAG + 2


def require_compiled(kernel: Kernel) -> Callable[[int], None]:
    """The machine code of a kernel that has no fallback to Python."""
    if kernel.run is None:
        raise JobFailed(
            f"a part of the engine did not compile, which is a fault of pregel's: {kernel.fallback_reason}"
        )
    return kernel.run


class Tasks(Struct):
    """The task that a worker's threads are running. Its items, such as chunks, are numbered."""

    def __init__(self) -> None:
        super().__init__(8)
        self.task, self.end = COMPUTE, 0
        self.counter = np.zeros(2 * CACHE_LINE_WORDS, np.int64)[CACHE_LINE_WORDS:]
        self.outbox_limit = NO_LIMIT  # A thread computes no more chunks once it holds this many messages.

    def begin(self, task: int, first: int, end: int) -> None:
        self.task, self.counter[0], self.end = task, first, end

    def take(self) -> int:
        """The next item. None is left if that is `end` or more."""
        return fetch_add(self.counter, 0, 1)

    def reached(self) -> int:
        """The first item that no thread has taken."""
        taken: int = self.counter[0]
        return taken if taken < self.end else self.end
