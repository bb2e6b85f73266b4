"""Each model against networkx, scipy, or a plain simulation of its rules."""

import math

import networkx as nx
import numpy as np
import pytest

from pregel.engine.coordinator import job
from tests.engine.running import run, store
from tests.models import programs

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("push_share", [0.0, 1.0], ids=["pulled", "pushed"])
def test_arrays_through_an_edge_function_are_a_matrix_product(graph, network, monkeypatch, push_share):
    monkeypatch.setattr(job, "TUNING", job.TUNING._replace(push_share=push_share))
    size = len(network)
    weights = nx.to_numpy_array(network, range(size)) * (np.add.outer(range(size), range(size)) % 7 != 0)
    vectors, trails = np.array([programs.seed_vector(id) for id in range(size)]), [[id] for id in range(size)]
    for round in range(3):
        vectors = weights.T @ vectors + [3, round, 0.5]
        senders = [np.flatnonzero(weights[:, id]) for id in range(size)]
        trails = [[*trails[own[0]], id] if len(own) else trails[id] for id, own in enumerate(senders)]
    done = run(graph, programs.Propagate())
    columns = done.table.to_pydict()
    np.testing.assert_allclose(columns["vector"], vectors, rtol=1e-12)
    assert columns["trail"] == trails
    assert columns["neighbor"] == [columns["vector"][id - 1] if id % 2 else None for id in range(size)]
    np.testing.assert_allclose([done.outcome.summary["total"], columns["total"][5]], [vectors.sum(0)] * 2)


@pytest.mark.parametrize("workers", [1, 2])
def test_arrays_that_are_added_in_place_add_up_as_in_numpy(graph, network, workers):
    sent = {id: np.array([id, 1.0, -0.5 * id])[: 3 if id % 5 else 1] for id in network}
    expected = {id: [] for id in network}
    for source, target, weight in network.edges(data="weight"):
        expected[target].append(sent[source] * weight)
        expected[source].append(sent[target] * weight)
    totals = {id: sum(parts).tolist() if parts else [] for id, parts in expected.items()}
    assert run(graph, programs.Added(), workers=workers).rows == totals


def test_arrays_of_any_length_travel_without_a_combiner(graph, network):
    before = {id: set(network.pred[id]) for id in network}
    expected = {id: sorted(own.union(*map(before.get, own))) for id, own in before.items()}
    done = run(graph, programs.Reachers())
    assert done.rows == expected
    assert done.outcome.summary["longest"] == max(expected.values(), key=lambda ids: (len(ids), sum(ids)))


def test_buckets_settle_each_vertex_once_and_in_order(graph, network):
    distances = nx.single_source_dijkstra_path_length(network, 8)
    rows = {id: row for id, row in run(graph, programs.Dijkstra(8)).rows.items() if row[0] < math.inf}
    assert {id: row[:2] for id, row in rows.items()} == {id: (far, 1) for id, far in distances.items()}
    assert all(nx.path_weight(network, route, "weight") == far for far, _, _, route in rows.values())
    steps = sorted({(far, superstep) for far, _, superstep, _ in rows.values()})
    assert [superstep for _, superstep in steps] == sorted({superstep for _, superstep in steps})
    assert len(steps) == len(set(distances.values()))


def test_a_vertex_that_stays_awake_computes_in_every_superstep_and_waits_for_no_bucket(tmp_path):
    network = nx.DiGraph([(0, 1, {"weight": 2}), (1, 2, {"weight": 2}), (0, 3, {"weight": 50})])
    graph = store(tmp_path, network)
    assert run(graph, programs.Dijkstra(0)).rows[3][2] == 4
    done = run(graph, programs.Dijkstra(0, awake_until=6))
    assert (done.rows[3][2], [record.active for record in done.records]) == (2, [4, 2, 2, 2, 1, 1, 1])


def rewired(network):
    """Each superstep's graph, and the vertices that `Rewire` removes."""
    size, graphs = len(network), [network.copy()]
    removed = [id for id in network if id % 11 == 10]
    for superstep in range(2):
        graphs.append(graph := graphs[-1].copy())
        if superstep == 0:
            graph.remove_edges_from([edge for edge in graph.edges if sum(edge) % 3 == 0])
        for id in range(size):
            graph.add_edge(id, (id * 5 + superstep) % size, weight=0.25 + superstep)
            graph.add_edge(id, (id + 3) % size, weight=2.0 + superstep)
    graphs[-1].remove_nodes_from(removed)
    return graphs, removed


def test_other_vertices_values_edges_and_sums_follow_every_change(graph, network):
    (*_, last), removed = rewired(network)
    roots = [max(id - 1, 0) for id in network]
    for superstep in (1, 2, 3):
        roots = [root if id in removed and superstep > 1 else roots[root] for id, root in enumerate(roots)]
    done = run(graph, programs.Rewire(), workers=2)
    for id in last:
        own = set(last[id])
        shared, degrees = (
            sum(len(own & set(last[other])) for other in own),
            sum(len(last[other]) for other in own),
        )
        weights = last.out_degree(id, "weight"), last.in_degree(id, "weight") / 3
        assert done.rows[id] == pytest.approx((roots[id], len(own), weights[0], shared, degrees, weights[1]))
    assert done.outcome.summary["first"] == pytest.approx(last.in_degree(0, "weight") / 3)


@pytest.mark.parametrize(("gather_from", "scatter_to"), [("in", "out"), ("out", "in"), ("both", "both")])
def test_gather_apply_scatter_runs_just_the_woken_on_the_round_before(
    graph, network, gather_from, scatter_to
):
    weights = nx.to_numpy_array(network, range(len(network))) * (1 + np.arange(len(network)) % 2)[:, None]
    reads = {"in": weights.T, "out": weights, "both": weights + weights.T}[gather_from]
    values, woken, updates = np.arange(len(network)) / 10, np.ones(len(network), bool), []
    while woken.any():
        new = np.where(woken, 0.15 + 0.0002 * reads @ values, values)
        updates.append(woken.sum())
        values, woken = new, reads @ (abs(new - values) > 1e-9) > 0
    done = run(graph, programs.Smooth(gather_from, scatter_to, 1e-9), workers=2)
    assert list(done.rows.values()) == pytest.approx(values, rel=1e-12)
    assert (done.outcome.summary["updates"], done.outcome[:2]) == (updates, (len(updates), True))


def test_a_changed_value_wakes_and_newest_values_take_fewer_rounds(graph, network):
    reaching = {id: nx.ancestors(network, id) | {id} for id in network}
    expected = {id: [min(ids), -max(ids)] for id, ids in reaching.items()}
    in_rounds, at_once = (run(graph, programs.Spread(asynchronous)) for asynchronous in (False, True))
    assert in_rounds.rows == at_once.rows == expected
    assert at_once.outcome.supersteps < in_rounds.outcome.supersteps


def test_partitions_get_copies_in_the_order_of_their_senders(graph, network):
    done = run(graph, programs.InWeights(), workers=2, compiled=False)
    assert done.rows == {
        id: (weight, [0, 1, 2, 3], True) for id, weight in network.in_degree(weight="weight")
    }
    assert done.outcome.summary == {"edges": network.number_of_edges()}
    assert [record.active for record in done.records] == [4, 4, 1, 1, 1]
