"""Runs an algorithm's steps in the superstep loop, and the operations between them."""

import collections
import contextlib
import itertools
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import xxhash

from pregel.engine.master.compute import MasterCompute
from pregel.engine.master.loop import NEVER, SuperstepLoop
from pregel.engine.master.replay import Answer, Replay, from_hex
from pregel.engine.master.step_calls import (
    all_arguments,
    check_reads_no_edge_column,
    distinct_ids,
    member_name,
    step_name,
)
from pregel.engine.protocol import MasterState, Operation, Phase, Report, StepCall
from pregel.program import Property, StepRun
from pregel.program.code import Code
from pregel.program.declaration import Declaration
from pregel.program.features import Features
from pregel.program.step_programs import ARGUMENTS, OUTPUT, Kinds, kinds_of, step_program


class StopRun(BaseException):
    """Ends the user's `run`, past any `except Exception` in it. `error` is None at `max_supersteps`."""

    def __init__(self, error: Exception | None) -> None:
        self.error = error


class StepRequest(NamedTuple):
    """A step as `run` has asked for it, unchecked."""

    graph: int
    step: Callable[..., None]
    where: Property[bool] | None
    start: Iterable[int] | None
    arguments: Mapping[str, Any]


class StepRunner:
    def __init__(
        self,
        code: Code,
        vertices: int,
        master: MasterCompute,
        loop: SuperstepLoop,
        end: int,
        saved: MasterState | None,
    ) -> None:
        """`end` is the superstep at which the job gives up."""
        self._code, self._master, self._loop, self._end = code, master, loop, end
        self.declaration, self._vertices, self._replay = code.declaration, vertices, Replay(code.name, saved)
        self._repeats = collections.Counter[str]()
        self._programs: dict[tuple[str, Kinds], tuple[Declaration, Features]] = {}
        self.graphs = weakref.WeakValueDictionary[int, Any]()  # the graphs that `run` still holds, by number
        self.new_graph_number = itertools.count(1).__next__

    def run(self, request: StepRequest, supersteps: int | None) -> StepRun:
        if supersteps is not None and operator.index(supersteps) < 0:
            raise ValueError("supersteps cannot be negative")
        call, asked = self._checked(request, supersteps)
        with _stopping_on_error():
            answer, is_finished = self._begin(call, asked)
            if not is_finished:
                self._finish(
                    call, answer, min(self._end, call.first + (NEVER if supersteps is None else supersteps))
                )
        self._master.set_values(from_hex(answer.totals))
        self._loop.superstep = call.first + answer.supersteps
        if not answer.converged and answer.supersteps != supersteps:  # The job has reached `max_supersteps`.
            raise StopRun(None)
        return StepRun(answer.vertices, answer.supersteps, answer.converged)

    def iterate(self, request: StepRequest) -> Iterator[int]:
        call, asked = self._checked(request, NEVER)
        with _stopping_on_error():
            answer, _ = self._begin(call, asked)
        self._master.totals, superstep = {}, 0
        while superstep < len(answer.each_superstep) or not answer.converged:
            if self._replay.answers[-1] is not answer:
                raise RuntimeError(f"the step {call.name} cannot go on, since another has begun in its loop")
            self._master.set_values({})
            with _stopping_on_error():
                if superstep < len(answer.each_superstep):
                    self._replay_superstep(call, answer.each_superstep[superstep])
                else:
                    self._run_superstep(call, answer)
            yield superstep
            superstep += 1

    def operate(self, name: str, operation: Operation, *phases: Phase) -> int:
        """Has the workers go through these phases. Returns the number of groups, if they have counted any."""
        asked = f"{name} {xxhash.xxh3_64_hexdigest(repr(operation).encode())}"
        with _stopping_on_error():
            answer, _ = self._replay.recorded(asked)
            if answer is None:
                reports = [self._between_steps(self._loop.superstep, phase, operation)[0] for phase in phases]
                answer = Answer(asked, vertices=sum(report.active for report in reports))
        self._replay.answers.append(answer)
        return answer.vertices

    def end(self) -> None:
        """Begins the last step, in which vertices give the rows of the result."""
        if self._replay.saved:
            raise self._replay.mismatch("ended sooner than before")
        self._master.arguments = {}
        self._master.set_values({})
        output = StepCall(OUTPUT, first=self._loop.superstep, start=np.zeros(0, np.int64))
        self._loop.phases.between_steps(output.first, self._master.values, (), Phase.BEGIN, output)

    def _between_steps(self, superstep: int, phase: Phase, work: StepCall | Operation) -> list[Report]:
        return self._loop.phases.between_steps(
            superstep, self._master.values, tuple(self.graphs), phase, work
        )

    def _checked(self, request: StepRequest, supersteps: int | None) -> tuple[StepCall, str]:
        """Checks a request. Returns the call for the workers, and the digest that the replay log stores."""
        declaration, where = self.declaration, None
        name = step_name(declaration, request.step)
        kinds = self._prepare(name, all_arguments(declaration, name, request.arguments))
        if request.graph:
            check_reads_no_edge_column(self._programs[name, kinds][0])
        if request.where is not None:
            where = member_name(declaration, request.where, "where takes a Property(bool)", bool)
        ids = None if request.start is None else distinct_ids(request.start, self._vertices)
        call = StepCall(name, kinds, self._loop.superstep, self._repeats[name], request.graph, where, ids)
        self._repeats[name] += 1
        facts = repr((call[:-1], supersteps, self._master.values)).encode()
        return call, f"{name} {xxhash.xxh3_64_hexdigest(facts + (b'all' if ids is None else ids.tobytes()))}"

    def _prepare(self, name: str, arguments: dict[str, Any]) -> Kinds:
        """Gives the loop the step's features, and packs its arguments beside the shared values."""
        kinds = kinds_of(self.declaration, name, arguments)
        if (name, kinds) not in self._programs:
            self._programs[name, kinds] = step_program(self._code, name, kinds)
        declaration, self._loop.phases.features = self._programs[name, kinds]
        self._master.arguments = {}
        if arguments:
            layout = declaration.shared[ARGUMENTS].layout
            self._master.arguments = {ARGUMENTS: layout.pack(tuple(arguments.values()))}
        self._master.set_values({})
        return kinds

    def _begin(self, call: StepCall, asked: str) -> tuple[Answer, bool]:
        """Begins a step, unless the replay log has it. Returns its answer, and whether it has finished."""
        answer, is_finished = self._replay.recorded(asked)
        if answer is None:
            aggregators = self.declaration.aggregators
            reports = self._between_steps(call.first, Phase.BEGIN, call)
            answer = Answer(
                asked,
                vertices=sum(report.active for report in reports),
                converged=not any(report.awake for report in reports),
                totals={
                    name: member.layout.pack(member.initial).hex() for name, member in aggregators.items()
                },
            )
        self._replay.answers.append(answer)
        return answer, is_finished

    def _finish(self, call: StepCall, answer: Answer, end: int) -> None:
        """Runs a step from its start or from the checkpoint, at most up to the superstep `end`."""
        master, loop, aggregators = self._master, self._loop, self.declaration.aggregators
        if saved := self._replay.saved:
            self._replay.saved, loop.superstep = None, saved.superstep
            master.set_values(saved.values)
        packed = from_hex(answer.totals)
        master.totals = {name: member.layout.unpack(packed[name]) for name, member in aggregators.items()}

        def for_checkpoint() -> dict[str, Any]:
            self._update_answer(call, answer)
            return self._replay.stored(call)

        if not answer.converged and loop.superstep < end:
            record, converged = loop.run(end, for_checkpoint)
            assert record is not None
            answer.converged = bool(converged)
            loop.report(record, for_checkpoint)
            self._update_answer(call, answer)

    def _update_answer(self, call: StepCall, answer: Answer) -> None:
        aggregators, totals = self.declaration.aggregators, self._master.totals
        answer.totals = {name: member.layout.pack(totals[name]).hex() for name, member in aggregators.items()}
        answer.supersteps = self._loop.superstep - call.first

    def _run_superstep(self, call: StepCall, answer: Answer) -> None:
        master, loop = self._master, self._loop
        if self._replay.saved:
            raise self._replay.mismatch(f"went on with {call.name}")
        if loop.superstep == self._end:
            raise StopRun(None)
        record, converged = loop.run(loop.superstep + 1)
        assert record is not None
        answer.converged = bool(converged)
        answer.each_superstep.append(
            ",".join([master.values[name].hex() for name in self.declaration.aggregators])
        )
        loop.report(record, lambda: self._replay.stored(call))

    def _replay_superstep(self, call: StepCall, aggregates: str) -> None:
        self._loop.superstep += 1
        by_name = dict(zip(self.declaration.aggregators, aggregates.split(","), strict=False))
        self._master.set_values(from_hex(by_name))
        if (saved := self._replay.saved) and self._loop.superstep == saved.superstep:
            if self._master.values != saved.values:
                raise self._replay.mismatch(f"gave {call.name} other values")
            self._replay.saved = None


@contextlib.contextmanager
def _stopping_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise StopRun(error) from None
