"""Whether a message is pushed, pulled, swept or passed on in compiled code, the answer is the same."""

import itertools
import operator
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest

from pregel import (
    BadParameter,
    GASProgram,
    JobFailed,
    Max,
    Sum,
    Totals,
    VertexProgram,
    first,
    on_edge,
    priority,
)
from pregel.engine.coordinator import job
from pregel.engine.messaging.broadcasts import PULLED, BroadcastBuffer
from pregel.engine.protocol import Tuning
from pregel.engine.topology import partitions
from pregel.graph.part import Part
from pregel.graph.stored import ID_OF_SLOT
from tests.engine.running import Run, observed, run, store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def network():
    random = np.random.default_rng(3)
    network = nx.MultiDiGraph(nx.scale_free_graph(400, seed=3))
    network.add_edges_from(random.integers(400, size=(1500, 2)).tolist())
    nx.set_edge_attributes(network, {edge: random.random() for edge in network.edges}, "weight")
    return network


@pytest.fixture(scope="module")
def graph(tmp_path_factory, network):
    return store(tmp_path_factory.mktemp("graph"), network, partitions=4)


@dataclass(frozen=True)
class Strongest(VertexProgram[float, float]):
    """Every edge carries a message in both directions, but for those that the edge function stops."""

    failing: int = -1
    combine = max

    @on_edge
    def across(self, message, edge):
        if edge.target == self.failing and edge.source != edge.target:
            raise ValueError("no entry")
        return None if edge.source % 3 == 0 else message * edge.weight + edge.target

    def compute(self, vertex, messages):
        vertex.value = sum(messages)
        if vertex.superstep == 0:
            vertex.send_to_neighbors(float(vertex.id), "both")
        vertex.vote_to_halt()


