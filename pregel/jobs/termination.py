"""Holds SIGTERM back while a job runs on the main thread, so that the job can write a checkpoint first.

Python runs a signal's handler on that thread. One that exits would do so from the middle of a vertex, where
it cannot be told from a program's own call of `sys.exit`.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator

from pregel.jobs.attempt import Attempt


class _Overdue(BaseException):
    """Ends a job that has not reached a barrier in time, past any `except Exception` in its program."""


@contextlib.contextmanager
def suspending_on_sigterm(attempt: Attempt, seconds: float) -> Iterator[None]:
    """The process's own handler gets the signal once the job has stopped, which is within `seconds`."""
    handler = signal.getsignal(signal.SIGTERM)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    deadline = threading.Timer(seconds, signal.pthread_kill, [threading.get_ident(), signal.SIGTERM])
    has_come = False

    def suspend(*_: object) -> None:
        nonlocal has_come
        if has_come:
            raise _Overdue
        has_come = attempt.suspending = True
        deadline.start()

    signal.signal(signal.SIGTERM, suspend)
    try:
        with contextlib.suppress(_Overdue):
            yield
    finally:
        deadline.cancel()
        signal.signal(signal.SIGTERM, handler)
        if has_come:
            signal.raise_signal(signal.SIGTERM)
