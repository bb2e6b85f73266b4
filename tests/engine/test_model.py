"""When each effect becomes visible, as docs/programs.md states it.

One scripted program plays every scene, so that it is compiled once. It also runs uncompiled.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import networkx as nx
import pytest

from pregel import Aggregator, Max, Min, Shared, Sum, VertexId, VertexProgram
from tests.engine.running import run, store

ORDER, WAKE, SIDES, TWICE, FINISH, REMOVE, CUT, TOTALS, HALT, EDGES = range(10)


class Log(NamedTuple):
    """Each field but the last gets one decimal digit for each time that the vertex computes."""

    steps: int
    heard: int
    outs: int
    ins: int
    extra: float


class Best(NamedTuple):
    score: float
    who: VertexId


def times(a, b):
    return a * b


@dataclass(frozen=True)
class Scene(VertexProgram[Log, int]):
    scene: int
    actor: VertexId | None = None
    other: VertexId | None = None
    direction: Literal["out", "in", "both"] = "out"

    total = Sum(int)
    least = Min(float)
    best = Max(Best)
    product = Aggregator(int, 1, times)
    doubled = Shared(int)

    def compute(self, vertex, messages):
        old, step = vertex.value, vertex.superstep
        acting = vertex.id == self.actor
        extra = old.extra
        if self.scene == ORDER and step == 0:
            vertex.send((vertex.id + 1) % vertex.num_vertices, vertex.id + 1)
        elif self.scene in (WAKE, SIDES, TWICE) and acting and step == 0:
            vertex.send_to_neighbors(1, self.direction)
            if self.scene == TWICE:
                vertex.send_to_neighbors(2)
                vertex.send(self.other, 4)
        elif self.scene in (FINISH, REMOVE, CUT) and step < 2:
            vertex.send_to_neighbors(1)
            self.mutate(vertex, acting and step == 0)
        elif self.scene in (TOTALS, HALT):
            extra = extra * 100 + self.total.value + self.doubled.value
            if step == 0:
                self.total.add(vertex.id + 1)
                self.least.add(vertex.id + 0.5)
                self.best.add(Best(vertex.id % 2, vertex.id))
                self.product.add(vertex.id + 2)
        elif self.scene == EDGES and step == 0:
            for edge in vertex.edges:
                extra += edge.weight * (edge.target + 1) * vertex.has_edge(edge.target)
            for edge in vertex.in_edges:
                extra += 1000 * edge.weight * (edge.source + 1) * vertex.has_edge(edge.source, "in")
        if self.scene in (REMOVE, CUT):
            extra = extra * 10 + len([edge for edge in vertex.edges]) + vertex.has_edge(self.other)  # noqa: C416
        vertex.value = Log(
            old.steps * 10 + step + 1,
            old.heard * 10 + sum(messages),
            old.outs * 10 + vertex.out_degree,
            old.ins * 10 + vertex.in_degree,
            extra,
        )
        if self.scene in (WAKE, EDGES) or step >= 2:
            vertex.vote_to_halt()

    def mutate(self, vertex, now):
        if now and self.scene == FINISH:
            vertex.finish()
        elif now and self.scene == REMOVE:
            vertex.remove()
        elif now:
            vertex.remove_edge(self.other)
            vertex.remove_edge(self.other)

    def coordinate(self, step):
        self.doubled.value = 2 * self.total.value
        step.summary.setdefault("totals", []).append(self.total.value)
        if self.scene == HALT:
            step.halt()


@dataclass(frozen=True)
class CombinedScene(Scene):
    def combine(self, a, b):
        return a + b


@dataclass(frozen=True)
class UncompiledScene(Scene):
    def compute(self, vertex, messages):
        import fractions

        assert fractions.Fraction(vertex.id) < vertex.num_vertices
        Scene.compute(self, vertex, messages)


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """a -> b -> c -> a, a -> c, and d alone."""
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([("a", "b", 0.5), ("b", "c", 2), ("c", "a", 0), ("a", "c", 4)])
    graph.add_node("d")
    return store(tmp_path_factory.mktemp("graph"), graph)


@pytest.fixture(params=[Scene, CombinedScene, UncompiledScene])
def play(request, graph, engine, delivery):
    def play(*arguments, **options):
        program = request.param(*arguments)
        done = run(
            graph, program, engine=engine, workers=2, compiled=request.param is not UncompiledScene, **options
        )
        for column in Log._fields:
            setattr(done, column, done.table[column].to_pylist())
        return done

    return play


def test_a_message_is_seen_in_the_next_superstep_and_only_then(play):
    assert play(ORDER).heard == [40, 10, 20, 30]


@pytest.mark.slow
def test_a_message_wakes_a_halted_vertex_and_the_job_ends_when_none_is_in_flight(play):
    done = play(WAKE, "b")
    assert done.steps == [1, 1, 12, 1]
    assert [(record.active, record.messages) for record in done.records] == [(4, 1), (1, 0)]
    assert done.outcome[:2] == (2, True)


@pytest.mark.slow
def test_a_broadcast_follows_its_direction(play):
    assert play(SIDES, "a", None, "in").heard == [0, 0, 10, 0]
    assert play(SIDES, "a", None, "both").heard == [0, 10, 20, 0]


@pytest.mark.slow
def test_all_that_a_vertex_sends_in_one_superstep_arrives(play):
    assert play(TWICE, "a", "c").heard == [0, 30, 70, 0]


@pytest.mark.slow
def test_a_finished_vertex_never_computes_again_but_what_it_sent_arrives(play):
    done = play(FINISH, "a")
    assert done.steps == [1, 123, 123, 123]
    assert done.heard == [0, 10, 21, 0]
    assert done.ins == [1, 111, 222, 0]


@pytest.mark.slow
def test_a_removed_vertex_loses_its_edges_at_the_barrier(play):
    done = play(REMOVE, "a", "a")
    assert done.steps == [1, 123, 123, 123]
    assert done.heard == [0, 10, 21, 0]
    assert (done.outs, done.ins) == ([2, 111, 100, 0], [1, 100, 211, 0])
    assert done.extra == [2, 111, 200, 0]


@pytest.mark.slow
def test_a_removed_edge_carries_this_supersteps_message_and_no_later_one(play):
    done = play(CUT, "a", "c")
    assert done.heard == [11, 11, 21, 0]
    assert (done.outs, done.ins) == ([211, 111, 111, 0], [111, 111, 211, 0])
    assert done.extra == [311, 222, 111, 0]


def test_aggregates_last_one_superstep_and_the_hook_runs_between(play):
    done = play(TOTALS)
    assert done.extra == [(10 + 20) * 100] * 4
    assert done.outcome.summary == {"totals": [10, 0, 0]}
    first, second = (record.aggregates for record in done.records[:2])
    assert first == {"total": 10, "least": 0.5, "best": {"score": 1, "who": 3}, "product": math.factorial(5)}
    assert (second["total"], second["least"], second["product"]) == (0, None, 1)


@pytest.mark.slow
def test_the_hook_halts_and_max_supersteps_does_not_look_like_convergence(play):
    assert play(HALT).outcome[:2] == (1, True)
    assert play(TOTALS, max_supersteps=2).outcome[:2] == (2, False)
    assert play(TOTALS, max_supersteps=3).outcome[:2] == (3, True)


@pytest.mark.slow
def test_edges_have_ends_and_weights(play):
    assert play(EDGES).extra == [0.5 * 2 + 4 * 3, 2 * 3 + 500, 1000 * (4 + 2 * 2), 0]


@dataclass(frozen=True)
class Shedding(VertexProgram[float, int]):
    """Vertex 0 drops an edge whose weight it has counted. Vertex 1 finishes, and then only votes to halt."""

    def compute(self, vertex, messages):
        vertex.value = 100 * vertex.value + vertex.out_weight
        if vertex.superstep == 0 and vertex.id == 0:
            vertex.remove_edge(2)
            vertex.send(1, 0)
            return
        if vertex.id == 1:
            vertex.finish()
        vertex.vote_to_halt()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("weighted", "expected"), [(True, {0: 803, 1: 7, 2: 0}), (False, {0: 201, 1: 1, 2: 0})]
)
def test_a_removed_edge_stops_weighing_and_a_vote_does_not_undo_finishing(tmp_path, weighted, expected):
    graph = nx.DiGraph([(0, 1, {"weight": 3}), (0, 2, {"weight": 5}), (1, 2, {"weight": 7})])
    assert (
        run(store(tmp_path, graph if weighted else nx.DiGraph(list(graph.edges))), Shedding()).rows
        == expected
    )
