"""What values start as, and which arrays fit them."""

from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest

from pregel import Aggregator, Array, BadParameter, GASProgram, JobFailed, Shared, VertexProgram
from tests.engine.running import Run, run, store

pytestmark = pytest.mark.slow


class State(NamedTuple):
    plain: int
    count: int = 7
    weight: float = 2
    items: Array[float] = np.array([1, 2])


class Counting(VertexProgram[State, int]):
    given = Shared(State)

    def compute(self, vertex, messages):
        own, next_id = vertex.value, (vertex.id + 1) % vertex.num_vertices
        own.items[0] += vertex.id
        if vertex.id % 2 == 0:
            count = own.count + 10 * vertex.value_of(next_id).count + 100 * self.given.value.count
            vertex.value = own._replace(count=count)
        if vertex.superstep == 1:
            vertex.vote_to_halt()


class Crash(Exception):
    pass


def crash(_):
    raise Crash


@pytest.mark.parametrize("workers", [1, 2])
def test_values_their_copies_and_shared_values_start_at_a_named_tuples_defaults(tmp_path, workers):
    graph = store(tmp_path, nx.path_graph(6), partitions=2)
    expected = {v: (0, 7 if v % 2 else 7 + 2 * 770, 2.0, [1.0 + 2 * v, 2.0]) for v in range(6)}
    assert run(graph, Counting(), workers=workers).rows == expected

    stopped = Run(graph, Counting(), checkpoint_every=1, at={0: crash}, workers=workers)
    with pytest.raises(Crash):
        stopped.go()
    resumed = run(graph, Counting(), folder=stopped.plan.folder, workers=3 - workers)
    assert (resumed.resumed_from, resumed.rows) == (1, expected)


def test_a_gathering_program_starts_at_the_defaults(tmp_path):
    class Seven(NamedTuple):
        total: int = 0
        own: int = 7

    class Gathering(GASProgram[Seven, int]):
        def gather(self, edge, neighbor):
            return neighbor.own

        def combine(self, a, b):
            return a + b

        def apply(self, vertex, total):
            vertex.value = Seven(total or 0, vertex.value.own)

    assert run(store(tmp_path, nx.path_graph(3)), Gathering()).rows == {0: (7, 7), 1: (14, 7), 2: (7, 7)}


def test_a_default_that_does_not_fit_its_field_is_refused(tmp_path):
    class Wrong(NamedTuple):
        parent: int = None

    class Idle(VertexProgram[Wrong, int]):
        def compute(self, vertex, messages):
            vertex.vote_to_halt()

    with pytest.raises(BadParameter, match=r"the default of Wrong\.parent"):
        run(store(tmp_path, nx.path_graph(2)), Idle())


def test_an_empty_array_fits_any_type_when_uncompiled(tmp_path):
    class Targets(VertexProgram[Array[int], Array[int]]):
        def compute(self, vertex, messages):
            if isinstance(vertex.id, int) and vertex.superstep == 0:
                vertex.value = np.array([edge.target for edge in vertex.edges])
                vertex.send(0, np.array([]))
            vertex.vote_to_halt()

    graph = store(tmp_path, nx.path_graph(3, nx.DiGraph))
    assert run(graph, Targets(), compiled=False).rows == {0: [1], 1: [2], 2: []}


def test_an_aggregator_whose_initial_value_would_count_once_for_each_chunk_is_refused(tmp_path):
    class FromTen(VertexProgram[int, int]):
        total = Aggregator(int, 10, lambda a, b: a + b)

        def compute(self, vertex, messages):
            self.total.add(int(isinstance(vertex.id, int)))
            vertex.vote_to_halt()

    with pytest.raises(JobFailed, match="aggregator total is not neutral"):
        run(store(tmp_path, nx.path_graph(3)), FromTen(), compiled=False)
