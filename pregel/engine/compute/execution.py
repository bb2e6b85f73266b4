"""Runs tasks on a worker's threads: compiled if the program can be, and else as Python on one thread."""

import functools
import time
from collections.abc import Callable
from typing import Any

from pregel.compiler.checks import CheckFailed
from pregel.compiler.kernel import Compiler, Kernel, holds_users_code, located
from pregel.compiler.memory import Struct, StructArray
from pregel.compiler.translation import Translation
from pregel.engine import tasks
from pregel.engine.compute.aggregates import Folding
from pregel.engine.compute.assembly import ThreadParts
from pregel.engine.compute.context import Context
from pregel.engine.compute.loop import CompiledLoop
from pregel.engine.compute.loop_threads import Follower, LoopAborted, LoopThreads
from pregel.engine.compute.properties import PropertyStores, Publisher
from pregel.engine.compute.sums import Adder
from pregel.engine.frontier import VertexSet
from pregel.engine.messaging.broadcasts import Senders
from pregel.engine.messaging.buckets import BucketQueue
from pregel.engine.messaging.mailboxes import NO_SLOT
from pregel.engine.protocol import Assignment
from pregel.engine.tasks import NO_LIMIT, require_compiled
from pregel.errors import PregelError
from pregel.graph.keys import Keys
from pregel.program.code import failure
from pregel.program.step_programs import OUTPUT

Method = Callable[[Any], None]


