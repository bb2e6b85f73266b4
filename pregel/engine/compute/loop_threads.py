"""A lone worker's threads inside the compiled loop. One leads, and the others join its longer tasks."""

from collections.abc import Callable

import numpy as np

from pregel.compiler.memory import CACHE_LINE_WORDS, Callback, Struct
from pregel.compiler.primitives import call_kernel, fetch_add, nanoseconds, sleep
from pregel.engine.tasks import TASKS, Tasks

OPEN = 1 << 32  # This is added to `joined`, the count of followers in a task, while more may join.
JOIN_NANOSECONDS = 5_000  # A task that ends sooner would only be slowed by a second thread.
SPIN_NANOSECONDS = 100_000  # A thread that has waited for this long begins to sleep.
SLEEP_MICROSECONDS = 100


class LoopAborted(Exception):
    """The leader has stopped because of another thread's error, or because a kernel could not be made."""


class LoopThreads(Struct):
    """The leader waits only for threads that have joined, so one that the system has paused delays nobody."""

    def __init__(self, tasks: Tasks, size: int, parallel_work: int, load: Callable[[], None]) -> None:
        """`load` fills in `kernels` and `structs` for the current task."""
        super().__init__(16)
        self.tasks, self.size, self.parallel_work, self.load = tasks, size, parallel_work, Callback(load)
        self.kernels = np.zeros(TASKS, np.int64)  # by task
        self.structs = np.zeros(TASKS * size, np.int64)  # by task and thread: the address of its argument
        self.joined, self.opened, self.stopped = np.zeros((4, CACHE_LINE_WORDS), np.int64)[1:]
        self.is_small = 0  # whether the open task has little work, as far as that can be known

    def threads_for(self, work: int) -> int:
        """How many threads are worth using for this many messages."""
        return self.size if work >= self.parallel_work else 1

    def run(self, task: int, first: int, end: int, work: int) -> None:
        """Returns when the task's items are done. One with little `work` is joined only if it lasts long."""
        self.tasks.begin(task, first, end)
        if self.kernels[task] == 0:
            self.load()
            if self.kernels[task] == 0:
                raise LoopAborted
        is_shared = end - first > 1 and self.size > 1
        if is_shared:
            self.is_small = work < self.parallel_work
            fetch_add(self.joined, 0, OPEN)
            fetch_add(self.opened, 0, 1)
        call_kernel(self.kernels[task], self.structs[task * self.size])
        if is_shared and fetch_add(self.joined, 0, -OPEN) > OPEN:
            since = nanoseconds()
            while fetch_add(self.joined, 0, 0):
                if fetch_add(self.stopped, 0, 0):
                    raise LoopAborted
                _wait(since)


class Follower(Struct):
    def __init__(self, threads: LoopThreads, number: int) -> None:
        super().__init__(2)
        self.threads, self.number = threads, number

    def run(self) -> None:
        """Joins each task that is still running `JOIN_NANOSECONDS` after this thread noticed it.

        It sleeps through small tasks, whose vertices would spend longer on the way between two cores' caches
        than they take to compute.
        """
        threads, seen, joined, since = self.threads, 0, 0, nanoseconds()
        while not fetch_add(threads.stopped, 0, 0):
            opened = fetch_add(threads.opened, 0, 0)
            if opened == seen and opened != joined:
                joined = opened
                if fetch_add(threads.joined, 0, 1) >= OPEN:
                    task = threads.tasks.task
                    call_kernel(threads.kernels[task], threads.structs[task * threads.size + self.number])
                    since = nanoseconds()
                fetch_add(threads.joined, 0, -1)
            elif opened == seen:
                _wait(since)
            else:
                if opened - seen > 1:  # Tasks are coming and going faster than it could join them.
                    _wait(since)
                seen, began = fetch_add(threads.opened, 0, 0), nanoseconds()
                if threads.is_small:
                    sleep(SLEEP_MICROSECONDS)
                while nanoseconds() - began < JOIN_NANOSECONDS:
                    pass


def _wait(since: int) -> None:
    if nanoseconds() - since > SPIN_NANOSECONDS:
        sleep(SLEEP_MICROSECONDS)
