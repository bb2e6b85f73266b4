"""One worker's part in a job over whole partitions, which is plain Python.

A worker's file in a checkpoint is a pickled list with a dictionary for each of its partitions. Those hold the
`index`, whether it is `awake`, its pickled `state`, and the pickled `messages` that it has not read.
"""

import contextlib
import functools
import io
import pickle
import time
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np
import pyarrow as pa
import scipy.sparse

from pregel import storage
from pregel.compiler.heap import ScratchHeap
from pregel.engine.checkpoints.folders import FORMAT, verified_files
from pregel.engine.compute.binding import Binding
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.exchange import Exchange, Transfer
from pregel.engine.protocol import Assignment, Command, MasterState, Report
from pregel.engine.results.columns import Column, partition_columns, partition_table
from pregel.engine.results.final_graph import write_final_graph
from pregel.engine.results.ranges import selections
from pregel.engine.threads import ThreadPool
from pregel.engine.topology.edges import Cursor
from pregel.engine.topology.graphs import partition_sides
from pregel.engine.topology.partitions import PartitionCache, Partitions
from pregel.engine.topology.weight_checks import check_weights
from pregel.errors import BadParameter, JobFailed
from pregel.program.code import failure
from pregel.program.declaration import Declaration
from pregel.program.fingerprint import Walk
from pregel.storage import Location

OBJECTS = "objects"  # This channel carries pairs of a partition's index and a pickled message.
PLAIN_PYTHON = ""  # A partition program is never compiled, and that needs no warning.


class Copier:
    """Pickles the user's objects. The program's classes go by number, so a receiver uses its own."""

    def __init__(self, declaration: Declaration) -> None:
        (walk := Walk()).digest(declaration)
        self._by_number = [declaration.cls, *walk.visited]
        self._numbers = {id(thing): number for number, thing in enumerate(self._by_number)}

    def dumps(self, thing: Any) -> bytes:
        numbers = self._numbers

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, part: object) -> int | None:
                return numbers.get(id(part))

        Pickler(buffer := io.BytesIO()).dump(thing)
        return buffer.getvalue()

    def loads(self, pickled: bytes) -> Any:
        by_number = self._by_number

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Any:
                return by_number[number]

        return Unpickler(io.BytesIO(pickled)).load()


class Part:
    """The partition that a program is handed."""

    def __init__(self, index: int, partitions: Partitions, copier: Copier) -> None:
        graph = partitions.graph
        self.index, self.count, self.num_vertices, self.superstep = index, graph.partitions, graph.vertices, 0
        ids = partitions.id_of_slot[graph.starts[index] : graph.starts[index + 1]].astype(np.int64)
        self._order = ids.argsort()
        self.ids = ids[self._order]
        self.ids.flags.writeable = False
        self.state: dict[Any, Any] = {}
        self._partitions, self._copier = partitions, copier
        self._awake, self._sent = True, list[tuple[int, bytes]]()

    def matrix(self, direction: str = "out") -> Any:
        """Parallel edges are added up. Each call builds a new matrix, which the program may change."""
        if direction not in ("out", "in"):
            raise ValueError('direction must be "out" or "in"')
        partitions = self._partitions
        sides = partitions.sides[self.index - partitions.numbers.start]
        offsets, neighbors, weights = sides[direction == "in"]
        weights = weights if len(weights) else np.ones(len(neighbors))
        arrays = weights, partitions.id_of_slot[neighbors], offsets
        matrix = scipy.sparse.csr_array(arrays, shape=(len(self.ids), self.num_vertices))[self._order]
        matrix.sum_duplicates()
        return matrix

    def owner(self, ids: Any) -> Any:
        ids = np.asarray(ids, None if np.size(ids) else np.int64)
        if (wrong := ids[(ids < 0) | (ids >= self.num_vertices)]).size:
            raise IndexError(f"owner was given id {wrong[0]}, which does not exist")
        return np.searchsorted(self._partitions.graph.starts, self._partitions.slot_of_id[ids], "right") - 1

    def send(self, index: int, message: Any) -> None:
        if index not in range(self.count):
            raise IndexError(f"a message was sent to partition {index}, but there are only {self.count}")
        self._sent.append((int(index), self._copier.dumps(message)))

    def vote_to_halt(self) -> None:
        self._awake = False


