"""Builds each thread's structs, with only the parts that the program needs."""

import functools
from collections.abc import Callable
from typing import Any

from pregel.compiler.heap import Heap, ScratchHeap
from pregel.compiler.memory import Arena, Struct
from pregel.engine import tasks
from pregel.engine.compute.context import Context
from pregel.engine.compute.gas import GatherApplyScatter, Gathering
from pregel.engine.compute.properties import PropertyBackup
from pregel.engine.compute.sets import WorkerSets
from pregel.engine.compute.thread import ComputeThread
from pregel.engine.compute.vertex import Vertex
from pregel.engine.messaging.delivery import Delivery, FirstPull, InboxSorter, Pull
from pregel.engine.messaging.functions import CombineFunction, EdgeFunction
from pregel.engine.messaging.inbox import CombinedMessages, Messages
from pregel.engine.messaging.mailboxes import Mailboxes, MailboxReader, MailboxWriter
from pregel.engine.messaging.outbox import Outbox, SortedBatch
from pregel.engine.messaging.push import Broadcaster, Push
from pregel.engine.messaging.sweep import Sweep
from pregel.engine.topology.edges import FarEnds
from pregel.program.combiners import Combiner
from pregel.program.values import Layout

THREAD_WORDS = 2048  # enough for the structs of one thread, apart from its program


