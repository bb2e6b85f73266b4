"""The directed and weighted forms of clustering, cores and communities, against networkx."""

import itertools
from collections import Counter

import networkx as nx
import pytest
from hypothesis import given

from pregel import PregelClient
from tests.algorithms.graphs import cases, seeded, simple, summed
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


def assert_no_label_is_outvoted(labels, network, weight=None):
    """Each edge but a loop votes at both its ends."""
    votes = {key: Counter() for key in network}
    for a, b, attributes in network.edges(data=True):
        if a != b:
            votes[a][labels[b]] += attributes.get(weight, 1)
            votes[b][labels[a]] += attributes.get(weight, 1)
    assert all(own[labels[key]] >= max(own.values(), default=0) - 1e-9 for key, own in votes.items())


def heaviest(graph):
    """Of parallel edges, only the heaviest is left."""
    view = nx.empty_graph(graph, nx.DiGraph if graph.is_directed() else nx.Graph)
    view.add_weighted_edges_from(sorted(graph.edges(data="weight"), key=lambda edge: edge[2]))
    return view


@seeded
@given(cases(repeats=True))
def test_clustering_by_fagiolo_is_that_of_networkx(tmp_path, case):
    view = heaviest(case.graph)
    for weight in [None, "weight"] if view.size("weight") else [None]:
        done = case.run(tmp_path, "clustering-coefficient", definition="fagiolo", weighted=bool(weight))
        assert done.rows == pytest.approx(nx.clustering(view, weight=weight))


@seeded
@given(cases(repeats=True))
def test_the_other_definitions_of_clustering_follow_their_formulas(tmp_path, case):
    view = heaviest(case.graph).to_directed()
    most = max((weight for *_, weight in view.edges(data="weight")), default=0) or 1

    def root(a, b):
        return (view[a][b]["weight"] / most) ** (1 / 3) if view.has_edge(a, b) else 0

    def coefficient(key, definition):
        ties = {other: root(key, other) for other in view[key]}
        if definition == "ldbc":
            ties |= {other: max(root(key, other), root(other, key)) for other in view.pred[key]}
        pairs = list(itertools.permutations(ties.keys() - {key}, 2))
        return sum(ties[a] * ties[b] * root(a, b) for a, b in pairs) / max(len(pairs), 1)

    for definition in "ldbc", "out":
        done = case.run(tmp_path, "clustering-coefficient", definition=definition, weighted=True)
        assert done.rows == pytest.approx({key: coefficient(key, definition) for key in view})


@seeded
@given(cases())
def test_directed_cores_are_those_of_networkx(tmp_path, case):
    case.graph.remove_edges_from(list(nx.selfloop_edges(case.graph)))
    assert case.run(tmp_path, "k-core", undirected=False).rows == nx.core_number(case.graph)


@seeded
@given(cases(repeats=True))
def test_a_majority_vote_ends_when_no_label_is_outvoted(tmp_path, case):
    assert_no_label_is_outvoted(case.run(tmp_path, "majority-vote").rows, simple(case.graph))
    done = case.run(tmp_path, "majority-vote", weighted=True, seed=3)
    assert_no_label_is_outvoted(done.rows, summed(case.graph), "weight")
    assert_no_label_is_outvoted(case.run(tmp_path, "majority-vote", undirected=False).rows, case.graph)


@pytest.mark.parametrize("algorithm", ["leiden", "louvain"])
@seeded
@given(case=cases(repeats=True))
def test_communities_report_the_modularity_of_the_graph_as_it_is(tmp_path, algorithm, case):
    for weight, more in (None, {}), ("weight", {"resolution": 0.7, "max_size": 6}):
        if case.graph.size(weight):
            done = case.run(tmp_path, algorithm, undirected=False, weighted=bool(weight), **more)
            parts = nx.utils.groups(done.rows).values()
            expected = nx.community.modularity(case.graph, parts, weight, more.get("resolution", 1))
            assert done.outcome.summary["modularity"] == pytest.approx(expected, abs=1e-9)
            assert max(map(len, parts)) <= more.get("max_size", len(case.graph))
            if algorithm == "leiden":
                assert all(nx.is_connected(simple(case.graph).subgraph(part)) for part in parts)


@pytest.mark.parametrize("algorithm", ["leiden", "louvain"])
def test_directed_communities_are_about_as_good_as_those_of_networkx(tmp_path, algorithm):
    """Most edges lead to older vertices, so the direction matters."""
    network = nx.DiGraph(nx.scale_free_graph(600, seed=1))
    found = run(store(tmp_path, network), algorithm, {"undirected": False}).outcome.summary["modularity"]
    theirs = nx.community.louvain_communities(network, seed=1)
    assert found >= 0.98 * nx.community.modularity(network, theirs)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_modularity_reads_a_column_in_which_a_null_is_alone(kind):
    network = kind(nx.scale_free_graph(40, seed=2))
    nx.set_edge_attributes(network, {edge: sum(edge) % 4 + 0.5 for edge in network.edges}, "weight")
    teams = {key: key % 3 for key in range(2, 40)}  # The nulls are on vertices whose keys name teams.
    nx.set_node_attributes(network, teams, "team")
    parts = [{0}, {1}, *nx.utils.groups(teams).values()]
    with PregelClient(engine="inline", partitions=3, workers=2) as client:
        client.ingest(network)
        for weight in None, "weight":
            result = client.run("modularity", community="team", weighted=bool(weight), resolution=1.5)
            expected = nx.community.modularity(network, parts, weight, 1.5)
            assert result.job.summary["modularity"] == pytest.approx(expected)
