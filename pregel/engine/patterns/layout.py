"""Lays out a planned search as the flat arrays that the compiled search reads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.engine.patterns.codes import NULL, Codes, joint_ranks, own_codes
from pregel.engine.patterns.conditions import Comparison, Formula
from pregel.engine.patterns.edge_lists import EDGE, ListSpec, PartitionList
from pregel.engine.patterns.flat_plan import (
    BOUND,
    MARK_BITS,
    NONE,
    Check,
    FlatPlan,
    Frame,
    Marking,
    State,
    Step,
    Test,
    as_records,
)
from pregel.engine.patterns.index import Index
from pregel.engine.patterns.joined_lists import JoinedLists
from pregel.engine.patterns.names import KEY
from pregel.engine.patterns.pattern import GREATER, LESS
from pregel.engine.patterns.planning import RANK, PlannedStep, PlannedTest


class _Operand(NamedTuple):
    """One side of a comparison, for all the edges of a list or all the vertices that pass a filter."""

    formula: Formula
    spec: ListSpec | None
    filtered_vertex: int | None


class Layout:
    def __init__(self, index: Index, outputs: Sequence[int]) -> None:
        self._index, self._vertices = index, len(index.conditions.pattern.vertices)
        self._spec_of_edge = {step.edge: step.spec for step in index.steps}
        tested = [spec for step in index.steps for test in step.tests for spec in (test.spec, test.second)]
        self._specs = list(dict.fromkeys(filter(None, [*self._spec_of_edge.values(), *tested])))
        self.lists = JoinedLists(index, self._specs)
        offsets, neighbors = self.lists.offsets, self.lists.neighbors
        self._starts: list[int] = offsets[:, 0].tolist()
        self.first_edges = int(offsets[0, -1])  # The first step's list is the first.

        filtered = [vertex for vertex in index.passing if vertex != index.steps[0].source]
        self._filter_bits = {vertex: BOUND << place for place, vertex in enumerate(filtered, 1)}
        self._markings: dict[PlannedTest, int] = {}
        self._codes: list[Codes] = []  # the parts of the plan's `cells`
        self._own_starts: dict[_Operand, int | None] = {}
        self._tests: list[Test] = []
        self._checks: list[Check] = []
        steps = as_records(Step, list(map(self._add_step, index.steps)))
        tests, checks = as_records(Test, self._tests), as_records(Check, self._checks)
        cells = self._joined_codes()
        self.plan = FlatPlan(steps, tests, checks, np.array(outputs, np.int64), offsets, neighbors, cells)
        self._codes.clear()

    def new_state(self) -> State:
        index = self._index
        kind = np.uint8 if 1 + len(self._filter_bits) + len(self._markings) <= 8 else np.uint16
        marks = index.budget.for_edges(index.graph.vertices, kind)
        marks.fill(0)
        for vertex, bit in self._filter_bits.items():
            marks |= index.passing[vertex] * kind(bit)
        frames = as_records(Frame, [(0,) * len(Frame._fields)] * len(index.steps))
        markings = as_records(Marking, [Marking(NONE, 0, NONE, 0)] * len(self._markings))
        bound = np.zeros(self._vertices + len(index.conditions.pattern.edges) + 1, np.int64)
        return State(frames, markings, marks, bound)

    def list_of(self, edge: int) -> tuple[list[PartitionList], int]:
        """The list in which the search finds an edge of the pattern, and the list's first position."""
        spec = self._spec_of_edge[edge]
        return self._index.lists(spec), self._starts[self._specs.index(spec)]

    def _joined_codes(self) -> Codes:
        parts = self._codes
        ends = np.cumsum([0, *map(len, parts)])
        whole = self._index.budget.for_edges(int(ends[-1]), np.int64)
        self._index.map(lambda at: np.copyto(whole[ends[at] : ends[at + 1]], parts[at]), range(len(parts)))
        return whole

    def _add_step(self, step: PlannedStep) -> Step:
        first_test, first_check = len(self._tests), len(self._checks)
        self._tests += map(self._test, step.tests)
        checks = list(map(self._check, step.comparisons))
        # The scan tests one cell against a range, which cells that were bound earlier give.
        newly_bound = (step.edge, step.vertex) if step.extends else (step.edge,)
        ranges = [own for own in checks if own.right not in newly_bound and own.outcomes != LESS | GREATER]
        ranges = [
            own for own in ranges if (own.left, own.left_start) == (ranges[0].left, ranges[0].left_start)
        ]
        self._checks += ranges + [own for own in checks if own not in ranges]
        return Step(
            step.edge,
            self._specs.index(step.spec),
            step.source,
            step.vertex,
            step.extends,
            self._filter_bits.get(step.vertex, 0),
            first_test,
            len(self._tests),
            first_check,
            first_check + len(ranges),
            len(self._checks),
        )

    def _test(self, test: PlannedTest) -> Test:
        marking = self._markings.setdefault(test, len(self._markings))
        place = 1 + len(self._filter_bits) + marking
        second = self._specs.index(test.second) if test.second else NONE
        bit = 1 << place if place < MARK_BITS else 0
        return Test(test.anchor, self._specs.index(test.spec), second, test.is_wanted, bit, marking)

    def _check(self, comparison: Comparison) -> Check:
        sides = comparison.left, comparison.right
        elements = [side.inputs[0].element for side in sides]
        operands = list(map(self._operand, sides, elements))
        left, right = map(self._own_start, operands)
        if left is None or right is None:
            left, right = map(self._add_codes, operands, joint_ranks(*map(self._values, operands)))
        return Check(elements[0], left, comparison.outcomes, elements[1], right)

    def _operand(self, side: Formula, element: int) -> _Operand:
        formula = side.renumbered({element: EDGE})
        if element >= self._vertices:
            return _Operand(formula, self._spec_of_edge[element], None)
        # A formula may fail on the vertices that the filter is there to keep from it.
        return _Operand(formula, None, element if formula.select and element in self._index.passing else None)

    def _own_start(self, operand: _Operand) -> int | None:
        """Where the operand's codes start, if it has codes that serve for any comparison."""
        if operand not in self._own_starts:
            codes = self._index.map(own_codes, self._values(operand))
            has_codes = all(part is not None for part in codes)
            self._own_starts[operand] = self._add_codes(operand, codes) if has_codes else None
        return self._own_starts[operand]

    def _values(self, operand: _Operand) -> list[pa.Array]:
        index, evaluator, formula = self._index, self._index.evaluator, operand.formula
        if operand.spec:

            def of_partition(edges: PartitionList) -> list[pa.Array]:
                return evaluator.values(formula, edges.reader(evaluator), len(edges.neighbors))

            return [part for parts in index.map(of_partition, index.lists(operand.spec)) for part in parts]
        slots = self._slots(operand)
        if formula.inputs[0].column == RANK:
            return [evaluator.vertex_cells(KEY, slots).cast(pa.int64())]
        return evaluator.values(formula, index.vertex_reader(slots), len(slots))

    def _slots(self, operand: _Operand) -> NDArray[np.int64]:
        if operand.filtered_vertex is None:
            return np.arange(self._index.graph.vertices)
        return np.flatnonzero(self._index.passing[operand.filtered_vertex])

    def _add_codes(self, operand: _Operand, codes: list[Codes]) -> int:
        """Returns what the search adds to a slot or a position, to find its cell."""
        start = sum(map(len, self._codes))
        if operand.filtered_vertex is not None:
            by_slot = np.full(self._index.graph.vertices, NULL)
            by_slot[self._slots(operand)] = np.concatenate(codes)
            codes = [by_slot]
        self._codes += codes
        return start - self._starts[self._specs.index(operand.spec)] if operand.spec else start
