"""A worker owns a run of partitions. It is a Ray actor, or on the inline engine a plain object."""

import os
import pickle
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import psutil

from pregel import storage
from pregel.compiler.kernel import compile_kernel
from pregel.compiler.memory import Cells
from pregel.engine import exchange, snapshot
from pregel.engine.binding import Binding
from pregel.engine.edges import Edges, Focus, apply_cuts, share_cuts, simple_undirected
from pregel.engine.exchange import LANES, OUTBOXES, Broadcast, Parcel
from pregel.engine.plan import Place
from pregel.engine.protocol import Assignment, Delivery, Letter, Ready, Report, Room
from pregel.engine.vertex import Share, Vertex, superstep
from pregel.errors import ClusterError, JobFailed
from pregel.graph.stored import StoredGraph
from pregel.program.code import blame
from pregel.program.fingerprint import fingerprint

INLINE_BYTES = 40_000  # a smaller letter rides in the reply, which is faster than the object store


class Worker:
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
        """Maps the partitions, and compiles the program or loads it from the cache."""
        if not assignment.scratch.is_dir():
            raise ClusterError(
                f"the node {socket.gethostname()} cannot see {assignment.scratch}: "
                "the home folder must be mounted at the same path on every node"
            )
        self._assignment = assignment
        self._graph = graph = StoredGraph(assignment.graph)
        self._bounds = np.array([graph.starts[cut] for cut in assignment.cuts])
        self._partitions = range(*assignment.cuts[assignment.worker : assignment.worker + 2])
        self._starts = np.array(graph.starts[self._partitions.start : self._partitions.stop + 1], np.uint32)

        declaration = assignment.code.declaration
        self._focus = Focus(graph)
        self._binding = Binding(declaration, assignment.arguments, self._focus, len(self._partitions))
        owned = range(*self._bounds[assignment.worker : assignment.worker + 2].tolist())
        self._share = Share(declaration, self._binding.struct, self._focus, owned, assignment.push_share)
        self._vertices = [self._vertex(partition) for partition in self._partitions]
        self._widest = max(_widest(vertex._out) + _widest(vertex._in) for vertex in self._vertices)
        self._entries = [sum(getattr(v, side)._size for v in self._vertices) for side in ("_out", "_in")]
        exchange.wake_all(self._share)
        self._kept: list[dict[str, Parcel]] = []
        self._restored: dict[str, list[Broadcast]] = {}

        obstacle, self._kernel = self._binding.obstacle, None
        if obstacle is None:
            version = fingerprint(declaration), hash(assignment.code.pickled)
            self._kernel, obstacle = compile_kernel(superstep, self._vertices[0], *version)
        if obstacle is not None:
            self._use_python()
        return Ready(self.ping(), obstacle)

    def unload(self) -> None:
        self.__dict__ = {"_on_ray": self._on_ray}

    def superstep(self, delivery: Delivery) -> Report:
        began = time.perf_counter()
        share = self._share
        self._receive(delivery)
        share.active = share.sent = 0
        self._sweep(everyone=share.forward.live or share.backward.live)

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
            self._binding.aggregates(),
            [self._seal(letter) for letter in outgoing],
            self._seal(said if workers > 1 else {}),
            tuple(lane.covered == entries for lane, entries in zip(lanes, self._entries, strict=True)),
            time.perf_counter() - began,
        )

    def checkpoint(self, folder: Path) -> storage.Checksums:
        file = folder / f"{self._assignment.worker:04d}.npz"
        snapshot.save(file, self._share, dict(self._sides()))
        return storage.sync(file)

    def verify(self, folder: Path) -> list[Path]:
        sealed = storage.Sealed(folder)
        return [sealed.file(name) for name in sorted(sealed.checksums)]

    def restore(self, folder: Path) -> None:
        """Follows `load`. The checkpoint may have been written by any number of workers."""
        files = self.verify(folder)
        self._kept, self._restored = snapshot.restore(files, self._share, dict(self._sides()))

    def rows(self, delivery: Delivery) -> Letter:
        """The result's rows for this worker's slots, after the last barrier's removals."""
        share, declaration = self._share, self._assignment.code.declaration
        self._receive(delivery)
        if declaration.row is None:
            return self._seal({"rows": (self._untyped_rows(),)}, size=INLINE_BYTES)
        share.writing, share.rows = True, Cells(declaration.row, share.stop - share.start, share.start)
        self._sweep(everyone=True)
        return self._seal({"rows": (share.rows.words[: share.stop - share.start],)})

    def write_result(self, parts: list[Letter], values: dict[str, bytes], folder: Path) -> dict[str, Any]:
        """One worker sorts and writes all rows. Returns the program's summary."""
        from pregel.engine import result

        rows = [self._open(part)["rows"][0] for part in parts]
        graph, declaration, binding = self._graph, self._assignment.code.declaration, self._binding
        self.unload()  # the sort takes the memory that the vertices had
        binding.begin(values)
        return result.write(folder, graph, declaration, binding.instance, rows)

    def _vertex(self, partition: int) -> Vertex:
        graph, start = self._graph, self._graph.starts[partition]
        simple = self._assignment.code.declaration.cls.undirected
        if simple:
            out = into = simple_undirected(graph, partition, self._assignment.scratch)
        else:
            out, into = graph.adjacency(partition, "out"), graph.adjacency(partition, "in")
        sides = Edges(self._focus, start, out, outward=True), Edges(self._focus, start, into, outward=False)
        return Vertex(self._focus, self._share, *sides, directed=graph.directed and not simple)

    def _sides(self) -> Iterator[tuple[str, Edges]]:
        for partition, vertex in zip(self._partitions, self._vertices, strict=True):
            yield f"{partition}.out", vertex._out
            yield f"{partition}.in", vertex._in

    def _receive(self, delivery: Delivery) -> None:
        share, me = self._share, self._assignment.worker
        self._focus.superstep = delivery.superstep
        self._binding.begin(delivery.values)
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
                for vertex in self._vertices:
                    apply_cuts(getattr(vertex, side), slots, others, delivery.superstep)
                    if not vertex._directed:
                        share_cuts(vertex._out, vertex._in)

    def _sweep(self, everyone: bool) -> None:
        """Runs the superstep's loop over each partition that has work, in order."""
        share = self._share
        if everyone != share.pulling:
            share.pulling = everyone
        spans = (
            self._starts if everyone else np.asarray(share.agenda)[: share.awake].searchsorted(self._starts)
        )
        share.awake, limits = 0, spans.tolist()
        for index, vertex in enumerate(self._vertices):
            if limits[index] < limits[index + 1]:
                share.first, share.end = limits[index : index + 2]
                self._focus.partition, share.outbox.first = index, share.outbox.count
                try:
                    self._kernel(vertex.__address__) if self._kernel else superstep(vertex)
                except (Exception, SystemExit) as error:
                    raise self._failure(self._replayed(vertex) or error) from None

    def _untyped_rows(self) -> list[Any]:
        self._use_python()
        rows = []
        for index, vertex in enumerate(self._vertices):
            for slot in range(*self._starts[index : index + 2].tolist()):
                self._focus.slot = slot
                try:
                    rows.append(self._binding.instance.output(vertex))
                except Exception as error:
                    raise self._failure(error) from None
        return rows

    def _use_python(self) -> None:
        self._kernel = None
        share = self._share
        vars(share)["program"] = vars(share.outbox)["program"] = self._binding.instance
        vars(share.messages)["_program"] = self._binding.instance

    def _replayed(self, vertex: Vertex) -> BaseException | None:
        """Compiled code raises without a line, so the vertex that raised runs once more, as Python."""
        if self._kernel is None:
            return None
        self._use_python()
        share, slot = self._share, self._focus.slot
        try:
            if share.writing:
                share.rows[slot] = share.row(share.program, vertex)
            else:
                share.messages._reduce()
                share.values[slot] = share.before[0]
                share.program.compute(vertex, share.messages)
        except Exception as error:
            return error
        return None

    def _failure(self, error: BaseException) -> JobFailed:
        from pregel.graph.keys import Keys

        key = Keys(self._graph).key(self._focus.id_of_slot[self._focus.slot])
        when = "its output" if self._share.writing else f"superstep {self._focus.superstep}"
        return JobFailed(f"{self._assignment.code.name} failed in {when}, at vertex {key!r}: {blame(error)}")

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
