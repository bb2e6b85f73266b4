"""`run` contracts the graph, runs steps there and carries their answers down, as a plain model does."""

import collections
import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
from hypothesis import given

from pregel import Algorithm, Array, EdgeColumn, JobFailed, Messages, Property, Sets, VertexId, step, testing
from pregel.engine.topology.graphs import JobGraphs
from tests.algorithms.graphs import cases, seeded
from tests.engine.running import Run, observed, run, store
from tests.steps.test_answers import check_resuming

pytestmark = pytest.mark.slow


class Seen(NamedTuple):
    targets: Array[int]
    weights: Array[float]
    sources: Array[int]
    heard: float


@dataclass(frozen=True)
class Quotient(Algorithm):
    """Contracts by the remainders of the ids, twice, and lets each group tell what it sees."""

    first: int = 23
    second: int = 7

    _label, leader, size = Property(int), Property(VertexId), Property(int, initial=1)
    seen = Property(Seen)

    @step
    def label(self, vertex, modulus: int):
        self._label[vertex] = 1000 * (vertex.id % modulus) - 5

    @step(combine=operator.add)
    def look(self, vertex, messages: Messages[float]):
        if vertex.superstep == 0:
            vertex.send_to_neighbors(1.0 * self.size[vertex])
        targets = np.array([edge.target for edge in vertex.edges])
        weights = np.array([edge.weight for edge in vertex.edges])
        sources = np.array([edge.source for edge in vertex.in_edges])
        self.seen[vertex] = Seen(targets, weights, sources, sum(messages))
        vertex.vote_to_halt()

    def run(self, job):
        graph = job
        for modulus in self.first, self.second:
            graph.run(self.label, modulus=modulus)
            graph = graph.contract(self._label, summed=[self.size])
        job.summary["vertices"] = [graph.num_vertices, graph.run(self.look).vertices]
        graph.carry_down(self.seen, self.size)
        graph.label_groups(self.leader)


@dataclass(frozen=True)
class Pruned(Quotient):
    @step
    def prune(self, vertex):
        if vertex.id % 5 == 0:
            vertex.remove()

    def run(self, job):
        job.run(self.prune)
        super().run(job)
        job.run(self.label, modulus=2)


def quotient_rows(network, *moduli):
    """The keys are the ids."""
    leader = {key: key for key in network}
    for modulus in moduli:
        least = {}
        for key in sorted(set(leader.values())):
            least.setdefault(key % modulus, key)
        leader = {key: least[own % modulus] for key, own in leader.items()}
    parts, sizes = collections.defaultdict(list), collections.Counter(leader.values())
    for source, target, weight in network.edges(data="weight", default=1.0):
        ends = leader[source], leader[target]
        for pair in {ends} if network.is_directed() else {ends, ends[::-1]}:
            parts[pair].append(weight)
    rows = {}
    for key, own in leader.items():
        sources = {source for source, target in parts if target == own}
        edges = {target: math.fsum(weights) for (source, target), weights in parts.items() if source == own}
        rows[key] = own, sizes[own], edges, sources, sum(sizes[source] for source in sources)
    return rows


def as_model(rows):
    return {
        key: (leader, size, dict(zip(targets, weights, strict=True)), set(sources), heard)
        for key, (leader, size, targets, weights, sources, heard) in rows.items()
    }


@seeded
@given(cases(repeats=True))
def test_weights_are_summed_and_loops_kept_on_any_graph(tmp_path, case):
    network = nx.convert_node_labels_to_integers(case.graph, ordering="sorted")
    done = run(store(tmp_path, network, partitions=3), Quotient(5, 3), workers=len(network) % 3 + 1)
    expected = quotient_rows(network, 5, 3)
    assert as_model(done.rows) == {
        key: (*row[:2], pytest.approx(row[2]), *row[3:]) for key, row in expected.items()
    }
    assert done.outcome.summary["vertices"] == [len({row[0] for row in expected.values()})] * 2


def test_both_ends_of_an_edge_get_the_correctly_rounded_sum(tmp_path):
    network = nx.gnm_random_graph(200, 3000, seed=1)
    weights = np.random.default_rng(1).lognormal(0, 3, 3000).tolist()
    nx.set_edge_attributes(network, dict(zip(network.edges, weights, strict=True)), "weight")
    rows = run(store(tmp_path, network, partitions=4), Quotient(7, 7), workers=2).rows
    assert as_model(rows) == quotient_rows(network, 7)


@pytest.mark.bounds
def test_many_groups_with_few_edges_each(tmp_path):
    network = nx.gnm_random_graph(20_000, 30_000, seed=1, directed=True)
    rows = run(store(tmp_path, network), Quotient(20_000, 20_000)).rows
    assert {key: dict(zip(*row[2:4], strict=True)) for key, row in rows.items()} == {
        key: dict.fromkeys(network[key], 1.0) for key in network
    }


def test_removed_vertices_and_their_edges_stay_out(graph, network):
    kept = network.subgraph(key for key in network if key % 5)
    rows = as_model(run(graph, Pruned(), workers=2).rows)
    assert {key: rows[key] for key in kept} == quotient_rows(kept, 23, 7)