class Execution:
    def __init__(self, assignment: Assignment, context: Context, translation: Translation) -> None:
        """Compiles or loads the program's own kernel. Others are made when their task first runs."""
        self._code, self._context, self._pool = assignment.code, context, context.pool
        self._tasks, self._parallel_vertices = context.state.tasks, assignment.tuning.parallel_vertices
        self._compiler = Compiler(context.features.fingerprint, hash(self._code.pickled), translation)
        self._kernels: dict[tuple[Method, Struct], Kernel] = {}
        self._load_error: BaseException | None = None
        self.compile_seconds = 0.0

        self.parts = [first := ThreadParts(0, context)]
        self._serial = self._serial_tasks()
        self.fallback_reason: str | None = ""  # The reason is empty if the caller asked for Python.
        if assignment.compiled:
            self.fallback_reason = context.binding.fallback_reason
            # Without `output`, an algorithm's rows are copied from its properties, which takes no kernel.
            if context.declaration.step != OUTPUT or hasattr(context.declaration.cls, "output"):
                self.fallback_reason = self.fallback_reason or self._kernel(tasks.COMPUTE).fallback_reason
        if self.fallback_reason is None:
            self.parts += [ThreadParts(number, context) for number in range(1, context.pool.size)]
        else:
            for struct in filter(holds_users_code, set(first.structs.values())):
                self._kernels[type(struct).run, struct] = Kernel(None, self.fallback_reason)
            first.use_python()
            if context.declaration.step is None:
                # Python can remove edges without naming the method. That changes the engine's types.
                context.state.job.allow_removals()
                self._compiler = Compiler(context.features.fingerprint, hash(self._code.pickled))
        self.compile_seconds = 0.0  # The job's start-up has counted the time so far.
        self.threads = [parts.thread for parts in self.parts]
        for parts in self.parts:
            for delivery in filter(None, map(parts.structs.get, (tasks.DELIVER, tasks.STAGE))):
                delivery.outboxes = StructArray([each.outbox for each in self.parts])
        if adder := context.binding.adder():
            self._serial |= {tasks.ADD_UP: (Adder.add_up, adder), tasks.ADD_TOTALS: (Adder.add_totals, adder)}

    def reads_by_id(self, stores: PropertyStores) -> bool:
        """Whether the step reads other vertices' cells of a property. Uncompiled, it is assumed to."""
        return self.fallback_reason is not None or stores.number in self._kernel(tasks.COMPUTE).tags

    def publish(self, properties: list[PropertyStores]) -> None:
        """Sets the properties that the task `PUBLISH` copies."""
        state = self._context.state
        for parts in self.parts:
            chain = None
            for stores in properties:
                parts.structs[tasks.PUBLISH] = chain = Publisher(state.tasks, state.frontier, stores, chain)
        if loop_threads := vars(self).get("loop_threads"):
            loop_threads.kernels[tasks.PUBLISH] = 0

    def threads_for(self, work: int) -> int:
        """How many threads are worth waking for this many vertices or messages."""
        return len(self.parts) if work >= self._parallel_vertices else 1

    def run(self, task: int, first: int, end: int, work: int) -> None:
        self._raise_any(self.attempt(task, first, end, work))

    def attempt(self, task: int, first: int, end: int, work: int) -> list[BaseException | None]:
        """Runs a task's items from `first` up to `end`, and returns what each thread raised."""
        self._tasks.begin(task, first, end)
        method, structs = self._method_and_structs(task)
        if first == end:
            return []
        kernel = self._kernel(task)
        if self.fallback_reason is None:
            require_compiled(kernel)
        threads = min(self.threads_for(work), end - first)
        return self._pool.map(functools.partial(self._run_thread, kernel, method), structs[:threads])

    @functools.cached_property
    def loop_threads(self) -> LoopThreads | None:
        """The threads of the compiled loop, or None if that cannot run this program."""
        if self.fallback_reason is None and (tasks.FOLD not in self._serial or self._kernel(tasks.FOLD).run):
            return LoopThreads(self._tasks, len(self.parts), self._parallel_vertices, self._load_for_loop)
        return None

    def loop(self, loop: CompiledLoop) -> None:
        """Has one thread lead the loop, and the others follow, until the leader returns or any raises."""
        threads = loop.threads
        members: list[Any] = [loop, *(Follower(threads, number) for number in range(1, threads.size))]
        kernels = [self._compiled(type(member).run, member) for member in members[:2]]
        for kernel in kernels:
            require_compiled(kernel)

        def run_member(number: int) -> BaseException | None:
            error = self._run_thread(kernels[number > 0], type(members[number]).run, members[number])
            threads.stopped[0] = 1
            return None if isinstance(error, LoopAborted) else error

        threads.stopped[0] = 0
        errors = self._pool.map(run_member, range(threads.size))
        if self._load_error:
            raise self._load_error
        self._raise_any(errors)

    def failure(self, parts: ThreadParts, error: BaseException) -> PregelError:
        cursor, task = parts.cursor, self._tasks.task
        key = Keys(self._context.partitions.graph).key(cursor.id_of_slot[self._failed_slot(parts)])
        when = "its output" if task == tasks.OUTPUT else f"superstep {cursor.superstep}"
        if step := self._context.declaration.step:
            when = f"step {step}, {when}"
        return failure(self._code.name, f"{when}, at vertex {key!r}", error)

    def _serial_tasks(self) -> dict[int, tuple[Method, Struct]]:
        """The tasks that one thread does, on a struct that all share."""
        features, state = self._context.features, self._context.state
        serial: dict[int, tuple[Method, Struct]] = {
            tasks.LIST_FRONTIER: (VertexSet.make_list, state.frontier),
            tasks.LIST_CHANGED: (VertexSet.make_list, state.queue.changed),
            tasks.QUEUE: (BucketQueue.queue_changed, state.queue),
            tasks.TAKE_BUCKET: (BucketQueue.take_bucket, state.queue),
        }
        for side, buffer in enumerate(state.buffers):
            serial[tasks.FLAG + side] = Senders.flag, buffer.senders
        if features.combines:
            serial[tasks.LIST_STAGED] = VertexSet.make_list, state.staging.arrivals
        if features.can_loop and (folds := self._context.binding.aggregates.folds()):
            folding = Folding(folds, state.tasks, state.frontier, features.adds_outside_compute)
            serial[tasks.FOLD] = Folding.run, folding
        return serial

    def _method_and_structs(self, task: int) -> tuple[Method, list[Any]]:
        if task in self._serial:
            return self._serial[task][0], [self._serial[task][1]]
        return type(self.parts[0].structs[task]).run, [parts.structs[task] for parts in self.parts]

    def _kernel(self, task: int) -> Kernel:
        method, structs = self._method_and_structs(task)
        return self._compiled(method, structs[0])

    def _compiled(self, method: Method, struct: Struct) -> Kernel:
        key = method, self._tasks if isinstance(struct, Follower) else struct
        if key not in self._kernels:
            began = time.perf_counter()
            self._kernels[key] = self._compiler.kernel(method, struct)
            self.compile_seconds += time.perf_counter() - began
        return self._kernels[key]

    def _load_for_loop(self) -> None:
        """Compiles the current task. An error cannot cross the compiled loop, so it is raised afterwards."""
        task, loop_threads = self._tasks.task, self.loop_threads
        assert loop_threads is not None
        try:
            require_compiled(kernel := self._kernel(task))
            for number, struct in enumerate(self._method_and_structs(task)[1]):
                loop_threads.structs[task * loop_threads.size + number] = struct.__address__
            loop_threads.kernels[task] = kernel.address
        except BaseException as error:
            self._load_error = error

    def _run_thread(self, kernel: Kernel, method: Method, struct: Struct) -> BaseException | None:
        try:
            kernel.run(struct.__address__) if kernel.run else method(struct)
        except (Exception, SystemExit) as error:
            self._tasks.counter[0] = NO_LIMIT  # The other threads stop when their items are done.
            return error
        return None

    def _raise_any(self, errors: list[BaseException | None]) -> None:
        """If several vertices have raised, this reports the lowest slot, whichever thread had it."""
        pairs = zip(self.parts, errors, strict=False)
        if failed := [(parts, error) for parts, error in pairs if error is not None]:
            parts, error = min(failed, key=lambda pair: self._failed_slot(pair[0]))
            if isinstance(error, MemoryError):
                raise self.failure(parts, MemoryError(self._context.budget.refusal or error))
            raise self.failure(parts, self._with_traceback(parts, error))

    def _failed_slot(self, parts: ThreadParts) -> int:
        if self._tasks.task == tasks.GATHER:
            return int(parts.thread.program.hub_of(parts.cursor.chunk))
        combining = [writer.combining for writer in parts.writers if writer.combining != NO_SLOT]
        return combining[0] if combining else parts.cursor.slot

    def _with_traceback(self, parts: ThreadParts, error: BaseException) -> BaseException:
        """Compiled code raises without a line, so what raised runs once more, as Python."""
        struct = parts.structs.get(self._tasks.task)
        if isinstance(error, CheckFailed):
            method, structs = self._method_and_structs(self._tasks.task)
            error = located(error, method, structs[0])
        if self.fallback_reason is None and hasattr(struct, "repeat"):
            parts.use_python()
            try:
                struct.repeat()  # type: ignore[union-attr]
            except Exception as repeated:
                return repeated
        return error
