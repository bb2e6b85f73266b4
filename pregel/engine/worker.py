"""A worker owns a run of partitions. It is a Ray actor, or on the inline engine a plain object."""

import os
import pickle
import socket
import time
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil

from pregel import storage
from pregel.engine import exchange, snapshot
from pregel.engine.binding import Binding
from pregel.engine.checkpoints import CHECKPOINT_FORMAT
from pregel.engine.edges import Edges, Focus, apply_cuts, share_cuts
from pregel.engine.exchange import LANES, OUTBOXES, Broadcast, Parcel
from pregel.engine.execution import Execution
from pregel.engine.plan import Place
from pregel.engine.protocol import Assignment, Delivery, Letter, Ready, Report, Room
from pregel.errors import ClusterError
from pregel.graph.stored import StoredGraph

INLINE_BYTES = 40_000  # a smaller letter rides in the reply, which is faster than the object store


class Worker:
    """The coordinator calls these methods, on all workers at once. They stand in the order of a job."""

    def __init__(self, on_ray: bool) -> None:
        self._on_ray = on_ray

    def ping(self) -> Place:
        if not self._on_ray:
            return Place(os.getpid(), socket.gethostname())
        import ray

        return Place(os.getpid(), ray.get_runtime_context().get_node_id())

    def room(self) -> Room:
        node, free = self.ping().node, psutil.virtual_memory().available
        if self._on_ray:  # Ray knows of a container's limit, and of what the cluster's owner allows
            import ray

            free = min(
                free, *(int(n["Resources"].get("memory", free)) for n in ray.nodes() if n["NodeID"] == node)
            )
        return Room(node, free)

    def load(self, assignment: Assignment) -> Ready:
        if not assignment.scratch.is_dir():
            raise ClusterError(
                f"the node {socket.gethostname()} cannot see {assignment.scratch}: "
                "the home folder must be mounted at the same path on every node"
            )
        self._assignment, self._graph = assignment, StoredGraph(assignment.graph)
        self._execution = Execution(assignment)
        self._bounds = np.array([self._graph.starts[cut] for cut in assignment.cuts])
        sides = [(vertex.edges, vertex.in_edges) for vertex in self._execution.vertices.values()]
        self._widest = max(_widest(out) + _widest(into) for out, into in sides)
        self._entries = [sum(edges._size for edges in side) for side in zip(*sides, strict=True)]
        self._kept: list[dict[str, Parcel]] = []
        self._restored: dict[str, list[Broadcast]] = {}
        return Ready(self.ping(), self._execution.obstacle)

    def verify(self, folder: Path) -> list[Path]:
        sealed = storage.Sealed(folder, CHECKPOINT_FORMAT)
        return [sealed.file(name) for name in sorted(sealed.checksums)]

    def restore(self, folder: Path) -> None:
        """The checkpoint may have been written by any number of workers."""
        share, sides = self._execution.share, self._execution.sides()
        self._kept, self._restored = snapshot.restore(self.verify(folder), share, sides)

    def superstep(self, delivery: Delivery) -> Report:
        began = time.perf_counter()
        share = self._execution.share
        self._receive(delivery)
        share.active = share.sent = 0
        self._execution.sweep(everyone=share.forward.live or share.backward.live)

        workers, me = len(self._bounds) - 1, self._assignment.worker
        outgoing: list[dict[str, Parcel]] = [{} for _ in range(workers)]
        for name in OUTBOXES:
            if getattr(share, name).count:
                for letter, parcel in zip(
                    outgoing, exchange.parcels(getattr(share, name), self._bounds), strict=True
                ):
                    if len(parcel.targets):
                        letter[name] = parcel
        self._kept, outgoing[me] = [outgoing[me]], {}
        lanes = [getattr(share, name) for name in LANES]
        said = {
            name: exchange.broadcast(share, lane)
            for name, lane in zip(LANES, lanes, strict=True)
            if lane.covered
        }
        return Report(
            share.active,
            share.sent,
            share.awake,
            bool(said or share.outbox.count),
            self._execution.binding.aggregates(),
            [self._seal(letter) for letter in outgoing],
            self._seal(said if workers > 1 else {}),
            [lane.covered == entries for lane, entries in zip(lanes, self._entries, strict=True)],
            time.perf_counter() - began,
        )

    def checkpoint(self, folder: Path) -> storage.Checksums:
        file = folder / f"{self._assignment.worker:04d}.npz"
        snapshot.save(file, self._execution.share, self._execution.sides())
        return storage.sync(file)

    def rows(self, delivery: Delivery) -> Letter:
        """The result's rows for this worker's slots, after the last barrier's removals."""
        self._receive(delivery)
        rows = self._execution.rows()
        del self._execution  # the result takes the memory that the vertices had
        return self._seal({"rows": (rows,)}, size=len(rows))

    def write_result(self, parts: list[Letter], values: dict[str, bytes], folder: Path) -> dict[str, Any]:
        """One worker sorts and writes all rows. Returns the program's summary."""
        from pregel.engine import result

        declaration = self._assignment.code.declaration
        binding = Binding(declaration, self._assignment.arguments, Focus(self._graph), 1)
        binding.begin(values)
        rows = [self._open(part)["rows"][0] for part in parts]
        return result.write(folder, self._graph, declaration, binding.instance, rows)

    def unload(self) -> None:
        self.__dict__ = {"_on_ray": self._on_ray}

    def _receive(self, delivery: Delivery) -> None:
        share, me = self._execution.share, self._assignment.worker
        self._execution.begin(delivery.superstep, delivery.values)
        for name in OUTBOXES:
            getattr(share, name).count = 0

        if delivery.wake_all:
            exchange.wake_all(share)
        heard = [self._open(letter) for letter in delivery.broadcasts if letter is not None]
        for name, everyone in zip(LANES, delivery.everyone, strict=True):
            broadcasts = self._restored.pop(name, []) + [letter[name] for letter in heard if name in letter]
            exchange.hear(share, getattr(share, name), broadcasts, everyone)

        letters = [self._open(letter) for letter in delivery.letters]
        letters[me : me + 1], self._kept = self._kept, []
        mail, out_cuts, in_cuts = (
            [letter[name] for letter in letters if name in letter] for name in OUTBOXES
        )
        exchange.deliver(share, mail, self._widest)
        for side, cuts in ("_out", out_cuts), ("_in", in_cuts):
            if cuts:
                slots, others = map(np.concatenate, zip(*cuts, strict=True))
                for vertex in self._execution.vertices.values():
                    apply_cuts(getattr(vertex, side), slots, others, delivery.superstep)
                    if not vertex._directed:
                        share_cuts(vertex._out, vertex._in)

    def _seal(self, contents: dict[str, Any], size: int = 0) -> Letter:
        """Always a copy: the arrays are reused, and on the inline engine read after they have been."""
        if not contents:
            return None
        size += sum(getattr(part, "nbytes", 0) for parts in contents.values() for part in parts)
        if self._on_ray and size >= INLINE_BYTES:
            import ray

            return ray.put(contents)
        return pickle.dumps(contents, pickle.HIGHEST_PROTOCOL)

    def _open(self, letter: Letter) -> dict[str, Any]:
        if letter is None or isinstance(letter, bytes):
            return pickle.loads(letter) if letter else {}
        import ray

        return cast("dict[str, Any]", ray.get(letter))


def _widest(edges: Edges) -> int:
    return int(np.diff(edges._offsets).max(initial=0))
