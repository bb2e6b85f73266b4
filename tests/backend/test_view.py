"""networkx's functions on a stored graph, through an embedded client and through a server."""

import networkx as nx
import pyarrow as pa
import pytest

from pregel import PregelClient, UnknownGraph
from tests.backend.samples import assert_same, outcome, tangled
from tests.interfaces import serving

pytestmark = [pytest.mark.slow, pytest.mark.newest]


@pytest.fixture(scope="module", params=["embedded", "remote"])
def client(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with PregelClient(home=home, engine="inline") as embedded:
        roads = nx.relabel_nodes(tangled(nx.Graph, float), repr)
        embedded.ingest(roads, "roads")
        links = nx.convert_node_labels_to_integers(tangled(nx.DiGraph), 10)
        for at, (_, _, attributes) in enumerate(links.edges(data=True)):
            attributes.update(hops=at % 3, kind="link")
        embedded.ingest(links, "links")
        embedded.ingest(nx.karate_club_graph(), "club")
        if request.param == "embedded":
            yield embedded
        else:
            with serving(home=home, engine="inline") as url, PregelClient(url) as remote:
                yield remote


@pytest.mark.parametrize(
    ("graph", "function", "arguments"),
    [
        ("roads", nx.pagerank, {"personalization": {"'a'": 1, "7": 2}}),
        ("links", nx.pagerank, {"personalization": {10: 1, 12: 2}, "weight": "hops"}),
        ("roads", nx.betweenness_centrality, {"k": 4, "seed": 1}),
        ("roads", nx.transitivity, {}),
        ("roads", nx.clustering, {"nodes": ["7", 7]}),
        ("roads", nx.core_number, {}),
        ("roads", nx.connected_components, {}),
        ("roads", nx.minimum_spanning_tree, {}),
        ("links", nx.single_source_dijkstra_path_length, {"source": 10, "weight": "hops"}),
        ("links", nx.single_source_dijkstra_path_length, {"source": 10}),
        ("links", nx.descendants, {"source": "10"}),
        ("roads", nx.shortest_path, {"source": "'a'", "weight": "weight"}),
        ("roads", nx.has_bridges, {}),
        ("links", nx.is_connected, {}),
        ("links", nx.clustering, {"weight": "hops"}),
        ("links", nx.transitivity, {}),
        ("links", nx.reciprocity, {}),
        ("roads", nx.degree_assortativity_coefficient, {}),
        ("roads", nx.degree_histogram, {}),
        ("links", nx.density, {}),
        ("club", nx.center, {"weight": "weight"}),
        ("club", nx.community.modularity, {"communities": [range(9), range(9, 34)]}),
        ("links", nx.community.modularity, {"communities": [range(10, 20), range(20, 36)], "weight": "hops"}),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_the_answer_is_the_one_for_the_loaded_graph(client, graph, function, arguments):
    expected = outcome(function, client.to_networkx(graph), **arguments)
    assert_same(outcome(function, client.view(graph), **arguments), expected)
    assert not client.jobs()


@pytest.mark.parametrize("name", ["roads", "links"])
def test_a_view_has_nodes_degrees_and_neighbors(client, name):
    view, loaded = client.view(name), client.to_networkx(name)
    assert list(view.nodes(data=True)) == list(loaded.nodes(data=True))
    assert dict(view.degree) == dict(view.degree()) == dict(loaded.degree)
    for node in list(loaded)[:6]:
        assert view.degree[node] == view.degree(node) == loaded.degree[node]
        assert view[node].keys() == loaded[node].keys()
        assert all(
            view[node][other].get("weight") == edge.get("weight") for other, edge in loaded[node].items()
        )
    source, target = next(iter(loaded.edges))
    for ends in (source, target), (target, source), (source, "nobody"), ("nobody", target):
        assert view.has_edge(*ends) == loaded.has_edge(*ends)


def test_a_matching_is_maximal(client):
    assert nx.is_maximal_matching(client.to_networkx("roads"), nx.maximal_matching(client.view("roads")))


@pytest.mark.parametrize(
    ("graph", "function", "arguments"),
    [
        ("roads", nx.ego_graph, {"n": "'a'", "radius": 2}),
        ("links", nx.ego_graph, {"n": 12, "center": False}),
        ("club", nx.k_core, {}),
        ("club", nx.k_shell, {"k": 9}),
        ("club", nx.k_truss, {"k": 4}),
    ],
    ids=lambda value: getattr(value, "__name__", None),
)
def test_a_subgraph_has_the_attributes_of_the_loaded_graph(client, graph, function, arguments):
    ours, theirs = (function(each, **arguments) for each in (client.view(graph), client.to_networkx(graph)))
    assert type(ours) is type(theirs)
    assert nx.utils.graphs_equal(ours, theirs)


def test_a_search_tree_has_shortest_paths_and_comes_in_layers(client):
    loaded = client.to_networkx("links")
    edges, depths = list(nx.bfs_edges(client.view("links"), 12)), nx.shortest_path_length(loaded, 12)
    assert set(edges) <= set(loaded.edges)
    assert nx.shortest_path_length(nx.DiGraph(edges), 12) == depths
    assert [depths[child] for _, child in edges] == sorted(depths.values())[1:]


@pytest.mark.parametrize("kind", [nx.DiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("weight", [None, float])
def test_the_undirected_view_is_that_of_networkx(client, kind, weight):
    graph = nx.relabel_nodes(tangled(kind, weight, size=10), repr)
    nx.set_node_attributes(graph, {node: len(node) for node in graph}, "length")
    for at, (*_, attributes) in enumerate(graph.edges(data=True)):
        attributes["number"] = at
    names = {each.name for each in client.graphs()} | {"mutual"}
    view = client.view(client.ingest(graph, "mutual", replace=True)).to_undirected()
    expected, loaded = client.to_networkx("mutual").to_undirected(), view.to_networkx()
    assert (type(loaded), dict(loaded.nodes(data=True))) == (type(expected), dict(expected.nodes(data=True)))
    assert edges_by_number(loaded) == edges_by_number(expected)
    assert_same(nx.pagerank(view), nx.pagerank(expected))
    assert {each.name for each in client.graphs()} == names


def edges_by_number(graph):
    return {own["number"]: ({a, b}, own) for a, b, own in graph.edges(data=True)}


def test_a_view_follows_its_graph_from_version_to_version():
    with PregelClient(engine="inline") as client:
        client.ingest(pa.table({"source": ["b"], "target": ["c"]}), "chain")
        view = client.view()
        assert (list(view), nx.descendants(view, "b")) == (["b", "c"], {"c"})
        client.append("chain", pa.table({"source": ["c"], "target": ["a"]}))
        assert nx.descendants(view, "b") == {"a", "c"}
        with pytest.raises(UnknownGraph):
            client.view("absent")
