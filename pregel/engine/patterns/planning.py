"""Turns a pattern, its conditions and an order of its vertices into the steps of a search."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from pregel.engine.patterns.conditions import Comparison, Conditions, Formula
from pregel.engine.patterns.edge_lists import EDGE, NEIGHBOR, OWNER, PLACE, ListSpec
from pregel.engine.patterns.names import Reference
from pregel.engine.patterns.pattern import EQUAL, GREATER, LESS, PatternEdge

RANK = "\0rank"  # No column has this name. It stands for a vertex's id, which has the order of its key.


class PlannedTest(NamedTuple):
    """See `flat_plan.Test`."""

    anchor: int
    spec: ListSpec
    second: ListSpec | None
    is_wanted: bool


class PlannedStep(NamedTuple):
    """See `flat_plan.Step`. The left side of each comparison is an element that the step binds."""

    edge: int
    spec: ListSpec
    source: int
    vertex: int
    extends: bool
    tests: list[PlannedTest]
    comparisons: list[Comparison]


def transitive(pairs: set[tuple[int, int]]) -> set[tuple[int, int]]:
    more = {(first, last) for first, middle in pairs for other, last in pairs if middle == other}
    return pairs if more <= pairs else transitive(pairs | more)


def clique_by_keys(conditions: Conditions) -> list[int] | None:
    """The vertices in the order of their keys, if the query asks for each clique once and for nothing else.

    Any order of the graph's vertices then finds each clique once. The order by degree does so fastest,
    because it leaves every vertex with a short list.
    """
    pattern, ordered = conditions.pattern, transitive(conditions.ordered)
    vertices = range(len(pattern.vertices))
    pairs = list(itertools.combinations(vertices, 2))
    has_directions = conditions.table.graph.directed and any(edge.is_directed for edge in pattern.edges)
    has_conditions = pattern.absent or conditions.filters or conditions.comparisons or conditions.rest
    reads_edges = any(element not in vertices for element, _ in conditions.selected.values())
    if len(vertices) < 3 or has_directions or has_conditions or reads_edges:
        return None
    joined = sorted(tuple(sorted((edge.source, edge.target))) for edge in pattern.edges)
    if not joined == pairs == sorted(tuple(sorted(pair)) for pair in ordered):
        return None
    return sorted(vertices, key=lambda vertex: sum(later == vertex for _, later in ordered))


class Planner:
    def __init__(self, conditions: Conditions, ordered: set[tuple[int, int]]) -> None:
        """`ordered` has the pairs of vertices whose first must have the lower rank."""
        self._conditions, self._pattern, self._graph = conditions, conditions.pattern, conditions.table.graph
        self._edges = dict(enumerate(self._pattern.edges, len(self._pattern.vertices)))
        self._given_order, self._ordered = ordered, transitive(ordered)

    def steps(self, order: Sequence[int], is_root_filtered: bool) -> list[PlannedStep]:
        root, edges = order[0], self._edges
        loops = {own: edge.source for own, edge in edges.items() if edge.source == edge.target}
        steps = []
        for place, vertex in enumerate(order[1:], 1):
            # Reading the list of the latest vertex lets the marks of the earlier ones last longer.
            (edge, source), *closing = [
                (own, earlier)
                for earlier in reversed(order[:place])
                for own in self._joining(earlier, vertex)
            ]
            tests = [PlannedTest(anchor, self.spec(own, anchor), None, True) for own, anchor in closing]
            tests = (tests or self._lookahead(order, place, source)) + self._absent(order[:place], vertex)
            steps.append(PlannedStep(edge, self.spec(edge, source), source, vertex, True, tests, []))
            closing = [(own, anchor) for own, anchor in closing if self._must_be_bound(own)]
            steps += [self._closing(own, anchor, vertex) for own, anchor in closing]
            looped = (vertex, root) if place == 1 else (vertex,)
            steps += [self._closing(own, at, at) for own, at in loops.items() if at in looped]
        steps = steps or [self._closing(own, root, root) for own in loops]
        steps = steps or [PlannedStep(1, ListSpec("itself"), root, root, False, [], [])]
        if is_root_filtered:
            steps[0] = steps[0]._replace(spec=steps[0].spec._replace(owner=root))
        self._place_comparisons(steps, root)
        return steps

    def spec(self, element: int, owner: int) -> ListSpec:
        """The list in which one end of an edge finds it."""
        edge, formula = self._edges[element], self._conditions.filters.get(element)
        neighbor = edge.target if owner == edge.source else edge.source
        roles = {element: EDGE, neighbor: NEIGHBOR, owner: OWNER}
        spec = self._unfiltered(edge, owner)._replace(order=self._order_of(owner, neighbor))
        return spec._replace(filter=formula.renumbered(roles)) if formula else spec

    def _unfiltered(self, edge: PatternEdge, owner: int) -> ListSpec:
        if edge.source == edge.target:
            return ListSpec("loops")
        if not self._graph.directed:
            return ListSpec("out")
        return ListSpec("both" if not edge.is_directed else "out" if owner == edge.source else "in")

    def _order_of(self, first: int, second: int) -> int:
        """It is 0 if the ranks are free, and also if the conditions contradict each other."""
        return ((first, second) in self._ordered) - ((second, first) in self._ordered)

    def _joining(self, first: int, second: int) -> list[int]:
        return [own for own, edge in self._edges.items() if {edge.source, edge.target} == {first, second}]

    def _closing(self, edge: int, source: int, vertex: int) -> PlannedStep:
        return PlannedStep(edge, self.spec(edge, source), source, vertex, False, [], [])

    def _absent(self, bound: Sequence[int], vertex: int) -> list[PlannedTest]:
        return [
            PlannedTest(anchor, self._unfiltered(edge, anchor), None, False)
            for edge, anchor in itertools.product(self._pattern.absent, bound)
            if {edge.source, edge.target} == {anchor, vertex}
        ]

    def _lookahead(self, order: Sequence[int], place: int, source: int) -> list[PlannedTest]:
        """A test that a later vertex can join this one to an earlier one. So a ring is met halfway."""
        for anchor, later in itertools.product(order[:place], order[place + 1 :]):
            first, second = self._joining(anchor, later), self._joining(later, order[place])
            if first and second and anchor != source:
                return [PlannedTest(anchor, self.spec(first[0], anchor), self.spec(second[0], later), True)]
        return []

    def _must_be_bound(self, element: int) -> bool:
        """Whether it is not enough to know that such an edge exists."""
        conditions, edge = self._conditions, self._edges[element]
        formulas = [side for left, _, right in self._comparisons() for side in (left, right)]
        inputs = [reference for own in (*formulas, conditions.rest) if own for reference in own.inputs]
        is_read = any(own == element for own, _ in (*inputs, *conditions.selected.values()))
        may_repeat = self._graph.repeats == "keep" or self._unfiltered(edge, edge.source).kind == "both"
        return is_read or may_repeat

    def _comparisons(self) -> list[Comparison]:
        """The filter's own, those of ranks that no list makes, and those that keep edges apart."""

        def cell(element: int, column: str) -> Formula:
            return Formula(None, (Reference(element, column),))

        comparisons = list(self._conditions.comparisons)
        for first, second in sorted(self._given_order):
            if not (self._joining(first, second) and self._order_of(first, second)):
                comparisons.append(Comparison(cell(first, RANK), LESS, cell(second, RANK)))
        for (first, edge), (second, other) in itertools.combinations(self._edges.items(), 2):
            are_opposite = self._graph.directed and edge.is_directed and other.is_directed
            are_opposite = are_opposite and edge.source != other.source
            if second in self._joining(edge.source, edge.target) and not are_opposite:
                comparisons.append(Comparison(cell(first, PLACE), LESS | GREATER, cell(second, PLACE)))
        return comparisons

    def _place_comparisons(self, steps: list[PlannedStep], root: int) -> None:
        """Gives each comparison to the step that binds the later of its two elements."""
        depths = {root: -1}
        for depth, step in enumerate(steps):
            depths = {step.edge: depth, step.vertex: depth} | depths
        for left, outcomes, right in self._comparisons():
            left_depth, right_depth = (depths[side.inputs[0].element] for side in (left, right))
            if left_depth < right_depth:
                mirrored = (
                    outcomes & EQUAL | GREATER * bool(outcomes & LESS) | LESS * bool(outcomes & GREATER)
                )
                left, outcomes, right = right, mirrored, left
            steps[max(left_depth, right_depth)].comparisons.append(Comparison(left, outcomes, right))
