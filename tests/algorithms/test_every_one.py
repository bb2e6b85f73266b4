"""What holds for all the built-in algorithms: on hubs, after a recovery, and on real graphs."""

import networkx as nx
import pytest

from pregel import BadParameter, PregelClient
from pregel.engine.plan import Suspended
from pregel.program.catalog import Catalog
from tests.algorithms.checks import CHECKS, Subject, check, exact_params
from tests.engine.running import Run, run, store

# The three that need a column run through the client in their own files, on several workers.
PARAMS = {
    "bfs": {"source": 1},
    "sssp": {"source": 1},
    "betweenness": {"samples": 70},
    "closeness": {"samples": 70},
    "harmonic": {"samples": 70},
    "eccentricity": {"samples": 70},
    "cycles": {"max_length": 3},
    "eigenvector": {"max_iter": 20},
    "hits": {"max_iter": 20},
    "fastrp": {"dimensions": 8},
    "als": {"rank": 2, "iterations": 2},
    "neighborhood-function": {"registers": 64},
}
DESCRIBED = Catalog().describe()
NAMES = [each.name for each in DESCRIBED if each.name not in ("path-query", "label-spreading", "modularity")]

# With PARAMS, these answers are sampled or cut short. Their checks need the exact ones.
ROUGH = {"betweenness", "closeness", "harmonic", "eccentricity", "eigenvector", "hits"}

# Each comes with a bound on the supersteps. Work that is quadratic in the star's hub would outlast the test.
SHAPES = {
    "star": (lambda: nx.star_graph(100_000), 600),
    "clique": (lambda: nx.complete_graph(250), 600),
    "bipartite": (lambda: nx.complete_bipartite_graph(20, 1500), 600),
    "path": (lambda: nx.path_graph(1000, nx.DiGraph), 2100),
}


def test_each_built_in_says_what_it_answers_and_costs(cli):
    assert len(DESCRIBED) == 37
    assert all(each.question and each.cost for each in DESCRIBED)
    assert set(CHECKS) == set(NAMES) - {"als"}  # No real graph here holds ratings.
    listing = cli("algorithms").stdout
    assert listing.count("# Which vertices matter most?") == 1
    assert listing.index("\nkatz:") > listing.index("matter most") > listing.index("\nleiden:")


@pytest.fixture(scope="module", params=SHAPES)
def shape(request, tmp_path_factory):
    make, supersteps = SHAPES[request.param]
    return Subject(tmp_path_factory.mktemp("shape"), make()), supersteps


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_hub_blows_up_neither_memory_nor_supersteps(shape, name):
    subject, supersteps = shape
    graph, params = subject.graph, PARAMS.get(name, {})
    if name == "als" and graph.directed:
        with pytest.raises(BadParameter, match="both rates and is rated"):
            run(graph, name)
        return
    done = run(graph, name, params, settings={"job_memory": "300MB"})
    assert done.outcome.supersteps <= supersteps
    assert len(done.table) == len(subject.keys)
    if name in CHECKS.keys() - ROUGH:
        check(name, done, subject, params)


def stop(_):
    raise Suspended


@pytest.mark.slow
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
    """Its edges get weights, without which every spanning forest would be a least one."""
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home")) as client:
        network = nx.DiGraph(client.to_networkx(client.ingest(data / "graphs" / request.param)).edges())
    for place, edge in enumerate(sorted(network.edges)):
        network.edges[edge]["weight"] = place * 7919 % 100 + 1.0
    return Subject(tmp_path_factory.mktemp("real"), network)


@pytest.mark.parametrize("name", CHECKS)
def test_the_answer_on_a_real_graph_is_right(real, name):
    params = exact_params(name, real)
    check(name, run(real.graph, name, params), real, params)
