"""One worker's part in each superstep: it takes in what came, computes, and posts what was sent."""

import bisect
import time

import numpy as np
import xxhash

from pregel.compiler.translation import Translation
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.compute.sequence import TaskSequence
from pregel.engine.messaging.batches import Batch, VertexRows
from pregel.engine.messaging.buckets import ROOT
from pregel.engine.messaging.exchange import (
    ADDITIONS,
    BROADCASTS,
    GATHERED,
    MESSAGES,
    REMOVALS,
    Exchange,
    Transfer,
    sums_channel,
)
from pregel.engine.messaging.outbox import Outbox
from pregel.engine.protocol import Assignment, Command, Phase, Report, StepCall
from pregel.engine.states import AWAKE, FINISHED, HALTED
from pregel.engine.tasks import ADD_UP, COMPUTE, INITIALIZE, LIST_FRONTIER, NO_LIMIT
from pregel.engine.worker.hubs import gather_pieces
from pregel.engine.worker.looping import Looping
from pregel.engine.worker.publishing import Publishing
from pregel.engine.worker.receiving import Receiving
from pregel.engine.worker.sending import Sending
from pregel.engine.worker.sweeping import Sweeping
from pregel.engine.worker.waking import wake_for_step

LONG_SECONDS = 0.0003  # After vertices have computed for this long, the next ones get all threads.


