"""The actors of one job, watched in case they die or freeze while the job waits for them."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pregel.cluster.actor_process import kill_if_frozen
from pregel.cluster.actors import Actor, Pending, wait_for_all
from pregel.cluster.failures import WorkerLost
from pregel.cluster.gate import POLL_SECONDS, RayEnded
from pregel.cluster.placement import on_node
from pregel.process.listener import Listener

T = TypeVar("T")
R = TypeVar("R")

SETTLE_SECONDS = 0.3  # A job that ends early waits this long for its actors, so that they can stay warm.


class Host(NamedTuple):
    """Where an actor runs."""

    pid: int
    node: str
    cpus: int  # the actor's part of its node's cores, and at least 1


class Lease(Generic[T]):
    """`hosts[i]` is the host of `actors[i]`. The actors of a node are adjacent."""

    def __init__(
        self,
        actors: list[Actor[T]],
        hosts: list[Host],
        free_memory: dict[str, int],
        frozen_seconds: float,
        end: Callable[[list[Pending[Any]]], None],
    ) -> None:
        self.actors, self.hosts = actors, hosts
        self.free_memory = free_memory  # in bytes, on each of the actors' nodes, when the lease began
        self._frozen_seconds = frozen_seconds
        self._end = end
        self._released = False

    def gather(self, pendings: Sequence[Pending[R]], listener: Listener) -> list[R]:
        """The barrier: returns the results of all the calls, in their order.

        It raises without waiting for the others if one call raises, if the listener does, or if any actor of
        the lease is dead or frozen, whether or not that actor was called.
        """
        # This holds each actor's latest ping, with the time when it was sent.
        pings: dict[int, tuple[Pending[None], float]] = {}
        while True:
            wait_for_all(pendings, POLL_SECONDS)
            results = [pending.result() for pending in pendings if pending.done()]
            if len(results) == len(pendings):
                return results
            listener.check()
            for index, actor in enumerate(self.actors):
                if index in pings:
                    ping, sent = pings[index]
                    if not ping.done():
                        if time.monotonic() - sent > self._frozen_seconds:
                            self._raise_if_frozen(index, listener)
                            pings[index] = ping, time.monotonic()
                        continue
                    ping.result()
                pings[index] = actor._send("ping"), time.monotonic()

    def release(self, reset: Callable[[T], object]) -> None:
        """Keeps the actors warm, after calling the method `reset` on each.

        An actor that is still in one of this process's calls is killed. Only the first release counts.
        """
        if self._released:
            return
        self._released = True
        resets: list[Pending[Any]] = []
        try:
            with contextlib.suppress(RayEnded):
                deadline = time.monotonic() + SETTLE_SECONDS
                for actor in self.actors:
                    calls = list(actor._unanswered)
                    if all(call.done(max(deadline - time.monotonic(), 0)) for call in calls):
                        resets.append(actor.call(reset))
                    else:
                        actor._kill()
        finally:
            self._end(resets)

    def _raise_if_frozen(self, index: int, listener: Listener) -> None:
        """An actor is frozen if it neither answers nor uses its CPU. A slow one does one or the other."""
        import ray

        actor, host = self.actors[index], self.hosts[index]
        with actor._gate:
            probe = ray.remote(kill_if_frozen).options(
                num_cpus=0, max_retries=0, scheduling_strategy=on_node(host.node)
            )
            verdict = probe.remote(host.pid)
        deadline = time.monotonic() + self._frozen_seconds + 10
        while time.monotonic() < deadline:
            try:
                with actor._gate:
                    if not ray.get(verdict, timeout=POLL_SECONDS):
                        return
                raise WorkerLost(f"{actor.name} was frozen: it neither answered nor used its CPU")
            except ray.exceptions.GetTimeoutError:
                listener.check()
            except ray.exceptions.RayError:
                break
        raise WorkerLost(f"{actor.name} was frozen, and its node does not answer either")
