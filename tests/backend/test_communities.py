"""Communities are another draw than networkx's, so these graphs have one best partition, or are scored."""

import functools
import itertools
from collections.abc import Iterator

import networkx as nx
import pytest
from networkx.algorithms.community import leiden_communities, louvain_communities, modularity

from pregel import PregelClient
from tests.backend.samples import NETWORKX_3_7, tangled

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
def test_parallel_edges_add_up_without_weights_too(find, pairs, run):
    graph = nx.cycle_graph("abcd", nx.MultiGraph)
    graph.add_edges_from(map(tuple, pairs * 5))
    assert run(find, graph) == list(map(set, pairs))


@by_modularity
def test_loops_count(find, run):
    graph = nx.cycle_graph(6)
    nx.set_edge_attributes(graph, 1, "weight")
    graph.add_weighted_edges_from((node, node, 10) for node in range(6))
    assert run(find, graph) == louvain_communities(graph, backend="networkx") == [{node} for node in graph]


@pytest.mark.parametrize("find", list(BY_MODULARITY.values())[: 1 + NETWORKX_3_7])
def test_directed_communities_are_about_as_good_as_those_of_networkx(find, run):
    graph = nx.DiGraph(nx.scale_free_graph(300, seed=3))
    theirs = louvain_communities(graph, seed=1, backend="networkx")
    assert modularity(graph, run(find, graph)) > modularity(graph, theirs) - 0.01


@pytest.mark.parametrize(
    ("name", "kind", "arguments"),
    [
        ("label_propagation_communities", nx.MultiGraph, {}),
        ("asyn_lpa_communities", nx.MultiGraph, {"seed": 1}),
        ("asyn_lpa_communities", nx.MultiGraph, {"seed": 1, "weight": "weight"}),
        ("fast_label_propagation_communities", nx.Graph, {"seed": 1, "weight": "weight"}),
        ("fast_label_propagation_communities", nx.MultiDiGraph, {"seed": 1}),
    ],
)
def test_label_propagation_stops_by_the_rule_of_networkx(name, kind, arguments):
    function, graph = getattr(nx.community, name), tangled(kind, int, size=80, edges=110)
    found = function(graph, backend="pregel", **arguments)
    assert isinstance(found, Iterator if arguments else type(function(graph)))
    parts = list(found)
    assert nx.community.is_partition(graph, parts)
    labels, weight = {node: at for at, part in enumerate(parts) for node in part}, arguments.get("weight")
    voting = graph if weight or name.startswith("fast") else nx.Graph(graph)
    for node in graph:
        votes = nx.community.label_propagation._fast_label_count(voting, labels, node, weight)
        assert votes[labels[node]] == max(votes.values(), default=0)
    assert modularity(graph, parts, weight) > 0.3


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