class Supersteps:
    def __init__(
        self, assignment: Assignment, context: Context, exchange: Exchange, translation: Translation
    ) -> None:
        self._context, self._exchange, tuning = context, exchange, assignment.tuning
        self._features, self._state, self._sums = context.features, context.state, context.binding.sums
        self.execution = execution = Execution(assignment, context, translation)
        graph = context.partitions.graph
        entries = sum(graph.entries["out"]) if assignment.entries is None else assignment.entries
        edges = entries * (1 + (graph.directed > context.partitions.directed))
        max_pushed = int(tuning.push_share * edges / (1 if self._features.combines else 2))
        self._sequence = sequence = TaskSequence(self._features, self._state, execution.threads, max_pushed)
        self._sending = sending = Sending(context, execution, sequence, exchange, tuning)
        self._sweeping = sweeping = Sweeping(assignment, context, execution)
        self._publishing = Publishing(context, execution, sequence, exchange)
        self.receiving = Receiving(
            context, execution, sequence, exchange, sending, sweeping, self._publishing
        )
        self.looping = Looping(
            context, execution, sequence, self.receiving, sweeping.is_possible, sending.max_unstaged
        )

        can_pile_up = self._features.combines or self._sums
        self._outbox_limit = tuning.combine_after // len(execution.threads) + 1 if can_pile_up else NO_LIMIT
        self._has_frontier = False  # The first frontier is made from the vertices' states.
        self._took_long, self._has_run = True, False
        self._master_sums: dict[str, list[VertexRows]] = {}

    def enter(self, call: StepCall) -> list[str]:
        """Makes this the step that runs. Returns the channels of the properties that it first reads by id."""
        layouts = {channel: stores.layout for channel, stores in self._state.job.properties.items()}
        layouts |= dict.fromkeys([MESSAGES, *BROADCASTS], self._features.message)
        self._exchange.expect(layouts | {GATHERED: self._context.declaration.message})
        self.receiving.first, self.receiving.superstep, self.receiving.is_delivered = call.first, -1, False
        self._has_run = True
        self.looping.earliest = 1 if call.name is None else call.first  # `coordinate` sees superstep 0.
        stream = xxhash.xxh3_64_intdigest(repr((self._context.binding.seed, call.name, call.repeat)).encode())
        for thread in self.execution.threads:
            thread.vertex._seed = stream >> 1
        return self._publishing.enter_step()

    def begin_step(self, command: Command, call: StepCall) -> Report:
        """Takes in the last step's changes, drops this step's old messages, and wakes vertices."""
        has_run, newly_read = self._has_run, self.enter(call)
        self.receiving.take(command, takes_messages=False)
        if has_run:
            self.receiving.drop_messages()
        self.switch_to(call.graph)
        self._state.job.graphs.keep_only(command.graphs)
        for channel in newly_read:
            self._publishing.post_all_cells(channel)
        self.receiving.is_delivered, self._has_frontier, self._took_long = False, True, call.start is None
        vertices, awake = wake_for_step(call, self._context)
        return Report(active=vertices, awake=awake)

    def switch_to(self, graph: int) -> None:
        """Has this step run on the job's own graph, or on a contraction."""
        graphs = self._state.job.graphs
        graphs.switch_to(graph)
        self._exchange.follow(graphs.partitions)
        for side, senders in enumerate(self._sequence.senders):
            senders.edges = sum(len(sides[side].neighbors) for sides in graphs.partitions.sides)

    def execute(self, command: Command) -> Report:
        """The report's seconds are those of the supersteps that the compiled loop has logged."""
        gathering, report = self._context.gathering, Report()
        if command.phase is Phase.SEND:
            self._sending.send_waiting(command.tick, command.load)
            return report
        self.receiving.take(command)
        if command.phase is Phase.COMPUTE:
            report = self._compute(command)
        elif command.phase is Phase.DELIVER:
            report = self._prioritize(command)
        elif command.phase is Phase.INITIALIZE:
            self._initialize()
        elif gathering and command.phase is Phase.FIND_HUBS:
            self._wake(command)
            report = Report(hubs={hub: bool(self._state.frontier.marks[hub]) for hub in gathering.hubs})
        elif gathering:
            totals = gather_pieces(gathering, self._context.partitions, self.execution, command.hubs or {})
            self._exchange.post(GATHERED, [totals])
        if self._sums:
            self._post_sums()
            report, self._master_sums = report._replace(sums=self._master_sums), {}
        return report

    def computed_chunks(self) -> tuple[int, int]:
        """Another thread calls this, so it is an estimate. Each thread is still at work on its last chunk."""
        tasks, total = self._state.tasks, int(self._state.frontier.runs)
        if tasks.task != COMPUTE or tasks.counter[0] > total:
            return total, total
        return max(int(tasks.reached()) - len(self.execution.threads), 0), total

    def in_flight(self, tick: int) -> Transfer:
        """For a checkpoint: everything that the command with that tick will read."""
        waiting = self._exchange.waiting(tick)
        waiting[MESSAGES] += self._sending.in_flight()
        for name, sums in self._sums.items():
            waiting[sums_channel(name)][:0] = sums.in_flight()
        return waiting

    def _initialize(self) -> None:
        frontier = self._state.frontier
        self.execution.run(INITIALIZE, 0, frontier.chunk_count, NO_LIMIT)
        frontier.add_where(self._context.partitions.slots, np.ones(len(self._context.own_states), bool))
        self.execution.run(LIST_FRONTIER, 0, 1, 0)
        self._post_changes()

    def _prioritize(self, command: Command) -> Report:
        queue = self._state.queue
        queue.current = command.bucket
        if command.wake_all:
            queue.changed.add_where(self._context.partitions.slots, self._context.own_states < FINISHED)
        self._sequence.prioritize(self.execution)
        return Report(lowest=None if queue.is_empty() else queue.buckets[ROOT])

    def _wake(self, command: Command) -> None:
        """Adds to the frontier the vertices that wake without a new message."""
        states = self._context.own_states
        if command.wake_all:
            self._state.queue.clear()
            states[states == HALTED] = AWAKE
        if command.wake_all or not self._has_frontier:
            self._state.frontier.add_where(self._context.partitions.slots, states == AWAKE)
            self._has_frontier = self._took_long = True
        if self._features.prioritized:
            self._sequence.wake_bucket(self.execution, command.bucket)

    def _compute(self, command: Command) -> Report:
        state, sequence, gathering = self._state, self._sequence, self._context.gathering
        self._wake(command)
        if gathering:
            gathering.is_swept = int(self._sweeping.sweep_values())
        began, state.tasks.outbox_limit = time.perf_counter(), self._outbox_limit
        if not self.looping.run(command):
            sequence.compute(self.execution, NO_LIMIT * self._took_long)
        self._finish_partitions()
        self._took_long = time.perf_counter() - began - self.looping.seconds > LONG_SECONDS
        state.inbox.clear()
        if gathering:
            gathering.parts.clear()

        covered = tuple([edges.total() for edges in sequence.covered])
        must_send = self._sending.send_broadcasts()
        partials = None
        if sequence.aggregated.total():
            sequence.aggregated.set(0)
            every = self._features.adds_outside_compute
            chunks = np.arange(state.frontier.chunk_count) if every else state.frontier.listed_chunks()
            partials = self._context.binding.aggregates.take_partials(chunks)
        self._post_changes()
        return Report(
            seconds=self.looping.seconds,
            active=sequence.active.total(),
            awake=sequence.awake.total() + (not state.queue.is_empty()),
            sent=sequence.sent.total(),
            aggregates=partials,
            complete=tuple(
                [count == senders.edges for count, senders in zip(covered, sequence.senders, strict=True)]
            ),
            load=(sequence.load(0), sequence.load(1)),
            must_send=must_send,
            max_pushed=sequence.max_pushed,
        )

    def _finish_partitions(self) -> None:
        """Computes the rest of the frontier. When outboxes fill, they are emptied at the partition's end."""
        tasks, frontier = self._state.tasks, self._state.frontier
        boundaries = frontier.listed_chunks().searchsorted(self._context.partitions.first_chunks).tolist()
        first = 0
        while True:
            following = boundaries[bisect.bisect_left(boundaries, tasks.reached())]
            end = bisect.bisect_right(boundaries, following) - 1  # past any partitions that have no runs
            if tasks.reached() < boundaries[end]:
                tasks.outbox_limit = NO_LIMIT
                self.execution.run(COMPUTE, tasks.reached(), boundaries[end], NO_LIMIT)
            self._sending.after_partitions(boundaries[first : end + 1])
            self._post_sums()
            if boundaries[end] == frontier.runs:
                return
            first, tasks.outbox_limit = end, self._outbox_limit
            self.execution.run(COMPUTE, boundaries[end], frontier.runs, NO_LIMIT)

    def _post_sums(self) -> None:
        if not self._sequence.logged.total():
            return
        partitions = self._context.partitions
        if self._context.declaration.sums:
            self.execution.run(ADD_UP, 0, 1, 0)
        for name, sums in self._sums.items():
            parts = sums.take_added()
            self._exchange.post_to_all(sums_channel(name), parts)
            if name in self._features.master_sums:
                by_id = [part._replace(slots=partitions.id_of_slot[part.slots]) for part in parts]
                self._master_sums.setdefault(name, []).extend(by_id)
        self._sequence.logged.set(0)

    def _post_changes(self) -> None:
        """Posts what vertices did to the graph and, if others read them, to their values."""
        features, exchange = self._features, self._exchange
        vertices = [thread.vertex for thread in self.execution.threads]
        self.receiving.is_delivered = False
        if removals := _emptied([vertex._removals for vertex in vertices]):
            (exchange.post_everywhere if features.shares_removals else exchange.post)(REMOVALS, removals)
        if features.adds_edges and (added := _emptied([vertex._additions for vertex in vertices])):
            (exchange.post_everywhere if features.reads_edges else exchange.post)(ADDITIONS, added)
        self._publishing.post_changes()


def _emptied(outboxes: list[Outbox]) -> list[Batch]:
    """What the outboxes held, as views that last until they are filled again."""
    batches = [outbox.batch(0, outbox.filled) for outbox in outboxes if outbox.filled]
    for outbox in outboxes:
        outbox.filled = 0
    return batches
