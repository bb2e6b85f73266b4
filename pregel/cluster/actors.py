"""Typed calls to an object in another process."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from pregel.cluster import output
from pregel.cluster.failures import Raised, WorkerLost, explain
from pregel.cluster.gate import POLL_SECONDS, Gate

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")


class Actor(Generic[T]):
    """An object of the class `T` in its own process, for the length of one lease.

    It can be pickled and sent to another actor, which can then call it too. Up to `CONCURRENT_CALLS` calls
    run at once, on threads, so a call that must follow another has to wait for that one's result.
    """

    def __init__(self, handle: Any, node: str, lease: int, gate: Gate, leased_here: bool = True) -> None:
        self.node = node
        self.name = "a worker"
        self.error_log: Path | None = None
        self._handle, self._lease, self._gate = handle, lease, gate
        self._leased_here = leased_here  # Only the lease's holder shows output and tracks calls.
        self._unanswered: set[Pending[Any]] = set()
        self._output: Any = None  # the unanswered request for printed text, if any
        self._showing = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        identity = {"name": self.name, "error_log": self.error_log}
        return Actor, (self._handle, self.node, self._lease, self._gate, False), identity

    def call(
        self, method: Callable[Concatenate[T, P], R], /, *arguments: P.args, **keywords: P.kwargs
    ) -> "Pending[R]":
        """Starts a method, given unbound: `actor.call(Worker.superstep, 3)`.

        Large arrays travel through the object store, and arrive read-only.
        """
        return self._send("call", self._lease, method.__name__, keywords, *arguments)

    def _send(self, method: str, *arguments: Any) -> "Pending[Any]":
        """Starts a method of the `ActorProcess`."""
        from ray.exceptions import RayError

        try:
            with self._gate:
                pending: Pending[Any] = Pending(self, getattr(self._handle, method).remote(*arguments))
        except RayError as error:  # The object store could not take the arguments.
            raise WorkerLost(explain(error, self.name)) from None
        if self._leased_here:
            self._unanswered.add(pending)
        return pending

    def _show_output(self) -> None:
        import ray

        with self._showing:
            # A request that timed out earlier holds older text, so it is followed by a new one.
            for _ in range(2 if self._output else 1):
                try:
                    with self._gate:
                        self._output = self._output or self._handle.take_output.remote()
                        printed = ray.get(self._output, timeout=20 * POLL_SECONDS)
                except ray.exceptions.RayError:
                    return
                self._output = None
                output.replay(printed)

    def _kill(self) -> None:
        import ray

        with self._gate:
            ray.kill(self._handle)


class Pending(Generic[R]):
    """A call that has been started."""

    def __init__(self, actor: Actor[Any], reference: Any) -> None:
        self._actor, self._reference = actor, reference
        self._answered = False
        self._value: object = None

    def done(self, timeout: float = 0.0) -> bool:
        """Whether `result` would return or raise at once. Waits up to `timeout` seconds for that."""
        import ray

        while not self._answered:
            try:
                with self._actor._gate:
                    answer = ray.get(self._reference, timeout=min(timeout, POLL_SECONDS))
            except ray.exceptions.GetTimeoutError:
                timeout -= POLL_SECONDS
                if timeout <= 0:
                    return False
            except ray.exceptions.RayError as error:
                cause = explain(error, self._actor.name, self._actor.error_log)
                self._accept(Raised(WorkerLost(cause)), printed=False)
            else:
                self._accept(*answer)
        return True

    def result(self) -> R:
        """Waits for the method's value. Raises what the method raised, or `WorkerLost`."""
        self.done(float("inf"))
        if isinstance(self._value, Raised):
            raise self._value.error
        return cast("R", self._value)

    def _accept(self, value: object, printed: bool) -> None:
        self._value, self._answered = value, True
        self._actor._unanswered.discard(self)
        if printed and self._actor._leased_here:
            self._actor._show_output()


def wait_for_all(pendings: Sequence[Pending[Any]], timeout: float) -> None:
    """Waits until all the calls are done, or one has lost its actor, or the time is up."""
    import ray

    if waiting := [pending for pending in pendings if not pending._answered]:
        with contextlib.suppress(ray.exceptions.RayError):  # The caller learns from `done` which call it was.
            with waiting[0]._actor._gate:
                answers = ray.get([pending._reference for pending in waiting], timeout=timeout)
            for pending, answer in zip(waiting, answers, strict=True):
                pending._accept(*answer)
