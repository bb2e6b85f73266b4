"""Puts a thread together from the parts that its program needs."""

from typing import Any

from pregel.compiler.heap import Heap, ScratchHeap
from pregel.compiler.memory import Arena, Struct
from pregel.engine.compute.binding import Binding
from pregel.engine.compute.delivery import Delivery
from pregel.engine.compute.gas import GatherApplyScatter, Gathering
from pregel.engine.compute.sparse_loop import SparseLoop
from pregel.engine.compute.state import WorkerState
from pregel.engine.compute.thread import ComputeThread
from pregel.engine.compute.vertex import Vertex
from pregel.engine.memory import MemoryBudget
from pregel.engine.messaging.broadcasts import Broadcaster, InBroadcaster
from pregel.engine.messaging.buckets import DueMessages
from pregel.engine.messaging.edge_functions import EdgeFunction
from pregel.engine.messaging.inbox import CombinedMessages, Messages
from pregel.engine.messaging.mailboxes import MailboxMessages
from pregel.engine.messaging.outbox import Outbox, SortedBatch
from pregel.engine.messaging.sweep import Sweep
from pregel.engine.protocol import Assignment
from pregel.engine.topology.partitions import Partitions
from pregel.program.features import Features

THREAD_WORDS = 2048  # enough for the structs of one thread, apart from its program


class Assembly:
    """Makes the threads of one worker, over the state that they share."""

    def __init__(
        self, assignment: Assignment, features: Features, partitions: Partitions, budget: MemoryBudget
    ) -> None:
        self._declaration, self._tuning = assignment.code.declaration, assignment.tuning
        self._features, self._partitions, self._budget = features, partitions, budget
        self.state = WorkerState(assignment, features, partitions, budget)
        self.binding = Binding(assignment, partitions, budget)
        if features.gathers:
            self.gathering = Gathering(self._declaration, features, partitions, self._tuning.chunk_work)
        self._holders: dict[int, list[Struct]] = {}  # for each thread, the structs with the user's `program`

    def thread(self, number: int) -> ComputeThread:
        declaration, features, state = self._declaration, self._features, self.state
        self._holders[number] = []
        with Arena(THREAD_WORDS + self.binding.words):
            thread = ComputeThread()
            thread._constants(
                has_mailboxes=features.combines,
                sweeps=features.can_sweep,
                loops=features.can_loop,
                prioritized=features.prioritized,
                reads_values=features.reads_values,
                gathers=features.gathers,
                uses_arrays=declaration.uses_arrays,
                has_tally=declaration.tally is not None,
            )
            thread.number, thread.state = number, state
            thread.cursor = cursor = self._partitions.cursor(state.sides, declaration, features)
            thread.heap, thread.scratch = Heap(self._budget.allocate), ScratchHeap(self._budget.allocate)
            thread.values = state.stores["values"].writer()
            if features.reads_values:
                thread.published, thread.published_words = (
                    state.stores["published"].writer(),
                    state.published.raw(),
                )

            program = self.binding.struct(thread.cursor)
            if declaration.tally:
                thread.tally = getattr(program, declaration.tally)
            self._add_messaging(thread, self._on_edge(thread, program))
            thread.vertex = Vertex(thread, declaration, features, self._partitions, self._budget)
            thread.program = self._gather_apply_scatter(thread, program) if features.gathers else program
            self._holders[number].append(thread.program if features.gathers else thread)

            if declaration.row is not None and hasattr(declaration.cls, "output"):
                thread.row = lambda program, vertex: program.output(vertex)
            else:
                thread.row = lambda _, vertex: vertex.value
            if features.combines:
                self._add_delivery(thread)
            if features.can_loop:
                folds = self.binding.aggregates.folds()
                thread.loop = SparseLoop(features, cursor, state, thread.vertex, thread.outbox, folds)
        return thread

    def use_python(self, thread: ComputeThread) -> None:
        """Puts the program as Python sees it in the place of the one that compiled code sees."""
        if holders := self._holders.pop(thread.number, None):
            instance = self.binding.instance(thread.cursor)
            if self._declaration.tally:
                vars(thread).update(tally=getattr(instance, self._declaration.tally))
            for holder in holders:
                vars(holder).update(_struct=holder.program, program=instance)  # type: ignore[attr-defined]

    def _add_messaging(self, thread: ComputeThread, on_edge: EdgeFunction | None) -> None:
        features, state, cursor = self._features, self.state, thread.cursor
        thread.outbox = Outbox(features.message, self._budget)
        sending = (
            cursor,
            state.buffers,
            thread.outbox,
            thread.heap,
            state.states,
            on_edge,
            features.always_pushes,
        )
        thread.forward, thread.backward = Broadcaster(*sending), InBroadcaster(*sending)

        if not features.combines:
            thread.messages = self._messages(thread, state.inbox, on_edge, Messages)
        elif features.prioritized:
            thread.messages = self._messages(thread, state.inbox, on_edge, CombinedMessages)
        else:
            thread.messages = self._messages(thread, state.inbox, on_edge, MailboxMessages)
            thread.messages._read_from(state.mailboxes, state.stores["mailboxes"].cells)
        if features.can_sweep:
            thread.sweep = Sweep(features, cursor, state.tiling, state.buffers, on_edge, thread.scratch)

    def _add_delivery(self, thread: ComputeThread) -> None:
        """With priorities, the delivery does the pulling, and vertices read only what is due."""
        declaration, state, bucket = self._declaration, self.state, None
        if self._features.gathers:
            bucket = GatherApplyScatter.bucket
        elif self._features.prioritized:
            bucket = getattr(declaration.cls, declaration.roles["priority"])
        thread.delivery = Delivery(
            thread.cursor, state, thread.vertex, thread.outbox, thread.messages, bucket
        )
        if bucket is not None:
            thread.messages = DueMessages(
                thread.cursor, state.queue, state.stores["mailboxes"].cells, state.values
            )

    def _messages(
        self, thread: ComputeThread, inbox: SortedBatch, on_edge: EdgeFunction | None, kind: type[Messages]
    ) -> Any:
        parts = thread.cursor, inbox, self.state.buffers, on_edge, ScratchHeap(self._budget.allocate)
        combiner = None if kind is Messages else self._features.combiner
        return kind(*parts, self._partitions.most_edges, combiner)

    def _on_edge(self, thread: ComputeThread, program: Any) -> EdgeFunction | None:
        cls, name = self._declaration.cls, self._declaration.roles.get("on_edge")
        if self._features.gathers and hasattr(cls, "scatter"):
            return self._edge_function(thread, program, _scatter)
        return self._edge_function(thread, program, getattr(cls, name)) if name else None

    def _gather_apply_scatter(self, thread: ComputeThread, program: Any) -> GatherApplyScatter:
        gathered = self._messages(
            thread, self.gathering.parts, self._edge_function(thread, program, _gather), CombinedMessages
        )
        parts = program, thread.cursor, self.state, self.gathering, gathered, thread.values
        return GatherApplyScatter(self._declaration, self._features, *parts)

    def _edge_function(self, thread: ComputeThread, program: Any, function: Any) -> EdgeFunction:
        self._holders[thread.number].append(made := EdgeFunction(thread.cursor, program, function))
        return made


def _gather(program: Any, neighbor: Any, edge: Any) -> Any:
    return program.gather(edge, neighbor)


def _scatter(program: Any, change: Any, edge: Any) -> Any:
    return change if program.scatter(edge, change.old, change.new) else None