class PartitionJob:
    fallback_reason, compile_seconds = PLAIN_PYTHON, 0.0

    def __init__(self, assignment: Assignment, views: PartitionCache) -> None:
        self.assignment, self.worker = assignment, assignment.worker
        self._declaration = declaration = assignment.code.declaration
        self.pool, self._budget = ThreadPool(assignment.threads), MemoryBudget(assignment.spare_memory)
        self._partitions = partitions = views.open(assignment, self.pool, self._budget)
        self.graph = self._partitions.graph
        check_weights(assignment, partitions)
        self._held = partition_sides(partitions, every=False, weighted=True)
        self._binding = Binding(assignment, partitions, self._budget, {})
        self._cursor = Cursor(partitions.id_of_slot, partitions.slot_of_id, None)
        self.program = self._binding.instance(self._cursor, ScratchHeap(self._budget.allocate))
        self.exchange = Exchange(partitions, self.worker, self.pool, self._budget)
        self._copier = Copier(declaration)
        self._parts = {index: Part(index, partitions, self._copier) for index in partitions.numbers}
        self._tick, self.restored_partitions = 0, partitions.numbers

    def restore(self, checkpoint: Location) -> dict[int, Transfer]:
        waiting = Transfer(list)
        for file in verified_files(storage.Sealed(checkpoint, FORMAT), self.restored_partitions):
            for saved in pickle.loads(file.read_bytes()):
                if part := self._parts.get(saved["index"]):
                    with self._naming_errors(part, "reading its checkpoint"):
                        part.state, part._awake = self._copier.loads(saved["state"]), saved["awake"]
                    waiting[OBJECTS] += [(part.index, message) for message in saved["messages"]]
        self.exchange.receive(1, self.worker, waiting)
        return {}

    def checkpoint(self, folder: Location) -> storage.Checksums:
        inboxes, saved = self._inboxes(self.exchange.waiting(self._tick + 1)), []
        for index, part in self._parts.items():
            with self._naming_errors(part, "pickling its state for a checkpoint"):
                state = self._copier.dumps(part.state)
            saved.append({"index": index, "awake": part._awake, "state": state, "messages": inboxes[index]})
        with storage.writing(file := folder / f"{self.worker:04d}.pickle") as sink:
            pickle.dump(saved, sink)
        return storage.sync(file)

    def superstep(self, command: Command) -> tuple[Report, dict[int, Transfer]]:
        began, self._tick = time.perf_counter(), command.tick
        self._binding.aggregates.set_values(command.values)
        inboxes, chunks, sent = self._inboxes(self.exchange.take(command.tick)), [], []
        for index, part in self._parts.items():
            if part._awake or inboxes[index] or command.wake_all:
                part._awake, part.superstep = True, command.superstep
                chunks.append(int(self._partitions.first_chunks[index - self._partitions.numbers.start]))
                self._cursor.chunk = chunks[-1]
                with self._naming_errors(part, f"superstep {command.superstep}"):
                    self.program.compute(part, list(map(self._copier.loads, inboxes.pop(index))))
                sent += part._sent
                part._sent = []
                self._budget.require(sum(len(message) for _, message in sent), "messages")
        owner = functools.partial(np.searchsorted, self.assignment.boundaries[1:], side="right")
        for message in sent:
            self.exchange.post_to(int(owner(message[0])), OBJECTS, [message])
        awake = sum(part._awake for part in self._parts.values())
        partials = self._binding.aggregates.take_partials(np.array(chunks, np.intp))
        report = Report(time.perf_counter() - began, len(chunks), awake, len(sent), partials)
        return report, self.exchange.dispatch(command.tick + 1)

    def rows(
        self, master: MasterState, final_graph: Location | None, ranges: Sequence[range]
    ) -> Sequence[Any]:
        self._binding.aggregates.set_values(master.values)
        tables: list[list[pa.Table]] = [[] for _ in ranges]
        for part in self._parts.values():
            part.superstep = master.superstep
            with self._naming_errors(part, "its output"):
                output = self.program.output(part)
            try:
                table = partition_table(part.ids, output)
            except BadParameter as error:
                raise JobFailed(f"{self.assignment.code.name}, in partition {part.index}: {error}") from None
            for of_range, rows in zip(tables, selections(part.ids, ranges), strict=True):
                of_range.append(table[rows] if isinstance(rows, slice) else table.take(rows))
        if final_graph:
            states = np.zeros(self._partitions.slots.stop, np.uint8)
            write_final_graph(final_graph, self._partitions, self._held, states, False)
        return tables

    def columns(self, parts: list[Any], ids: range) -> dict[str, Column]:
        return partition_columns([table for part in parts for table in part])

    def _inboxes(self, received: Transfer) -> dict[int, list[bytes]]:
        inboxes: dict[int, list[bytes]] = {index: [] for index in self._parts}
        for index, message in received[OBJECTS]:
            inboxes[index].append(message)
        return inboxes

    @contextlib.contextmanager
    def _naming_errors(self, part: Part, when: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            name = self.assignment.code.name
            raise failure(name, f"{when}, at partition {part.index}", error) from None
