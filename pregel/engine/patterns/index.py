"""Prepares a search on one worker: it filters the graph, plans the steps, and lays out what they read.

Nothing here depends on the worker or its threads, so all workers arrive at the same plan and positions.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.engine.memory import MemoryBudget
from pregel.engine.patterns import planning
from pregel.engine.patterns.cells import Evaluator, Reader
from pregel.engine.patterns.conditions import Conditions
from pregel.engine.patterns.edge_lists import Flags, ListSpec, PartitionList, filtered
from pregel.engine.patterns.names import KEY, Reference
from pregel.engine.patterns.ordering import Factor, binding_order
from pregel.engine.patterns.pattern import EQUAL
from pregel.engine.threads import ThreadPool

_SAMPLE_EDGES = 1 << 13


class Index:
    """The planned `steps`, with the lists that they follow and the vertices that pass each filter."""

    def __init__(self, conditions: Conditions, pool: ThreadPool, budget: MemoryBudget) -> None:
        self.conditions, self.pool, self.budget = conditions, pool, budget
        self.evaluator, self.graph = Evaluator(conditions), conditions.table.graph
        self._lists: dict[ListSpec, list[PartitionList]] = {}
        self.ranks: NDArray[Any] = conditions.table.ids
        self.passing = self._filter_vertices()  # by pattern vertex, if it has a filter: a flag for each slot
        self.clique = planning.clique_by_keys(conditions)
        if self.clique:
            order = tuple(range(len(self.clique)))
            planner = planning.Planner(conditions, {(vertex, vertex + 1) for vertex in order[:-1]})
            self.ranks = self._ranks_by_degree()
        else:
            planner = planning.Planner(conditions, conditions.ordered)
            order = binding_order(conditions.pattern, self._factors(planner))
        self.steps = planner.steps(order, is_root_filtered=order[0] in self.passing)

    @property
    def fingerprint(self) -> str:
        """Positions mean the same in two searches of one graph if these are equal."""
        return storage.digest({"steps": repr(self.steps), "clique": self.clique})

    def lists(self, spec: ListSpec) -> list[PartitionList]:
        if spec not in self._lists:
            owners = None if spec.owner is None else self.passing[spec.owner]

            def build(partition: int) -> PartitionList:
                stored = PartitionList(self.conditions.table, partition, spec.kind, self.budget)
                return filtered(stored, spec, owners, self.ranks, self.evaluator)

            self._lists[spec] = self.map(build, range(self.graph.partitions))
        return self._lists[spec]

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        """Calls the function for each part of the graph, on threads unless the graph is tiny."""
        return self.pool.map(function, items, work=self.graph.vertices + self.graph.edges)

    def vertex_reader(self, slots: NDArray[Any]) -> Reader:
        def read(reference: Reference, rows: slice) -> pa.Array:
            column = KEY if reference.column == planning.RANK else reference.column
            return self.evaluator.vertex_cells(column, slots[rows])

        return read

    def _filter_vertices(self) -> dict[int, Flags]:
        """A loop, or its absence, counts as a filter too."""
        pattern, passing = self.conditions.pattern, {}
        for vertex, formula in self.conditions.filters.items():
            if vertex < len(pattern.vertices):

                def passes(block: slice, formula: Any = formula) -> Flags:
                    slots = np.arange(block.start, block.stop)
                    return self.evaluator.passes(formula, self.vertex_reader(slots), len(slots))

                passing[vertex] = np.concatenate(self.map(passes, self.pool.ranges(self.graph.vertices)))
        for edges, is_wanted in (pattern.edges, True), (pattern.absent, False):
            for vertex in {edge.source for edge in edges if edge.source == edge.target}:
                passing[vertex] = passing.get(vertex, True) & (self._has_loop == is_wanted)
        return passing

    @functools.cached_property
    def _has_loop(self) -> Flags:
        return np.concatenate([np.diff(part.offsets) > 0 for part in self.lists(ListSpec("loops"))])

    def _ranks_by_degree(self) -> NDArray[np.int64]:
        graph = self.graph
        sides = [[np.diff(graph.offsets(p, side)) for p in range(graph.partitions)] for side in graph.sides]
        degrees = np.sum(list(map(np.concatenate, sides)), axis=0)
        return np.asarray(degrees.clip(max=2**30) << 32 | np.arange(graph.vertices))

    def _factors(self, planner: planning.Planner) -> list[Factor]:
        """Estimates as if the edges were spread evenly, and the conditions were independent."""
        conditions, graph, pattern = self.conditions, self.graph, self.conditions.pattern
        scopes = [frozenset([vertex]) for vertex in range(len(pattern.vertices))]
        counts = {vertex: max(float(flags.sum()), 0.5) for vertex, flags in self.passing.items()}
        factors = [Factor(scope, counts.get(vertex, graph.vertices)) for vertex, scope in enumerate(scopes)]
        for element, edge in enumerate(pattern.edges, len(pattern.vertices)):
            scopes.append(ends := frozenset([edge.source, edge.target]))
            if len(ends) == 2:
                entries = max(graph.edges, 1) * (1 if graph.directed and edge.is_directed else 2)
                share = self._passing_share(planner.spec(element, edge.source))
                factors.append(Factor(ends, share * entries / max(graph.vertices, 1) ** 2))
        factors += [Factor(frozenset(pair), 0.5) for pair in sorted(conditions.ordered)]
        for left, outcomes, right in conditions.comparisons:
            scope = scopes[left.inputs[0].element] | scopes[right.inputs[0].element]
            factors.append(Factor(scope, 0.05 if outcomes == EQUAL else 0.5))
        return factors

    def _passing_share(self, spec: ListSpec) -> float:
        """The share of a sample of edges that pass the list's filter."""
        if spec.filter is None:
            return 1
        edges = PartitionList(self.conditions.table, 0, "out", self.budget)
        size = min(len(edges.neighbors), _SAMPLE_EDGES)
        passed = np.count_nonzero(self.evaluator.passes(spec.filter, edges.reader(self.evaluator), size))
        return (int(passed) + 1) / (size + 1)