class GroupDistances(Algorithm):
    label, distance = Property(int), Property(float, initial=math.inf)

    @step
    def choose(self, vertex):
        self.label[vertex] = vertex.id % 60

    @step(
        combine=min,
        on_edge=lambda offer, edge: offer + edge.weight,
        priority=lambda vertex, offer: int(offer),
    )
    def relax(self, vertex, messages: Messages[float]):
        offer = min(messages, default=0.0)
        if offer < self.distance[vertex]:
            self.distance[vertex] = offer
            vertex.send_to_neighbors(offer)
        vertex.vote_to_halt()

    def run(self, job):
        job.run(self.choose)
        job.run(self.relax, start=[])
        groups = job.contract(self.label)
        groups.run(self.relax, start=[123])
        groups.carry_down(self.distance)


@pytest.mark.parametrize("workers", [1, 3])
def test_edge_functions_see_the_counts_of_edges_that_had_no_weights(tmp_path, workers):
    network = nx.gnm_random_graph(600, 4000, seed=3, directed=True)
    counts = collections.Counter((source % 60, target % 60) for source, target in network.edges)
    quotient = nx.DiGraph((*ends, {"weight": count}) for ends, count in counts.items())
    distances = nx.single_source_dijkstra_path_length(quotient, 123 % 60)
    rows = run(store(tmp_path, network, partitions=3), GroupDistances(), workers=workers).rows
    assert rows == {key: (key % 60, distances[key % 60]) for key in network}


class Boruvka(Algorithm):
    """Joins each vertex to one neighbour, and contracts, until no edge is left."""

    component, neighbors = Property(VertexId), Property(int)
    trees = Sets()

    @step
    def join(self, vertex):
        for number in vertex.edges_of(vertex.id):
            if vertex.id_of(number) != vertex.id:
                self.neighbors[vertex] += len(vertex.edges_of(vertex.id_of(number)))
                self.trees.union(vertex.id, vertex.id_of(number))
                break

    @step
    def flood(self, vertex, messages: Messages[int]):
        self.neighbors[vertex] += sum(messages)
        if vertex.superstep < 2:
            vertex.send_to_neighbors(1, "both")
        vertex.vote_to_halt()

    def run(self, job):
        graph, before = job, None
        while graph.num_vertices != before:
            graph.run(self.flood)
            graph.run(self.join)
            graph, before = graph.contract(self.trees), graph.num_vertices
        graph.label_groups(self.component)
        job.separate(self.trees)
        job.summary["apart"] = job.contract(self.trees).num_vertices
        job.summary["woken"] = graph.run(self.flood, start=range(job.num_vertices), supersteps=1).vertices


def test_contracting_by_sets_until_nothing_shrinks(graph, network, monkeypatch):
    held, add = [], JobGraphs.add
    monkeypatch.setattr(
        JobGraphs, "add", lambda own, *given: (add(own, *given), held.append(len(own.contractions)))
    )
    done, parts = run(graph, Boruvka()), list(nx.weakly_connected_components(network))
    assert {key: row[0] for key, row in done.rows.items()} == {
        key: min(part) for part in parts for key in part
    }
    assert done.outcome.summary == {"apart": len(network), "woken": len(parts)}
    assert len(held) > 3
    assert max(held) == 2  # A graph that `run` has let go is dropped.


each_one = pytest.mark.parametrize("program", [Pruned(), Boruvka()], ids=lambda own: type(own).__name__)


@each_one
def test_threads_workers_and_plain_python_change_no_bit(graph, program):
    alone = observed(run(graph, program, workers=1, threads=1))
    for workers, threads in (1, 3), (2, 2), (4, 1):
        assert observed(run(graph, program, workers=workers, threads=threads)) == alone
    assert observed(Run(graph, program, compiled=False).go()) == alone


@each_one
def test_resuming_at_every_barrier_on_other_workers_changes_no_bit(graph, program, tmp_path):
    whole = Run(graph, program).go()
    check_resuming(graph, program, whole, tmp_path, whole.outcome.supersteps)


@dataclass(frozen=True)
class Mistaken(Algorithm):
    mistake: str
    amount: EdgeColumn[float] = "weight"

    label, share, trail = Property(int), Property(float), Property(Array[int])

    @step
    def spend(self, vertex):
        self.share[vertex] = sum(self.amount[edge] for edge in vertex.edges)

    @step
    def cut(self, vertex):
        vertex.remove_edge(vertex.id)

    def run(self, job):
        {
            "float": lambda: job.contract(self.share),
            "array": lambda: job.contract(self.label, summed=[self.trail]),
            "foreign": lambda: job.carry_down(Property(int)),
            "column": lambda: job.contract(self.label).run(self.spend),
            "removal": lambda: job.contract(self.label).run(self.cut),
        }[self.mistake]()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("float", "contract takes Sets or a Property of int"),
        ("array", "summed takes properties of int or float"),
        ("foreign", "carry_down takes properties of this algorithm"),
        ("column", "spend reads the edge column amount, but a contracted graph has only weights"),
        ("removal", "on a contracted graph cannot add or remove"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(JobFailed, match=message):
        testing.run(Mistaken(mistake), [(1, 2, 0.5), (2, 3, 1.5)])