class ThreadParts:
    """`structs` has, by task, the struct whose method `run` does this thread's part of it.

    A struct's type includes its distance to the other structs of its arena. The program's struct is therefore
    made last, so that structs which do not use it have the same type, and the same kernels, in every program.
    """

    def __init__(self, number: int, context: Context) -> None:
        self._number, self._context = number, context
        self._holders: list[Struct] = []  # the structs that have the user's program in their field `program`
        self.writers: list[MailboxWriter] = []
        self.structs: dict[int, Any] = {}
        with Arena(THREAD_WORDS + context.binding.words):
            self.cursor = context.partitions.cursor(
                context.state.sides, context.declaration, context.features
            )
            self.outbox = Outbox(context.features.message, context.budget)
            self.scratch = self._scratch()  # for the arrays that a vertex gives its own cells
            self._add_messaging()
            self.thread = self._compute_thread()
        self.structs |= dict.fromkeys(range(tasks.COMPUTE, tasks.CHECK), self.thread)

    def use_python(self) -> None:
        """Replaces the program's struct by a Python instance, so that this thread can run uncompiled."""
        if self._holders:
            instance = self._context.binding.instance(self.cursor, self.scratch)
            if tally := self._context.declaration.tally:
                vars(self.thread).update(tally=getattr(instance, tally))
            for holder in self._holders:
                vars(holder).update(program=instance)
            self._holders = []

    @functools.cached_property
    def _program(self) -> Any:
        return self._context.binding.struct(self.cursor, self.scratch)

    def _add_messaging(self) -> None:
        features, state, structs = self._context.features, self._context.state, self.structs
        if features.combines:
            # In gather-apply-scatter a message only wakes, so the first message is enough.
            self._combiner = self._combine(
                "first" if features.gathers else features.combiner, features.message
            )
            writer = self._writer(state.mailboxes, self._combiner)
            stager = self._writer(state.staging, self._combiner)
            structs[tasks.DELIVER] = Delivery(state.tasks, state.segments, self.outbox, writer)
            structs[tasks.STAGE] = Delivery(state.tasks, state.segments, self.outbox, stager)
        else:
            structs[tasks.DELIVER] = InboxSorter(state.segments, self.outbox, state.inbox, state.frontier)

        self._on_edge = on_edge = self._along_edges()
        pushing = self._number, state.tasks, self.cursor, state.buffers, state.segments, state.states, on_edge
        structs[tasks.COPY] = Push(*pushing, self.outbox)
        if features.combines:
            structs[tasks.PUSH] = Push(*pushing, writer)
            if writer.ignores_when_full and on_edge is None:
                structs[tasks.PULL] = FirstPull(state.tasks, self.cursor, writer, state.buffers)
            else:
                pulled = self._combined(state.inbox, on_edge, self._combiner)
                structs[tasks.PULL] = Pull(state.tasks, self.cursor, writer, pulled)
        if features.can_sweep and not features.gathers:
            sent = state.buffers[0].incoming
            structs[tasks.SWEEP] = Sweep(state.tasks, self.cursor, writer, on_edge, sent, features.finishes)

    def _compute_thread(self) -> ComputeThread:
        declaration, features, partitions, budget, state, binding, gathering, _ = self._context
        thread = ComputeThread()
        thread._constants(
            takes_messages=declaration.takes_messages,
            has_mailboxes=features.combines,
            has_cells=bool(state.properties),
            uses_random=features.reads_hashes,
            prioritized=features.prioritized,
            gathers=features.gathers,
            uses_arrays=declaration.uses_arrays,
            has_tally=declaration.tally is not None,
        )
        thread.number, thread.active, thread.awake = self._number, 0, 0
        thread.state, thread.cursor, thread.outbox = state, self.cursor, self.outbox
        thread.heap, thread.scratch = Heap(budget.allocate), self.scratch
        cells = None
        for stores in state.properties.values():
            cells = PropertyBackup(stores.own.writer(), cells)
        if cells:
            thread.cells = cells
        thread.broadcaster = Broadcaster(self.structs[tasks.COPY], thread.heap, features.always_pushes)
        forests = [sums.forest.far_ends for sums in binding.sums.values() if isinstance(sums, WorkerSets)]
        far_ends = FarEnds(state.published) if features.reads_values else next(iter(forests), None)
        thread.vertex = Vertex(thread, declaration, features, partitions, budget, far_ends)
        if features.combines:
            thread.messages, thread.combiner = MailboxReader(state.mailboxes), self._combiner
        else:
            thread.messages = self._messages(Messages, state.inbox, self._on_edge)
        if declaration.tally:
            thread.tally = getattr(self._program, declaration.tally)
        thread.program = self._gather_apply_scatter(thread, gathering) if gathering else self._program
        self._holders.append(thread.program if gathering else thread)

        if features.prioritized:
            owner = GatherApplyScatter if gathering else declaration.cls
            thread.bucket = getattr(owner, declaration.roles.get("priority", "bucket"))
        if declaration.row is not None and hasattr(declaration.cls, "output"):
            thread.row = _output
        elif declaration.step is None:
            thread.row = _value
        else:
            thread.row = _no_row  # Only an algorithm's last step gives rows.
        return thread

    def _gather_apply_scatter(self, thread: ComputeThread, gathering: Gathering) -> GatherApplyScatter:
        declaration, features, state = self._context.declaration, self._context.features, self._context.state
        gather, combiner = self._edge_function(_gather), self._combine(features.combiner, declaration.message)
        if features.can_sweep:
            writer = self._writer(gathering.swept, combiner)
            self.structs[tasks.SWEEP] = Sweep(
                state.tasks, self.cursor, writer, gather, state.published, False
            )
        gathered = self._combined(gathering.parts, gather, combiner)
        parts = self._program, self.cursor, state, gathering, gathered, thread.cells.writer
        return GatherApplyScatter(declaration, features, *parts)

    def _along_edges(self) -> EdgeFunction | None:
        cls, name = self._context.declaration.cls, self._context.declaration.roles.get("on_edge")
        if self._context.features.gathers and hasattr(cls, "scatter"):
            return self._edge_function(_scatter)
        return self._edge_function(getattr(cls, name)) if name else None

    def _edge_function(self, function: Callable[[Any, Any, Any], Any]) -> EdgeFunction:
        self._holders.append(made := EdgeFunction(self.cursor, self._program, function))
        return made

    def _combine(self, builtin: Combiner | None, layout: Layout) -> CombineFunction:
        made = CombineFunction(builtin, layout, lambda: self._program)
        if isinstance(made.program, Struct):
            self._holders.append(made)
        return made

    def _writer(self, mailboxes: Mailboxes, combiner: CombineFunction) -> MailboxWriter:
        self.writers.append(made := MailboxWriter(mailboxes, combiner, self._scratch()))
        return made

    def _messages(self, kind: type[Messages], inbox: SortedBatch, on_edge: EdgeFunction | None) -> Any:
        return kind(self.cursor, inbox, self._context.state.buffers, on_edge, self._scratch())

    def _combined(self, inbox: SortedBatch, on_edge: EdgeFunction | None, combiner: CombineFunction) -> Any:
        (messages := self._messages(CombinedMessages, inbox, on_edge))._combine_with(combiner)
        return messages

    def _scratch(self) -> ScratchHeap:
        return ScratchHeap(self._context.budget.allocate)


def _output(program: Any, vertex: Any) -> Any:
    return program.output(vertex)


def _value(_: Any, vertex: Any) -> Any:
    return vertex.value


def _no_row(_: Any, vertex: Any) -> int:
    return 0


def _gather(program: Any, neighbor: Any, edge: Any) -> Any:
    return program.gather(edge, neighbor)


def _scatter(program: Any, change: Any, edge: Any) -> Any:
    return change if program.scatter(edge, change.old, change.new) else None
