"""What an algorithm's `run` is handed: the job, and the contracted graphs that it asks for."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pregel.engine.master.step_calls import member_name
from pregel.engine.master.steps import StepRequest, StepRunner
from pregel.engine.protocol import Operation, Phase, Progress
from pregel.program import Property, Sets, StepRun

INTEGER_PROPERTY = "a Property of int or VertexId"


class StepGraph:
    """The workers keep a contracted graph for as long as `run` holds this object."""

    def __init__(self, runner: StepRunner, number: int, num_vertices: int) -> None:
        self._runner, self._number, self.num_vertices = runner, number, num_vertices
        runner.graphs[number] = self

    def run(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        supersteps: int | None = None,
        **arguments: Any,
    ) -> StepRun:
        return self._runner.run(StepRequest(self._number, step, where, start, arguments), supersteps)

    def iterate(
        self,
        step: Callable[..., None],
        /,
        where: Property[bool] | None = None,
        start: Iterable[int] | None = None,
        **arguments: Any,
    ) -> Iterator[int]:
        yield from self._runner.iterate(StepRequest(self._number, step, where, start, arguments))

    def contract(self, by: Property[Any] | Sets, summed: Iterable[Property[Any]] = ()) -> "StepGraph":
        names = [self._name(by, f"contract takes Sets or {INTEGER_PROPERTY}", int, bool, Sets)]
        names += [
            self._name(member, "summed takes properties of int or float", int, float) for member in summed
        ]
        operation = Operation(self._number, tuple(names), made=self._runner.new_graph_number())
        phases = Phase.SHARE_CELLS, Phase.SEND_EDGES, Phase.MERGE_EDGES
        return StepGraph(self._runner, operation.made, self._runner.operate("contract", operation, *phases))

    def carry_down(self, *properties: Property[Any]) -> None:
        names = tuple(self._name(member, "carry_down takes properties", Property) for member in properties)
        self._runner.operate(
            "carry_down", Operation(self._number, names), Phase.SHARE_CELLS, Phase.CARRY_DOWN
        )

    def label_groups(self, labels: Property[Any]) -> None:
        name = self._name(labels, f"label_groups takes {INTEGER_PROPERTY}", int)
        self._runner.operate("label_groups", Operation(self._number, (name,)), Phase.LABEL_GROUPS)

    def _name(self, member: Any, refusal: str, *kinds: type) -> str:
        return member_name(self._runner.declaration, member, refusal, *kinds)


class StepJob(StepGraph):
    def __init__(self, runner: StepRunner, num_vertices: int, report: Callable[[Progress], None]) -> None:
        super().__init__(runner, 0, num_vertices)
        self._report = report
        self.summary: dict[str, Any] = {}
        self.converged: bool | None = True
        self.warnings: list[str] = []

    def separate(self, sets: Sets) -> None:
        name = self._name(sets, "separate takes Sets", Sets)
        self._runner.operate("separate", Operation(self._number, (name,)), Phase.SEPARATE)

    def warn(self, text: str) -> None:
        self.warnings.append(str(text))

    def progress(self, stage: str, done: int, total: int, unit: str = "rounds") -> None:
        self._report(Progress(str(stage), operator.index(done), operator.index(total), str(unit)))
