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
            attributes.update({"hops": at % 3, "kind": "link"} | ({"rare": 2.0} if at else {}))
        embedded.ingest(links, "links")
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


@pytest.mark.parametrize("column", ["kind", "rare"])
def test_a_column_of_text_or_with_nulls_is_declined_as_weights(client, column):
    with pytest.raises(NotImplementedError):
        nx.pagerank(client.view("links"), weight=column)


def test_the_graph_is_loaded_only_if_the_user_allows_networkx_to_fall_back(client):
    view = client.view("links")
    with pytest.raises(NotImplementedError):
        nx.clustering(view)
    with nx.config(fallback_to_nx=True):
        assert nx.clustering(view) == nx.clustering(client.to_networkx("links"))


def test_a_view_follows_its_graph_from_version_to_version():
    with PregelClient(engine="inline") as client:
        client.ingest(pa.table({"source": ["b"], "target": ["c"]}), "chain")
        view = client.view()
        assert (list(view), nx.descendants(view, "b")) == (["b", "c"], {"c"})
        client.append("chain", pa.table({"source": ["c"], "target": ["a"]}))
        assert nx.descendants(view, "b") == {"a", "c"}
        with pytest.raises(UnknownGraph):
            client.view("absent")