@pytest.fixture
def tiled(monkeypatch, tmp_path):
    """Has even a small graph use tiles, and gives the list of those that were made."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    made, make = [], partitions.make_tiles
    monkeypatch.setattr(partitions, "make_tiles", lambda *given: made.append(make(*given)) or made[-1])
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64, tiled_vertices=0, pulls_before_tiles=0))
    return made


@pytest.mark.parametrize(("workers", "threads"), [(1, 1), (1, 3), (3, 2)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.bounds
def test_tiles_give_the_bits_of_a_pull(graph, tiled, monkeypatch, weighted, workers, threads):
    params = {"iterations": 5, "weighted": weighted}
    swept = observed(run(graph, "pagerank", params, workers=workers, threads=threads))
    assert len(tiled) == graph.partitions
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64))
    assert observed(run(graph, "pagerank", params)) == swept


@pytest.mark.bounds
def test_tiles_serve_any_combiner_and_edge_function_in_both_directions(graph, network, tiled):
    heard = {key: [] for key in network}
    for source, target, weight in network.edges(data="weight"):
        if source % 3:
            heard[target].append(source * weight + target)
            heard[source].append(target * weight + target)
    assert run(graph, Strongest(), threads=2).rows == {key: max(own, default=0) for key, own in heard.items()}
    assert len(tiled) == 2 * graph.partitions
    with pytest.raises(
        JobFailed, match=r"superstep 1, at vertex \d+: ValueError: no entry .*raise ValueError"
    ):
        run(graph, Strongest(failing=7))


def test_a_reversed_graph_does_not_take_the_tiles_of_the_other_direction(graph, network, tiled):
    run(graph, "pagerank", {"iterations": 3})
    expected = nx.pagerank(network.reverse(), weight=None, tol=1e-12)
    assert run(graph, "pagerank", {"iterations": 99}, part=Part(reverse=True)).rows == pytest.approx(expected)
    assert len(tiled) == 2 * graph.partitions


@pytest.mark.parametrize("weighted", [False, True])
def test_a_filtered_graph_keeps_its_tiles_in_memory(graph, tiled, monkeypatch, weighted):
    made, make = [], partitions.tiles_in_memory
    monkeypatch.setattr(partitions, "tiles_in_memory", lambda *given: made.append(make(*given)) or made[-1])
    params, part = {"iterations": 5, "weighted": weighted}, Part(edges="weight > 0.5")
    swept = observed(run(graph, "pagerank", params, part=part, workers=2))
    assert (len(made), tiled) == (graph.partitions, [])
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64))
    assert observed(run(graph, "pagerank", params, part=part)) == swept


def test_later_jobs_find_tiles_in_the_cache_and_make_damaged_ones_again(graph, tiled, tmp_path):
    first = observed(run(graph, "pagerank", {"iterations": 3}))
    assert observed(run(graph, "pagerank", {"iterations": 3}, workers=2)) == first
    assert len(tiled) == graph.partitions
    flipped, cut, *_ = tmp_path.glob("cache/pregel/*/tiles-*/copy")
    flipped.write_bytes(b"\xff" + flipped.read_bytes()[1:])
    cut.write_bytes(cut.read_bytes()[:-3])
    assert observed(run(graph, "pagerank", {"iterations": 3})) == first
    assert len(tiled) == graph.partitions + 2


def test_a_cache_folder_that_cannot_be_written_leaves_the_job_to_pull(graph, tiled, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()
    done = observed(run(graph, "pagerank", {"iterations": 3}))
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64))
    assert (done, tiled) == (observed(run(graph, "pagerank", {"iterations": 3})), [])


@dataclass(frozen=True)
class Leaving(VertexProgram[float, float]):
    """Sinks finish, and their edges would raise. A single message is in each mailbox before the sweep."""

    combine = operator.add

    @on_edge
    def across(self, message, edge):
        return message * edge.weight / (edge.target % 50 != 0)

    def compute(self, vertex, messages):
        vertex.value = sum(messages)
        if vertex.superstep == 0:
            vertex.send(vertex.id, 0.1)
            vertex.send_to_neighbors(vertex.id / 7)
        if vertex.id % 50 == 0:
            vertex.finish()
        vertex.vote_to_halt()


def test_tiles_pass_over_finished_vertices_and_begin_with_single_messages(graph, network, tiled, monkeypatch):
    swept = run(graph, Leaving(), threads=2).rows
    sums = {
        key: 0.1 + sum(a / 7 * weight for a, _, weight in network.in_edges(key, "weight")) for key in network
    }
    assert swept == pytest.approx({key: total if key % 50 else 0 for key, total in sums.items()})
    assert len(tiled) == graph.partitions
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64))
    assert run(graph, Leaving()).rows == swept


@dataclass(frozen=True)
class Averaging(GASProgram[float, float]):
    gather_from = "both"

    def initial(self, vertex):
        return float(vertex.id)

    def gather(self, edge, neighbor):
        return None if edge.source % 3 == 0 else neighbor * edge.weight

    def combine(self, a, b):
        return a + b

    def apply(self, vertex, total):
        vertex.value = -1.0 if total is None else total / (vertex.in_degree + vertex.out_degree)


def test_gathering_over_tiles_gives_the_bits_of_a_pull(graph, network, tiled, monkeypatch):
    heard = {key: [] for key in network}
    for source, target, weight in network.edges(data="weight"):
        if source % 3:
            heard[target].append(source * weight)
            heard[source].append(target * weight)
    means = {key: sum(own) / network.degree(key) if own else -1 for key, own in heard.items()}
    assert run(graph, Averaging(), max_supersteps=1).rows == pytest.approx(means)
    swept = observed(run(graph, Averaging(), max_supersteps=6, workers=2, threads=2))
    assert len(tiled) == 2 * graph.partitions
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64))
    assert observed(run(graph, Averaging(), max_supersteps=6)) == swept


@pytest.mark.parametrize("count", [1, 24])  # The blocks of many partitions are swept in groups.
def test_a_graph_of_several_tiles_gets_the_ranks_of_scipy(tmp_path, tiled, monkeypatch, count):
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=1 << 20, tiled_vertices=0, pulls_before_tiles=0))
    size = 140_000
    network = nx.DiGraph(
        zip(range(size), np.random.default_rng(1).integers(size, size=size).tolist(), strict=True)
    )
    ranks, matrix = np.full(size, 1 / size), nx.to_scipy_sparse_array(network, range(size)).T
    for _ in range(3):
        ranks = 0.85 * (matrix @ ranks) + 0.15 / size
    done = run(store(tmp_path, network, partitions=count), "pagerank", {"iterations": 3}, threads=1)
    np.testing.assert_allclose([done.rows[key] for key in range(size)], ranks, rtol=1e-12)
    assert set(tiled[0].first_senders) == {0, 1 << 16, 2 << 16}


@dataclass(frozen=True)
class Relay(VertexProgram[int, int]):
    """Passes messages along edges and to single vertices, with no combiner, so their order shows."""

    failing: int = -1

    def compute(self, vertex, messages):
        if vertex.superstep == self.failing:
            raise ValueError("too far")
        is_new = vertex.value == 0 and (len(messages) > 0 or vertex.id == 0)
        for message in messages:
            vertex.value = (vertex.value * 31 + message) % 1_000_003 + 1
        if is_new:
            vertex.value += 1
            vertex.send_to_neighbors(vertex.id)
            vertex.send(vertex.id // 2, vertex.value)
        vertex.vote_to_halt()


@dataclass(frozen=True)
class Wave(VertexProgram[float, float]):
    """Adds floats to a few totals, whose bits depend on the order of all additions."""

    totals = Totals(float)
    combine = operator.add

    def compute(self, vertex, messages):
        if messages or vertex.id == 0:
            vertex.value = sum(messages) / 3 + self.totals[vertex.id % 3] % 1
            self.totals.add(vertex.id % 3, vertex.value + 0.1)
            vertex.send_to_neighbors(vertex.value)
            vertex.finish()
        vertex.vote_to_halt()


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    network = nx.convert_node_labels_to_integers(nx.grid_2d_graph(120, 12))
    nx.set_edge_attributes(network, {edge: sum(edge) % 5 + 0.5 for edge in network.edges}, "weight")
    return store(tmp_path_factory.mktemp("grid"), network, partitions=4)


@pytest.mark.parametrize(
    ("program", "params"),
    [
        (Relay(), None),
        ("bfs", {"source": 0, "target": 1400}),
        ("sssp", {"source": 0}),
        ("k-core", {}),
        (Wave(), None),
    ],
)
def test_barriers_in_compiled_code_change_no_bit_and_no_record(grid, monkeypatch, program, params):
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=256, parallel_vertices=16))
    alone = observed(run(grid, program, params, threads=1))
    assert observed(run(grid, program, params, threads=3)) == alone
    assert len(alone[2]) > 60
    assert observed(run(grid, program, params, checkpoint_every=7)) == alone
    assert observed(run(grid, program, params, workers=3)) == alone
    assert len(run(grid, program, params, max_supersteps=50).records) == 50


def test_a_failure_in_compiled_code_has_its_superstep_and_the_records_before_it(grid):
    failing = Run(grid, Relay(failing=40))
    with pytest.raises(JobFailed, match=r"superstep 40, .*too far"):
        failing.go()
    assert [record.superstep for record in failing.records] == list(range(40))


@dataclass(frozen=True)
class Slow(VertexProgram[int, int]):
    """Each vertex takes long enough for every thread to join the compiled loop's tasks."""

    failing: int = -1

    def compute(self, vertex, messages):
        if vertex.superstep == self.failing and vertex.id > 700:
            raise ValueError("on any thread")
        for _ in range(500):
            vertex.value = (vertex.value * 31 + vertex.id) % 1009
        if vertex.superstep == 7:
            vertex.vote_to_halt()


