"""Threads and workers divide the work differently, and must still give the same bits."""

import math
import tracemalloc
from dataclasses import dataclass
from unittest import mock

import networkx as nx
import numpy as np
import pytest

from pregel import JobFailed, Sum, VertexProgram
from pregel.engine import threads
from pregel.engine.compute import sets
from pregel.engine.coordinator import job
from pregel.engine.protocol import Tuning
from pregel.graph.stored import ID_OF_SLOT
from tests.engine.running import PEELING, observed, run, store

pytestmark = [pytest.mark.slow, pytest.mark.bounds]

JOBS = [
    ("pagerank", {"iterations": 5}),
    ("pagerank", {"iterations": 5, "weighted": True}),
    ("connected-components", {}),
    ("bfs", {"source": 1}),
    ("sssp", {"source": 1}),
    ("label-propagation", {"iterations": 3}),
    ("triangle-count", {}),
    ("k-core", {}),
    (PEELING, {}),
    ("strongly-connected-components", {}),
]
SHAPES = [(1, 2), (1, 5), (2, 2), (3, 1), (4, 3)]  # workers, and threads in each


@pytest.fixture(autouse=True)
def _small_thresholds(monkeypatch):
    """Makes a small graph take the paths of a large one: many chunks, on all threads, combined in waves."""
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64, combine_after=300, parallel_vertices=0))
    monkeypatch.setattr(threads, "PARALLEL_ITEMS", 16)


@pytest.fixture(scope="module")
def network():
    network = nx.DiGraph(nx.scale_free_graph(1500, seed=2))
    network.add_edges_from(nx.gnm_random_graph(1500, 4000, seed=2, directed=True).edges)
    weights = np.random.default_rng(2).random(network.number_of_edges())
    nx.set_edge_attributes(network, dict(zip(network.edges, weights.tolist(), strict=True)), "weight")
    return network


@pytest.fixture(scope="module")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)


@pytest.mark.parametrize(("algorithm", "params"), JOBS)
def test_a_built_in_gives_the_same_bits_on_any_threads_and_workers(graph, algorithm, params):
    alone = observed(run(graph, algorithm, params, workers=1, threads=1))
    for workers, count in SHAPES:
        done = run(graph, algorithm, params, workers=workers, threads=count)
        assert [place.threads for place in done.workers] == [count] * workers
        assert observed(done) == alone


@pytest.mark.parametrize("weighted", [False, True])
def test_those_bits_are_the_right_answer(graph, network, weighted):
    done = run(graph, "pagerank", {"tolerance": 1e-13, "weighted": weighted}, workers=2, threads=3)
    expected = nx.pagerank(network, weight="weight" if weighted else None, tol=1e-16, max_iter=500)
    assert done.rows == pytest.approx(expected, rel=1e-9)


def test_so_are_those_of_the_algorithms_that_peel_the_graph(graph, network):
    labels = {key: min(part) for part in nx.strongly_connected_components(network) for key in part}
    assert run(graph, "strongly-connected-components", workers=2, threads=3).rows == labels
    simple = nx.Graph((a, b) for a, b in network.edges if a != b)
    for program in ("k-core", PEELING):
        assert run(graph, program, threads=3).rows == dict.fromkeys(network, 0) | nx.core_number(simple)


@dataclass(frozen=True)
class OrderMatters(VertexProgram[float, float]):
    """Mixes broadcasts and single messages, and folds them so that any other order gives another value."""

    every: int = 1  # One vertex in so many broadcasts, which decides between pushing and pulling.
    failing: bool = False
    total = Sum(float)

    def compute(self, vertex, messages):
        if self.failing and vertex.id % 100 == 7:
            raise ValueError("seven")
        value = vertex.value + vertex.id + self.total.value % 1
        for message in messages:
            value = math.sin(3 * value + message)
        vertex.value = value
        self.total.add(value)
        if vertex.superstep < 4:
            if vertex.id % self.every == vertex.superstep % self.every:
                vertex.send_to_neighbors(value, "both")
            vertex.send(vertex.id * 7 % 50, -value)
        vertex.vote_to_halt()


