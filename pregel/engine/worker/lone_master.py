"""Runs the master on a job's only worker, so that supersteps never cross Ray.

A checkpoint falls in the middle of an algorithm's `run`, and the coordinator writes it. So the master has a
thread of its own, which waits while that is done.
"""

import queue
import threading
from collections.abc import Callable

from pregel.engine.protocol import Pause
from pregel.process.listener import Stopped


class LoneMaster:
    def __init__(self, run: Callable[[Callable[[Pause], None]], Pause]) -> None:
        """`run` takes the function that has a checkpoint written, and returns when the job is over."""
        self._outcomes: queue.SimpleQueue[Pause | BaseException] = queue.SimpleQueue()
        self._may_resume: queue.SimpleQueue[bool] = queue.SimpleQueue()
        threading.Thread(target=self._serve, args=[run], name="pregel-worker", daemon=True).start()

    def resume(self) -> Pause:
        """Returns when a checkpoint is due or the job is over."""
        self._may_resume.put(True)
        if isinstance(outcome := self._outcomes.get(), BaseException):
            raise outcome
        return outcome

    def end(self) -> None:
        self._may_resume.put(False)

    def _serve(self, run: Callable[[Callable[[Pause], None]], Pause]) -> None:
        try:
            self._wait()
            self._outcomes.put(run(self._checkpoint))
        except Stopped:
            pass
        except BaseException as error:
            self._outcomes.put(error)

    def _checkpoint(self, pause: Pause) -> None:
        self._outcomes.put(pause)
        self._wait()

    def _wait(self) -> None:
        if not self._may_resume.get():
            raise Stopped