def test_threads_share_the_compiled_loop_and_any_of_them_can_fail(grid, monkeypatch):
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=256))
    after_all = (pow(31, 8 * 500, 1009 * 30) - 1) // 30
    assert run(grid, Slow(), threads=4).rows == {key: key * after_all % 1009 for key in range(1440)}
    first_id = next(id for id in grid.array(ID_OF_SLOT) if id > 700)
    with pytest.raises(JobFailed, match=rf"superstep 4, at vertex {first_id}: ValueError: on any thread"):
        run(grid, Slow(failing=4), threads=4)


@dataclass(frozen=True)
class Drifting(VertexProgram[int, int]):
    """Later messages move a waiting vertex to any bucket: higher, lower, or below the current one."""

    combine = operator.add

    @priority
    def bucket(self, vertex, message):
        return (message * 7919 % 23 - 11) << 55

    def compute(self, vertex, messages):
        if messages or vertex.id == 0:
            vertex.value = vertex.superstep
            vertex.send_to_neighbors(vertex.id + 1)
            vertex.finish()
        vertex.vote_to_halt()


def test_the_lowest_bucket_goes_first_however_buckets_move(graph, network):
    turns, mailboxes, due = {}, {}, [0]
    for superstep in itertools.count():
        turns |= dict.fromkeys(due, superstep)
        for source, target, _ in network.edges(due, keys=True):
            mailboxes[target] = mailboxes.get(target, 0) + source + 1
        buckets = {key: message * 7919 % 23 for key, message in mailboxes.items() if key not in turns}
        if not buckets:
            break
        due = [key for key, bucket in buckets.items() if bucket == min(buckets.values())]
    expected = dict.fromkeys(network, 0) | turns
    assert run(graph, Drifting()).rows == run(graph, Drifting(), workers=2).rows == expected


