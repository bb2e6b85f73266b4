"""Communities are another draw than networkx's, so these graphs have one best partition, or are scored."""

import functools
import itertools

import networkx as nx
import pytest
from networkx.algorithms.community import leiden_communities, louvain_communities, modularity

from pregel import PregelClient
from tests.backend.samples import NETWORKX_3_7

pytestmark = [pytest.mark.slow, pytest.mark.newest]

BY_MODULARITY = {
    "louvain": louvain_communities,
    "leiden": functools.partial(leiden_communities, **({"metric": "modularity"} if NETWORKX_3_7 else {})),
}
by_modularity = pytest.mark.parametrize("find", BY_MODULARITY.values(), ids=BY_MODULARITY)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with PregelClient(home=tmp_path_factory.mktemp("home"), engine="inline") as client:
        yield client


@pytest.fixture(params=["converted", "view"])
def run(request, client):
    """Calls a function on the backend, with the graph itself or with a view of its stored copy."""

    def call(function, graph, **arguments):
        if request.param == "converted":
            return function(graph, seed=1, backend="pregel", **arguments)
        client.ingest(graph, "graph", replace=True)
        return function(client.view("graph"), seed=1, **arguments)

    return call


@by_modularity
def test_communities_follow_the_weights(find, run):
    graph = nx.complete_graph("abcdef")
    nx.set_edge_attributes(graph, 1, "ties")
    nx.set_edge_attributes(graph, dict.fromkeys(map(tuple, ["ad", "ae", "de", "bc", "bf", "cf"]), 50), "ties")
    assert run(find, graph, weight="ties") == [set("ade"), set("bcf")]


@by_modularity
@pytest.mark.parametrize("pairs", [["ab", "cd"], ["ad", "bc"]], ids="-".join)
def test_parallel_edges_add_up_without_weights_too(find, pairs):
    graph = nx.cycle_graph("abcd", nx.MultiGraph)
    graph.add_edges_from(map(tuple, pairs * 5))
    assert find(graph, seed=1, backend="pregel") == list(map(set, pairs))


@by_modularity
def test_loops_count(find, run):
    graph = nx.cycle_graph(6)
    nx.set_edge_attributes(graph, 1, "weight")
    graph.add_weighted_edges_from((node, node, 10) for node in range(6))
    assert run(find, graph) == louvain_communities(graph, backend="networkx") == [{node} for node in graph]


def test_a_view_declines_to_count_parallel_edges_without_weights(client):
    client.ingest(nx.MultiGraph([(0, 1), (0, 1)]), "graph", replace=True)
    with pytest.raises(NotImplementedError):
        louvain_communities(client.view("graph"))


def test_louvain_repeats_with_a_seed_and_is_about_as_good_as_that_of_networkx():
    graph = nx.planted_partition_graph(8, 20, 0.4, 0.02, seed=1)
    ours, again, theirs = (
        louvain_communities(graph, seed=4, backend=name) for name in ("pregel", "pregel", "networkx")
    )
    assert ours == again
    assert modularity(graph, ours) > modularity(graph, theirs) - 0.01


def test_leiden_has_the_default_metric_of_the_installed_networkx(run):
    """Modularity finds the two cliques. Under the Potts model, no edge of 1 pays for a resolution above 1."""
    graph = nx.barbell_graph(4, 0)
    expected = [{node} for node in graph] if NETWORKX_3_7 else [{0, 1, 2, 3}, {4, 5, 6, 7}]
    assert run(leiden_communities, graph, resolution=1.1) == expected


# No test may skip in CI, and earlier versions of networkx have no Potts model.
if NETWORKX_3_7:

    @pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph, nx.DiGraph, nx.MultiDiGraph])
    def test_the_potts_model_joins_two_nodes_at_the_resolutions_where_networkx_does(kind, run):
        graph = kind([(0, 1), (1, 0), (0, 1), (1, 1)])
        nx.set_edge_attributes(graph, 1, "weight")
        for resolution in (0.75, 1, 1.25, 2, 3.5):
            expected = leiden_communities(graph, resolution=resolution, backend="networkx")
            assert run(leiden_communities, graph, resolution=resolution) == expected

    @pytest.mark.parametrize(("directed", "resolution"), list(itertools.product([False, True], [0.05, 0.2])))
    def test_leiden_is_about_as_good_by_the_potts_model_as_that_of_networkx(directed, resolution):
        graph = nx.planted_partition_graph(8, 20, 0.5, 0.02, seed=1, directed=directed)
        quality = functools.partial(nx.community.constant_potts_model, graph, resolution=resolution)
        ours, theirs = (
            quality(leiden_communities(graph, resolution=resolution, seed=4, backend=name))
            for name in ("pregel", "networkx")
        )
        assert ours > 0.98 * theirs > 0
