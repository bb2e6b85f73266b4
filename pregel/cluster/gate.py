"""Keeps our threads from calling a Ray that has been shut down.

Ray answers such a call by starting itself again with its default settings, and a call through an actor's
handle from an earlier Ray ends the interpreter. So every call is made inside `with gate:`, and a shutdown
closes the gate first.
"""

import threading

from pregel.errors import ClusterError

POLL_SECONDS = 0.1
"""The longest that one call to Ray waits. Cancellation and shutdown are noticed between calls."""


class RayEnded(ClusterError):
    """The Ray that a job was using has been shut down."""

    def __init__(self, message: str = "Ray was shut down while the job was using it") -> None:
        super().__init__(message)


class Gate:
    """Any number of threads may be inside at once. Entering a closed gate raises `RayEnded`."""

    def __init__(self) -> None:
        self.closed = False
        self._inside = 0
        self._changed = threading.Condition()

    def __enter__(self) -> None:
        with self._changed:
            if self.closed:
                raise RayEnded
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._inside -= 1
            self._changed.notify_all()

    def __reduce__(self) -> tuple[type["Gate"], tuple[()]]:
        """A copy in a worker is always open, since a worker never outlives its Ray."""
        return Gate, ()

    def close(self) -> None:
        """Waits for the threads that are inside, unless a dead cluster has left them stuck there."""
        with self._changed:
            self.closed = True
            self._changed.wait_for(lambda: not self._inside, timeout=5)