@dataclass(frozen=True)
class Echo(VertexProgram[float, int]):
    """Every other superstep aggregates, and the next one reads that."""

    total, most = Sum(float), Max(int)

    def compute(self, vertex, messages):
        if messages or vertex.id == 0:
            vertex.value = self.total.value
            if vertex.superstep % 2:
                self.total.add(vertex.id / 4)
                self.most.add(vertex.id)
            vertex.send_to_neighbors(0)
        vertex.vote_to_halt()


def test_aggregates_are_folded_in_compiled_code(tmp_path):
    done = run(store(tmp_path, nx.path_graph(200, nx.DiGraph)), Echo())
    assert done.rows == {key: (key - 1) / 4 if key and key % 2 == 0 else 0 for key in range(200)}
    assert [own.aggregates for own in done.records[1::2]] == [
        {"total": n / 4, "most": n} for n in range(1, 200, 2)
    ]
    assert {own.aggregates["total"] for own in done.records[::2]} == {0}


@dataclass(frozen=True)
class Queued(VertexProgram[int, int]):
    """`priority` counts the vertices that it has queued, and the next superstep reads that."""

    queued = Totals(int)
    combine = min

    @priority
    def bucket(self, vertex, message):
        self.queued.add(0, 1)
        return message

    def compute(self, vertex, messages):
        if messages or vertex.id == 0:
            vertex.value = self.queued[0]
            vertex.send_to_neighbors(vertex.id)
        vertex.vote_to_halt()


def test_what_a_priority_adds_is_seen_in_the_next_superstep(tmp_path):
    done = run(store(tmp_path, nx.path_graph(200, nx.DiGraph)), Queued())
    assert done.rows == {key: max(key - 1, 0) for key in range(200)}