@pytest.mark.parametrize("every", [1, 3, 25])
def test_messages_come_in_the_same_order_on_any_threads_and_workers(graph, every):
    alone = observed(run(graph, OrderMatters(every), workers=1, threads=1))
    for workers, count in SHAPES:
        assert observed(run(graph, OrderMatters(every), workers=workers, threads=count)) == alone


@dataclass(frozen=True)
class RoundingMatters(VertexProgram[float, float]):
    """Sends a few vertices many single messages, whose sum depends on how they are grouped."""

    def combine(self, a, b):
        return a + b

    def compute(self, vertex, messages):
        if vertex.superstep == 0:
            vertex.send(vertex.id % 20, math.sin(vertex.id))
        vertex.value = sum(messages)
        vertex.vote_to_halt()


@pytest.mark.parametrize("combine_after", [300, 10**6])
def test_single_messages_are_combined_alike_on_any_threads_and_workers(graph, monkeypatch, combine_after):
    monkeypatch.setattr(job, "TUNING", job.TUNING._replace(combine_after=combine_after))
    alone = run(graph, RoundingMatters(), workers=1, threads=1).rows
    sums = [math.fsum(map(math.sin, range(first, 1500, 20))) for first in range(20)]
    assert [alone[key] for key in range(20)] == pytest.approx(sums)
    for workers, count in SHAPES:
        assert run(graph, RoundingMatters(), workers=workers, threads=count).rows == alone


@dataclass(frozen=True)
class Reader(VertexProgram[int, int]):
    """Stops reading early, and then reads again in one of three ways, each of which must find everything."""

    way: int
    every: int

    def compute(self, vertex, messages):
        if vertex.superstep == 0 and vertex.id % self.every == 0:
            vertex.send_to_neighbors(vertex.id, "both")
        for _ in messages:
            if self.way == 0:
                vertex.value = len(messages)
            elif self.way == 1:
                vertex.value = sum(messages)
            else:
                vertex.value = sum([messages[-1 - index] for index in range(len(messages))])
            break
        vertex.vote_to_halt()


@pytest.mark.parametrize("every", [1, 2])
@pytest.mark.parametrize("way", [0, 1, 2])
def test_messages_that_are_pulled_on_demand_are_all_there(graph, network, way, every):
    heard = {v: [u for u in (*network.pred[v], *network.succ[v]) if u % every == 0] for v in network}
    expected = {vertex: sum(senders) if way else len(senders) for vertex, senders in heard.items()}
    assert run(graph, Reader(way, every), threads=3).rows == expected


@pytest.fixture
def threaded(monkeypatch):
    """Collects the names of the functions for which a pool has woken a second thread."""
    names, real_map = set(), threads.ThreadPool.map

    def noting(pool, function, *arguments, **keywords):
        with mock.patch.object(pool, "_tasks", mock.Mock(wraps=pool._tasks)) as tasks:
            results = real_map(pool, function, *arguments, **keywords)
        if tasks.put.called:
            names.add(getattr(function, "__qualname__", "").replace("<locals>.", ""))
        return results

    monkeypatch.setattr(threads.ThreadPool, "map", noting)
    return names


@dataclass(frozen=True)
class Senders(VertexProgram[int, int]):
    """Folds the senders' ids in the order in which their messages come, which is that of their slots."""

    order_by = ("-value",)

    def compute(self, vertex, messages):
        for message in messages:
            vertex.value = (vertex.value * 31 + message) % 1_000_003
        if vertex.superstep == 0:
            for edge in vertex.edges:
                vertex.send(edge.target, vertex.id)
        vertex.vote_to_halt()


