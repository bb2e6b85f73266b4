"""Reserves CPUs from Ray, for all the work of this process.

A placement group holds the CPUs, and only while work runs. Actors and tasks sit on its nodes without being in
it, so that actors can stay warm after it is gone without blocking other users of the cluster.
"""

import collections
import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pregel.cluster import startup
from pregel.cluster.gate import POLL_SECONDS, Gate, RayEnded
from pregel.cluster.placement import START_SECONDS, Demand, live_nodes
from pregel.errors import ClusterError
from pregel.process.listener import Listener

if TYPE_CHECKING:
    from pregel.settings import Settings

# Idle CPUs stay held this long, because Ray takes most of a second to reserve them again.
LINGER_SECONDS = 1.0
GROUP_SECONDS = 2  # Ray gets this long to place a group on CPUs that others seem to hold.
FREE_GROUP_SECONDS = 20  # This is for free CPUs, which a busy head node may still be slow to grant.

Cpus = dict[str, int]  # by node


@dataclass(eq=False)
class _Group:
    handle: Any
    cpus: Cpus
    asked: tuple[Demand, Cpus]  # the demand, and the cluster's CPUs when the group was placed
    users: int = 0


class Reservations:
    """Work that can get no CPUs of its own shares those that this process already holds.

    The job queue has decided that the work may run now, so it must not wait here for other jobs to end.
    """

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._groups: list[_Group] = []
        self._placing = threading.Lock()  # Groups are added and removed only under this lock.
        self._counting = threading.Lock()
        self._linger = threading.Timer(0, self._release_idle)

    @contextlib.contextmanager
    def holding(self, demand: Demand, settings: "Settings", listener: Listener) -> Iterator[Cpus]:
        while not self._placing.acquire(timeout=POLL_SECONDS):
            listener.check()
        try:
            groups = self._take(demand, settings, listener)
            self._count(groups, 1)
        finally:
            self._placing.release()
        try:
            yield demand.cpus(_sum(groups))
        finally:
            self._count(groups, -1)

    def close(self) -> None:
        self._linger.cancel()
        self._remove(self._groups)

    def _count(self, groups: list[_Group], change: int) -> None:
        with self._counting:
            for group in groups:
                group.users += change
            self._linger.cancel()
            self._linger = threading.Timer(LINGER_SECONDS, self._release_idle)
            self._linger.daemon = True
            self._linger.start()

    def _release_idle(self) -> None:
        with self._placing, contextlib.suppress(RayEnded):
            self._remove([group for group in self._groups if not group.users])

    def _take(self, demand: Demand, settings: "Settings", listener: Listener) -> list[_Group]:
        everything, busy = self._cluster(), [group for group in self._groups if group.users]
        idle = [group for group in self._groups if group not in busy]
        wants_more = settings.scale_seconds and sum(everything.values()) < sum(demand.bundles)
        for group in idle if everything else ():
            fits = group.cpus == demand.cpus(everything) and not wants_more
            if fits or group.asked == (demand, everything):
                return [group]
        self._remove_and_wait(idle)
        if wants_more and not busy:
            self._ask_for(demand.bundles, settings.scale_seconds, listener)
        began, first = time.monotonic(), not busy
        while True:
            everything, free = self._cluster(), self._free_cpus()
            for group in busy:  # A node may have died.
                group.cpus = {node: cpus for node, cpus in group.cpus.items() if node in everything}
            held = _sum(busy)
            # Ray's count of free CPUs lags, so the first try is for the whole cluster.
            spare = {node: min(free.get(node, 0), cpus - held[node]) for node, cpus in everything.items()}
            spare = {node: cpus for node, cpus in spare.items() if cpus > 0}
            patience = settings.placement_seconds - (time.monotonic() - began)
            if spare:
                cpus = demand.cpus(everything if first else spare)
                all_free = all(spare.get(node, 0) >= count for node, count in cpus.items())
                if handle := self._place(cpus, FREE_GROUP_SECONDS if all_free else GROUP_SECONDS, listener):
                    self._groups.append(_Group(handle, cpus, (demand, everything)))
                    # A job's cores are fixed at its start, so it also shares those of other running jobs.
                    wanted = demand.cpus(held + collections.Counter(cpus))
                    return self._groups[-1:] + (busy if sum(wanted.values()) > sum(cpus.values()) else [])
                first = False
                if patience < -START_SECONDS:
                    raise ClusterError("Ray could not place the workers: stop other work on the cluster")
            elif held:
                return busy
            elif patience > 0:
                self._ask_for(demand.bundles, patience, listener, any_will_do=True)
            else:
                raise ClusterError(
                    f"Ray had no free CPU for {settings.placement_seconds:g} s: stop other work on the "
                    "cluster, add a node, or raise placement_seconds"
                )

    def _ask_for(
        self, bundles: list[int], seconds: float, listener: Listener, any_will_do: bool = False
    ) -> None:
        """Waits with a request that names no node. An autoscaler adds nodes only for one that is pending."""
        from ray.util.placement_group import placement_group

        listener.progress("waiting for CPUs on Ray", 0, 0, "")
        deadline = time.monotonic() + seconds
        with self._gate:
            request = placement_group([{"CPU": cpus} for cpus in bundles], "SPREAD")
        try:
            while not self._is_placed(request) and time.monotonic() < deadline:
                listener.check()
                if any_will_do and self._free_cpus():
                    break
        finally:
            self._release(request)
        time.sleep(3 * POLL_SECONDS)  # Ray's count of free CPUs takes this long to show them again.

    def _place(self, cpus: Cpus, seconds: float, listener: Listener) -> Any:
        """A placement group on exactly these nodes, or None."""
        from ray.util.placement_group import placement_group

        with self._gate:
            handle = placement_group(
                [{"CPU": count} for count in cpus.values()],
                bundle_label_selector=[{"ray.io/node-id": node} for node in cpus],
            )
        with contextlib.ExitStack() as undo:
            undo.callback(self._release, handle)
            for _ in range(round(seconds / POLL_SECONDS)):
                if self._is_placed(handle):
                    undo.pop_all()
                    return handle
                listener.check()
                if not cpus.keys() <= self._cluster().keys():
                    break
        return None

    def _is_placed(self, handle: Any) -> bool:
        with self._gate:
            return bool(handle.wait(POLL_SECONDS))

    def _release(self, handle: Any) -> None:
        from ray.util.placement_group import remove_placement_group

        with self._gate:
            remove_placement_group(handle)

    def _remove(self, groups: list[_Group]) -> None:
        self._groups = [group for group in self._groups if group not in groups]
        for group in groups:
            self._release(group.handle)

    def _remove_and_wait(self, groups: list[_Group]) -> None:
        """Asking for freed CPUs too early is slower than waiting: Ray backs off before it tries again."""
        self._remove(groups)
        deadline = time.monotonic() + 0.3
        while (
            groups and time.monotonic() < deadline and _sum(groups) - collections.Counter(self._free_cpus())
        ):
            time.sleep(0.01)

    def _cluster(self) -> Cpus:
        return {node.id: node.cpus for node in live_nodes(self._gate)}

    def _free_cpus(self) -> Cpus:
        with self._gate:
            free = startup.free_resources_by_node()
        return {node: int(has["CPU"]) for node, has in sorted(free.items()) if has.get("CPU", 0) >= 1}


def _sum(groups: list[_Group]) -> collections.Counter[str]:
    return sum((collections.Counter(group.cpus) for group in groups), collections.Counter[str]())
