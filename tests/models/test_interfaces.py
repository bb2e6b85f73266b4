"""The examples and the new options, as users reach them."""

import csv
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from pregel import Array, BadParameter, Conflict, EdgeColumn, PregelClient, VertexColumn, VertexProgram
from tests.interfaces import serving
from tests.models import programs
from tests.models.test_answers import rewired

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def client(network):
    with PregelClient(engine="inline", partitions=3) as client:
        client.ingest(network, name="network")
        yield client


@pytest.fixture
def served(network, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "programs")
    settings = {"engine": "inline", "partitions": 3, "program_dir": tmp_path / "programs"}
    with serving(**settings) as url, PregelClient(url) as client:
        client.ingest(network, name="network")
        yield client


def simple(network):
    graph = nx.Graph(network)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


@pytest.mark.parametrize(
    "other", [None, nx.complete_graph(40), nx.cycle_graph(6)], ids=["random", "clique", "ring"]
)
def test_asynchronous_colouring_is_greedy_and_proper(served, network, other):
    graph = other or simple(network)
    result = served.run(
        "greedy-coloring", served.ingest(other, name="other") if other else "network", workers=2
    )
    colors = result.to_dict()
    assert (result.job.compiled, result.job.converged) == (True, True)
    assert all(colors[a] != colors[b] for a, b in graph.edges)
    assert all(colors[vertex] <= degree for vertex, degree in graph.degree)


def test_pagerank_by_gathering_wakes_fewer_and_fewer(served, network):
    result = served.run("gas-pagerank", tolerance=1e-12)
    ranks, active = result.to_dict(), [record.active for record in served.supersteps(result.job)]
    expected = nx.pagerank(network, weight=None, tol=1e-15, max_iter=1000)
    assert {key: rank / sum(ranks.values()) for key, rank in ranks.items()} == pytest.approx(
        expected, rel=1e-9
    )
    assert active[0] == len(network) > 2 * active[-1]


@pytest.mark.parametrize("partitions", [1, 5, 8])
def test_components_by_partition_draw_no_warning(partitions, recwarn):
    graph = nx.gnm_random_graph(60, 45, seed=1, directed=True)
    with PregelClient(engine="inline", partitions=partitions) as client:
        result = client.run(EXAMPLES / "partition_components.py", client.ingest(graph))
    assert result.to_dict() == {
        id: min(part) for part in nx.weakly_connected_components(graph) for id in part
    }
    assert (result.job.compiled, result.job.warnings, recwarn.list) == (False, [], [])


def test_added_edges_are_saved_as_the_graph_that_the_program_saw(served, network):
    expected, before = simple(network), simple(network)
    shared = {pair: len(nx.common_neighbors(before, *pair)) for pair in nx.non_edges(before)}
    expected.add_weighted_edges_from((*pair, count) for pair, count in shared.items() if count >= 3)
    assert served.run("friends-of-friends", shared=3, save_graph="closer").job.compiled
    saved = served.to_networkx("closer")
    assert not saved.is_directed()
    assert nx.utils.edges_equal(saved.edges, expected.edges)
    assert all(saved.edges[pair]["weight"] == count for pair, count in shared.items() if count >= 3)
    assert dict(saved.nodes(data="added")) == {id: expected.degree[id] - before.degree[id] for id in before}

    with pytest.raises(Conflict, match="choose another save_graph=, or use replace=True"):
        served.run("friends-of-friends", "network", save_graph="closer")
    served.run("friends-of-friends", "network", shared=1000, save_graph="closer", replace=True)
    assert served.graph("closer").edges == before.number_of_edges()


def test_a_saved_graph_lacks_what_was_removed_and_keeps_the_columns_of_the_rest(client, network):
    labelled = network.copy()
    nx.set_edge_attributes(labelled, {edge: f"{edge}" for edge in network.edges}, "label")
    nx.set_node_attributes(labelled, {id: f"v{id}" for id in network}, "title")
    result = client.run(
        programs.Rewire(), client.ingest(labelled, name="labelled"), workers=2, save_graph="left"
    )
    saved, expected = client.to_networkx("left"), rewired(labelled)[0][-1]
    assert sorted(saved.edges(data=True)) == sorted(expected.edges(data=True))
    assert dict(saved.nodes(data="title")) == dict(expected.nodes(data="title"))
    assert dict(saved.nodes(data="root")) == {id: result[id].root for id in expected}
    assert client.run("inbound-count", "left").to_dict() == dict(expected.in_degree)
    assert client.graph("labelled").edges == network.number_of_edges()


def test_saving_never_overwrites_the_graph_s_own_column(client):
    client.join("network", pa.table({"vertex": [0], "inbound_count": [5]}))
    with pytest.raises(Conflict, match="graph's own data"):
        client.run("inbound-count", save_graph="counted")
    with pytest.raises(BadParameter, match="only with store= or save_graph"):
        client.run("inbound-count", replace=True)


@dataclass(frozen=True)
class Scaled(VertexProgram[Array[float], int]):
    """Scales each vertex's features by its edges' amounts, among which an added edge has none."""

    features: VertexColumn[Array[float] | None]
    amount: EdgeColumn[float]

    def compute(self, vertex, messages):
        features = self.features[vertex]
        if vertex.superstep == 0:
            vertex.add_edge(0, 100.0)
        else:
            if features is not None:
                vertex.value = features * self.amount.total(vertex)
            vertex.vote_to_halt()


def test_arrays_are_read_from_columns_and_stored_as_columns(client):
    edges = pa.table({"source": ["a", "b", "b"], "target": ["b", "c", "a"], "amount": [2.0, 3.0, 4.0]})
    graph = client.ingest(edges, name="pay", edge_columns="amount")
    first = client.run(Scaled({"a": [1, 2], "b": [0.5]}, "amount"), graph, store="scaled")
    assert (first.to_dict(), first.job.compiled) == ({"a": [2, 4], "b": [3.5], "c": []}, True)
    assert client.graph("pay").vertex_columns == {"scaled": "list of floats"}
    for features in "scaled", first:
        assert client.run(Scaled(features, "amount"), "pay").to_dict() == {"a": [4, 8], "b": [24.5], "c": []}


def test_a_list_column_leaves_by_every_interface(client, cli, tmp_path):
    client.ingest(nx.DiGraph([("a", "b", {"weight": 2}), ("=c", "a", {"weight": 1})]), name="letters")
    result = client.run(programs.Propagate(rounds=1), "letters")
    vectors, trails = [[3, 0, 0.5], [4, 0, 0.5], [5, 2 / 7, -1.5]], [["=c"], ["=c", "a"], ["a", "b"]]
    assert [result[key].trail for key in ("=c", "a", "b")] == trails
    np.testing.assert_allclose(np.stack(result.to_pandas()["vector"]), vectors)
    assert "0.28571" in cli("results", result.job.id).stdout
    assert "0.28571" in repr(result)
    cli("results", result.job.id, "-o", tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [[json.loads(row[name]) for row in rows] for name in ("vector", "trail")] == [vectors, trails]
    with serving(engine="inline") as url, PregelClient(url) as remote:
        assert remote.result(result.job.id).top(3) == result.top(3)
        assert remote.result(result.job.id).to_arrow() == result.to_arrow()
    np.testing.assert_array_equal(
        client.run(programs.Spread(), "letters").to_numpy(), [[0, 0], [0, -1], [0, -2]]
    )
