"""The job that an algorithm's `run` is handed. It runs each step in the superstep loop.

A checkpoint has the answers of the finished steps. A recovery calls `run` again and gives it those, until it
asks for the step that was interrupted.
"""

import collections
import contextlib
import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import xxhash

from pregel.engine.master.compute import MasterCompute
from pregel.engine.master.loop import NEVER, Link, SuperstepLoop
from pregel.engine.master.step_calls import all_arguments, distinct_ids, property_name, step_name
from pregel.engine.protocol import MasterState, Pause, Progress, StepCall
from pregel.errors import JobFailed
from pregel.program import Property, StepRun
from pregel.program.code import Code, failure
from pregel.program.declaration import Declaration
from pregel.program.features import Features
from pregel.program.step_programs import ARGUMENTS, OUTPUT, Kinds, kinds_of, step_program

REPEATABLE = "It must depend only on the parameters and on what its steps gave, not on chance or the clock"


class _Leaving(BaseException):
    """Carries the engine's error, or none at `max_supersteps`, past any `except Exception` in `run`."""

    def __init__(self, error: Exception | None) -> None:
        self.error = error


class StepRunner:
    def __init__(
        self,
        code: Code,
        vertices: int,
        master: MasterCompute,
        loop: SuperstepLoop,
        link: Link,
        end: int,
        saved: MasterState | None,
    ) -> None:
        """`end` is the superstep at which the job gives up."""
        self._code, self._master, self._loop, self._link, self._end = code, master, loop, link, end
        self._declaration, self._saved = code.declaration, saved
        self._finished: list[dict[str, Any]] = []  # the answers so far, as a checkpoint stores them
        self._repeats = collections.Counter[str]()
        self._programs: dict[tuple[str, Kinds], tuple[Declaration, Features]] = {}
        self._warnings: list[str] = []
        self.num_vertices, self.summary = vertices, master.summary
        self.converged: bool | None = True

    def run_algorithm(self) -> Pause:
        try:
            self._master.program.run(self)
        except _Leaving as leaving:
            if leaving.error:
                raise leaving.error from None
            self.converged = False
        except (Exception, SystemExit) as error:
            raise failure(self._code.name, "run", error) from None
        if self._saved:
            raise JobFailed(
                f"{self._code.name}: after a recovery, run ended sooner than before. {REPEATABLE}"
            )
        self._master.summary, self._master.arguments = self.summary, {}
        self._master.set_values({})
        output = StepCall(OUTPUT, first=self._loop.superstep, start=np.zeros(0, np.int64))
        self._loop.phases.begin_step(self._link.barrier, self._master.values, output)
        return Pause(None, self._loop.state(), True, self.converged, tuple(self._warnings))

    def run(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        supersteps: int | None = None,
        **arguments: Any,
    ) -> StepRun:
        call, asked = self._call(step, where, start, supersteps, arguments)
        with _leaving_on_error():
            answer = self._recorded(asked) or self._answer(call, asked, supersteps)
        self._finished.append(answer)
        self._master.set_values(_from_hex(answer["totals"]))
        done = StepRun(answer["vertices"], answer["supersteps"], answer["converged"])
        self._loop.superstep = call.first + done.supersteps
        if not done.converged and done.supersteps != supersteps:  # The job has reached `max_supersteps`.
            raise _Leaving(None)
        return done

    def iterate(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        **arguments: Any,
    ) -> Iterator[int]:
        """Its answer has the aggregates of each superstep so far, which a recovery gives to `run` again."""
        call, asked = self._call(step, where, start, NEVER, arguments)
        with _leaving_on_error():
            answer = self._recorded(asked) or self._begin_iteration(call, asked)
        self._finished.append(answer)
        superstep, names = 0, self._declaration.aggregators
        while superstep < len(answer["aggregates"]) or not answer["converged"]:
            if self._finished[-1] is not answer:
                raise RuntimeError(f"the step {call.name} cannot go on, since another has begun in its loop")
            self._master.set_values({})
            with _leaving_on_error():
                if superstep == len(answer["aggregates"]):
                    self._next_superstep(call, answer)
                else:
                    self._loop.superstep += 1
                    recorded = dict(zip(names, answer["aggregates"][superstep], strict=True))
                    self._master.set_values(_from_hex(recorded))
                    self._end_replay_if_caught_up(call)
            yield superstep
            superstep += 1

    def warn(self, text: str) -> None:
        self._warnings.append(str(text))

    def progress(self, stage: str, done: int, total: int, unit: str = "rounds") -> None:
        self._link.report(Progress(str(stage), operator.index(done), operator.index(total), str(unit)))

    def _call(
        self,
        step: Callable[..., None],
        where: Property[bool] | None,
        start: Iterable[int] | None,
        supersteps: int | None,
        arguments: Mapping[str, Any],
    ) -> tuple[StepCall, str]:
        """What the workers are told, and a text by which a recovery knows the same request again."""
        name = step_name(self._declaration, step)
        if supersteps is not None and operator.index(supersteps) < 0:
            raise ValueError("supersteps cannot be negative")
        kinds = self._prepare(name, all_arguments(self._declaration, name, arguments))
        ids = None if start is None else distinct_ids(start, self.num_vertices)
        first, where_name = self._loop.superstep, property_name(self._declaration, where)
        call = StepCall(name, kinds, first, self._repeats[name], where_name, ids)
        self._repeats[name] += 1

        facts = repr((call[:5], supersteps, self._master.values)).encode()
        digest = xxhash.xxh3_64_hexdigest(facts + (b"all" if ids is None else ids.tobytes()))
        return call, f"{name} {digest}"

    def _prepare(self, name: str, arguments: dict[str, Any]) -> Kinds:
        """Gives the loop the step's features, and packs its arguments beside the shared values."""
        kinds = kinds_of(self._declaration, name, arguments)
        if (name, kinds) not in self._programs:
            self._programs[name, kinds] = step_program(self._code, name, kinds)
        declaration, self._loop.phases.features = self._programs[name, kinds]
        self._master.arguments = {}
        if arguments:
            layout = declaration.shared[ARGUMENTS].layout
            self._master.arguments = {ARGUMENTS: layout.pack(tuple(arguments.values()))}
        self._master.set_values({})
        return kinds

    def _recorded(self, asked: str) -> dict[str, Any] | None:
        """The answer from the checkpoint, if this step had finished by then."""
        if not (self._saved and self._saved.steps):
            return None
        steps, number = self._saved.steps, len(self._finished)
        answer: dict[str, Any] = (
            steps["finished"][number] if number < len(steps["finished"]) else steps["running"]
        )
        if answer["asked"] != asked:
            now, before = asked.split()[0], answer["asked"].split()[0]
            other = f"{now} where it had asked for {before}" if now != before else f"{now} with other values"
            raise JobFailed(
                f"{self._code.name}: after a recovery, run asked for the step {other}. {REPEATABLE}"
            )
        return answer if number < len(steps["finished"]) else None

    def _answer(self, call: StepCall, asked: str, supersteps: int | None) -> dict[str, Any]:
        """Runs a step from its start, or from the checkpoint."""
        master, loop, aggregators = self._master, self._loop, self._declaration.aggregators
        saved, self._saved = self._saved, None
        if saved and saved.steps:
            answer, loop.superstep = dict(saved.steps["running"]), saved.superstep
            master.set_values(saved.values)
            totals = _from_hex(answer["totals"])
        else:
            reports = loop.phases.begin_step(self._link.barrier, master.values, call)
            is_quiet = not any(report.awake for report in reports)
            answer = {
                "asked": asked,
                "vertices": sum(report.active for report in reports),
                "converged": is_quiet,
            }
            totals = {name: own.layout.pack(own.initial) for name, own in aggregators.items()}
        master.totals = {name: own.layout.unpack(totals[name]) for name, own in aggregators.items()}

        def so_far() -> dict[str, Any]:
            answer["totals"] = {
                name: own.layout.pack(master.totals[name]).hex() for name, own in aggregators.items()
            }
            answer["supersteps"] = loop.superstep - call.first
            return {"finished": self._finished, "running": answer, "call": call[:4]}

        end = self._end if supersteps is None else min(self._end, call.first + supersteps)
        if not answer["converged"] and loop.superstep < end:
            record, answer["converged"] = loop.run(end, so_far)
            assert record is not None
            loop.report(record, so_far)
        so_far()
        return answer

    def _begin_iteration(self, call: StepCall, asked: str) -> dict[str, Any]:
        self._master.totals = {}
        if self._saved and self._saved.steps:
            return dict(copy.deepcopy(self._saved.steps["running"]))
        reports = self._loop.phases.begin_step(self._link.barrier, self._master.values, call)
        return {"asked": asked, "aggregates": [], "converged": not any(report.awake for report in reports)}

    def _next_superstep(self, call: StepCall, answer: dict[str, Any]) -> None:
        master, loop = self._master, self._loop
        if self._saved:
            raise JobFailed(
                f"{self._code.name}: after a recovery, run went on with {call.name}. {REPEATABLE}"
            )
        if loop.superstep == self._end:
            raise _Leaving(None)
        record, answer["converged"] = loop.run(loop.superstep + 1)
        assert record is not None
        answer["aggregates"].append([master.values[name].hex() for name in self._declaration.aggregators])
        loop.report(record, lambda: {"finished": self._finished[:-1], "running": answer, "call": call[:4]})

    def _end_replay_if_caught_up(self, call: StepCall) -> None:
        if (saved := self._saved) and self._loop.superstep == saved.superstep:
            if self._master.values != saved.values:
                raise JobFailed(
                    f"{self._code.name}: after a recovery, run gave {call.name} other values. {REPEATABLE}"
                )
            self._saved = None


@contextlib.contextmanager
def _leaving_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _Leaving(error) from None


def _from_hex(values: Mapping[str, str]) -> dict[str, bytes]:
    return {name: bytes.fromhex(text) for name, text in values.items()}