def test_messages_and_rows_are_split_joined_and_sorted_on_threads(graph, network, threaded):
    expected = dict.fromkeys(network, 0)
    for sender in graph.array(ID_OF_SLOT).tolist():
        for target in network.succ[sender]:
            expected[target] = (expected[target] * 31 + sender) % 1_000_003
    rows = run(graph, Senders(), workers=2, threads=3).rows
    assert list(rows.items()) == sorted(expected.items(), key=lambda row: (-row[1], row[0]))
    assert threaded >= {"Exchange.post.split", "join.copy", "ThreadPool.sort.<lambda>"}
    assert threaded >= {"typed_columns.fill", "_codes.encode", "_stable_pass.pack"}


@dataclass(frozen=True)
class Mutator(VertexProgram[int, int]):
    """Removes or adds some edges, and then adds up the targets of those that it has."""

    adds: bool

    def compute(self, vertex, messages):
        if vertex.superstep == 1:
            vertex.value = sum([edge.target for edge in vertex.edges])
            vertex.vote_to_halt()
        elif self.adds:
            vertex.add_edge(vertex.id // 2)
        else:
            for edge in vertex.edges:
                if edge.target % 3 == 0:
                    vertex.remove_edge(edge.target)


@pytest.mark.parametrize("adds", [False, True])
def test_edges_are_removed_and_added_on_threads(graph, network, threaded, adds):
    targets = {v: {*out, v // 2} if adds else {u for u in out if u % 3} for v, out in network.succ.items()}
    assert run(graph, Mutator(adds), workers=2, threads=3).rows == {v: sum(targets[v]) for v in network}
    assert "Mutations._by_side.change" in threaded


def test_sets_are_flattened_on_threads(tmp_path, threaded):
    network = nx.gnm_random_graph(3 * sets.BLOCK, 2 * sets.BLOCK, seed=2)
    labels = {
        key: least for part in nx.connected_components(network) for least in [min(part)] for key in part
    }
    assert run(store(tmp_path, network, partitions=4), "connected-components", threads=3).rows == labels
    assert "WorkerSets.begin_superstep.<lambda>" in threaded


def test_the_vertex_that_an_error_names_does_not_depend_on_the_threads(graph):
    first = next(id for id in graph.array(ID_OF_SLOT) if id % 100 == 7)
    for workers, count in [(1, 1), *SHAPES]:
        with pytest.raises(JobFailed, match=rf"superstep 0, at vertex {first}: ValueError: seven"):
            run(graph, OrderMatters(failing=True), workers=workers, threads=count)


def test_memory_does_not_grow_with_threads(tmp_path, monkeypatch):
    monkeypatch.undo()
    vertices = 250_000
    small, large = (store(tmp_path, nx.cycle_graph(size, nx.DiGraph)) for size in (100, vertices))

    def held(ring, count):
        """The bytes that are allocated at a barrier. A checkpoint makes the worker wait there."""
        sizes = []
        at = {1: lambda _: sizes.append(tracemalloc.get_traced_memory()[0])}
        tracemalloc.start()
        try:
            run(ring, "pagerank", {"iterations": 3}, threads=count, checkpoint_every=2, at=at)
        finally:
            tracemalloc.stop()
        return sizes[0]

    run(small, "pagerank", {"iterations": 3})
    fixed = (held(small, 9) - held(small, 1)) / 8
    one, nine = held(large, 1), held(large, 9)
    assert one > 3 * 8 * vertices  # a value and two broadcasts
    assert fixed < 1 << 20
    assert (nine - one) / 8 - fixed < vertices / 2  # less than half a byte for each vertex


@pytest.mark.parametrize("size", [1, 2, 3, 8])
def test_the_pool_sorts_and_keeps_the_order_of_items_and_of_errors(size):
    pool, array = threads.ThreadPool(size), np.random.default_rng(size).integers(50, size=1001)
    expected = sorted(array.tolist())
    pool.sort(array)
    assert array.tolist() == expected
    assert pool.map(abs, range(0, -40, -1)) == list(range(40))
    with pytest.raises(KeyError, match="3"):
        pool.map({0: 0, 1: 1, 2: 2}.__getitem__, range(9))
