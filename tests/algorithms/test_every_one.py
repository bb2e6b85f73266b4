"""What holds for all the built-in algorithms: on hubs, after a recovery, and on real graphs."""

import networkx as nx
import numpy as np
import pytest

from pregel import BadParameter, PregelClient
from pregel.engine.plan import Suspended
from pregel.program.catalog import Catalog
from tests.algorithms import test_communities, test_features, test_structure
from tests.algorithms.graphs import column, simple
from tests.engine.running import Run, run, store

# The two that need a column run through the client in their own files, on several workers.
PARAMS = {
    "bfs": {"source": 1},
    "sssp": {"source": 1},
    "betweenness": {"samples": 70},
    "closeness": {"samples": 70},
    "harmonic": {"samples": 70},
    "eigenvector": {"max_iter": 20},
    "hits": {"max_iter": 20},
    "fastrp": {"dimensions": 8},
    "als": {"rank": 2, "iterations": 2},
    "neighborhood-function": {"registers": 64},
}
DESCRIBED = Catalog().describe()
NAMES = [each.name for each in DESCRIBED if each.name not in ("path-query", "label-spreading")]

# Each comes with a bound on the supersteps. Work that is quadratic in the star's hub would outlast the test.
SHAPES = {
    "star": (lambda: nx.star_graph(100_000), 600),
    "clique": (lambda: nx.complete_graph(250), 600),
    "bipartite": (lambda: nx.complete_bipartite_graph(20, 1500), 600),
    "path": (lambda: nx.path_graph(1000, nx.DiGraph), 2100),
}


def test_there_are_thirty_and_each_says_what_it_answers_and_costs(cli):
    assert len(DESCRIBED) == 30
    assert all(each.question and each.cost for each in DESCRIBED)
    listing = cli("algorithms").stdout
    assert listing.count("# Which vertices matter most?") == 1
    assert listing.index("\nkatz:") > listing.index("matter most") > listing.index("\nleiden:")


@pytest.fixture(scope="module", params=SHAPES)
def shape(request, tmp_path_factory):
    make, supersteps = SHAPES[request.param]
    return store(tmp_path_factory.mktemp("shape"), make()), supersteps


@pytest.mark.parametrize("name", NAMES)
def test_a_hub_blows_up_neither_memory_nor_supersteps(shape, name):
    graph, supersteps = shape
    if name == "als" and graph.directed:
        with pytest.raises(BadParameter, match="both rates and is rated"):
            run(graph, name)
        return
    done = run(graph, name, PARAMS.get(name), settings={"job_memory": "300MB"})
    assert done.outcome.supersteps <= supersteps


def stop(_):
    raise Suspended


@pytest.mark.parametrize("name", NAMES)
def test_a_recovery_on_other_workers_changes_no_bit(tmp_path, name):
    network = nx.gnm_random_graph(150, 420, seed=1, directed=name != "als")
    nx.set_edge_attributes(network, {edge: sum(edge) % 7 / 3 + 0.1 for edge in network.edges}, "weight")
    graph, params = store(tmp_path, network, partitions=4), PARAMS.get(name, {})
    if "weighted" in Catalog().get(name).declaration.parameters:
        params = params | {"weighted": True}
    whole, folder = run(graph, name, params), tmp_path / "job"
    folder.mkdir()
    if (middle := whole.outcome.supersteps // 2) > 0:
        with pytest.raises(Suspended):
            Run(
                graph, name, params, folder=folder, workers=2, checkpoint_every=middle, at={middle - 1: stop}
            ).go()
    resumed = run(graph, name, params, folder=folder, workers=3)
    assert (resumed.table, resumed.outcome[:3]) == (whole.table, whole.outcome[:3])
    assert (resumed.resumed_from or 0) == middle


@pytest.fixture(scope="module", params=["p2p-Gnutella08.txt", "wikispeedia-links.tsv"])
def real(request, data, tmp_path_factory):
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home")) as client:
        network = nx.DiGraph(client.to_networkx(client.ingest(data / "graphs" / request.param)).edges())
    return network, simple(network), store(tmp_path_factory.mktemp("real"), network)


def test_real_communities(real):
    network, _, graph = real
    view = nx.Graph(network)
    theirs = nx.community.modularity(view, nx.community.louvain_communities(view, seed=1))
    for name in "leiden", "louvain":
        assert test_communities.checked_modularity(run(graph, name), view, name, {}) >= 0.98 * theirs


def test_real_centralities(real):
    network, _, graph = real
    keys = list(network)[:20]
    expected = {
        "eigenvector": ({}, nx.eigenvector_centrality(network, tol=1e-13, max_iter=1000)),
        "katz": ({"alpha": 0.01}, nx.katz_centrality(network, 0.01, tol=1e-12)),
        "harmonic": ({"source": keys}, nx.harmonic_centrality(network, sources=keys)),
    }
    for name, (params, scores) in expected.items():
        assert run(graph, name, params).rows == pytest.approx(scores, abs=1e-6)
    katz = run(graph, "katz")
    assert katz.rows == pytest.approx(
        nx.katz_centrality(network, katz.outcome.summary["alpha"], tol=1e-11), abs=1e-6
    )
    assert column(run(graph, "hits"), 1) == pytest.approx(nx.hits(network)[0], abs=1e-6)
    closeness = run(graph, "closeness").rows
    assert [closeness[key] for key in keys] == pytest.approx(
        [nx.closeness_centrality(network, key) for key in keys]
    )
    through = nx.betweenness_centrality_subset(network, keys, list(network))
    ours, size = run(graph, "betweenness", {"source": keys, "normalized": False}).rows, len(network) - 1
    assert ours == pytest.approx({key: through[key] * size / (20 - (key in keys)) for key in network})


def test_real_structure_and_features(real):
    network, view, graph = real
    test_structure.assert_least_spanning_forest(run(graph, "spanning-forest"), view)
    test_structure.assert_proper_coloring(run(graph, "coloring"), view)
    test_structure.matched_pairs(run(graph, "matching"), view)
    test_features.assert_most_similar(run(graph, "similarity").rows, view, "jaccard", 10, list(network)[:5])
    assert all(nx.is_path(network, walk) for (walk,) in run(graph, "random-walks").rows.values())
    reach = run(graph, "neighborhood-function").rows
    for key in list(network)[:5]:
        assert reach[key] == pytest.approx(len(nx.descendants(network, key)) + 1, rel=0.15)

    vectors = run(graph, "fastrp").rows

    def alike(pairs):
        return np.mean([np.dot(vectors[a], vectors[b]) for a, b in pairs])

    sources, targets = zip(*list(view.edges)[::20], strict=True)
    assert alike(zip(sources, targets, strict=True)) > alike(zip(sources, targets[::-1], strict=True))