def test_a_hub_is_pushed_although_its_partition_has_few_other_edges(tmp_path, monkeypatch):
    network = nx.gnm_random_graph(2000, 20_000, seed=1, directed=True)
    network.add_edges_from((2000, key) for key in range(300))
    routes, accept = set(), BroadcastBuffer.accept
    monkeypatch.setattr(
        BroadcastBuffer, "accept", lambda own, *given: accept(own, *given) or routes.add(own.senders.route)
    )
    done = run(store(tmp_path, network, partitions=12), "bfs", {"source": 2000, "max_depth": 1}, workers=2)
    assert [key for key in range(2000) if done.rows[key][0] == 1] == list(range(300))
    assert routes
    assert PULLED not in routes


@dataclass(frozen=True)
class OnePartition(VertexProgram[int, int]):
    """Only the vertices below a slot broadcast, in both directions. The value shows the messages' order."""

    end: int

    def compute(self, vertex, messages):
        for message in messages:
            vertex.value = (vertex.value * 31 + message) % 1_000_003
        if vertex.superstep == 0 and vertex.number < self.end:
            vertex.send_to_neighbors(vertex.id + 1, "both")
        vertex.vote_to_halt()


def test_a_worker_that_sends_along_all_its_edges_pushes_if_the_others_send_nothing(graph, monkeypatch):
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64, push_share=1.6))
    program = OnePartition(graph.starts[1])
    alone = observed(run(graph, program))
    assert observed(run(graph, program, workers=4)) == alone
    monkeypatch.setattr(job, "TUNING", Tuning(chunk_work=64, push_share=0))
    assert observed(run(graph, program)) != alone  # A pull gives these messages in another order.


@dataclass(frozen=True)
class Counted(VertexProgram[int, int]):
    tenth = Sum(int)
    combine = first
    coordinate_always = False

    def compute(self, vertex, messages):
        if messages or vertex.id == 0:
            vertex.value = sum(messages)
            if vertex.superstep % 10 == 9:
                self.tenth.add(1)
            vertex.send_to_neighbors(vertex.id)
            vertex.finish()
        vertex.vote_to_halt()

    def coordinate(self, step):
        step.summary.setdefault("seen", []).append(step.superstep)


def test_coordinate_can_wait_for_something_to_be_aggregated(tmp_path):
    done = run(store(tmp_path, nx.path_graph(200, nx.DiGraph)), Counted())
    assert done.outcome.summary == {"seen": [0, *range(9, 200, 10)]}


def test_first_takes_one_of_the_messages_and_always_the_same(graph, network):
    done, hops = run(graph, Counted()), nx.single_source_shortest_path_length(network, 0)
    for key in hops.keys() - {0}:
        assert network.has_edge(done.rows[key], key)
        assert hops[done.rows[key]] == hops[key] - 1
    assert run(graph, Counted(), workers=3, threads=2).rows == done.rows


@dataclass(frozen=True)
class Parting(VertexProgram[int, int]):
    """Every fifth vertex sends both ways twice, and removes its out-edges the first time."""

    combine = first

    def compute(self, vertex, messages):
        vertex.value += len(messages) << vertex.superstep
        if vertex.id % 5 == 0 and vertex.superstep < 2:
            vertex.send_to_neighbors(vertex.id, "both")
            for edge in vertex.edges:
                vertex.remove_edge(edge.target)
        else:
            vertex.vote_to_halt()


def test_first_crosses_an_edge_that_has_just_been_removed_but_not_later(graph, network, delivery):
    kept = nx.DiGraph((source, target) for source, target in network.edges() if source % 5)
    kept.add_nodes_from(network)
    expected = {
        key: sum(
            any(other % 5 == 0 for other in nx.all_neighbors(edges, key)) << superstep
            for superstep, edges in ((1, network), (2, kept))
        )
        for key in network
    }
    assert run(graph, Parting(), threads=2).rows == run(graph, Parting(), workers=2).rows == expected


def test_a_combiner_that_does_not_fit_the_messages_is_refused(graph):
    class Flags(VertexProgram[int, bool]):
        combine = operator.add

        def compute(self, vertex, messages):
            vertex.vote_to_halt()

    with pytest.raises(BadParameter, match="only numbers and arrays"):
        Run(graph, Flags())
