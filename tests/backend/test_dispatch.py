"""Which calls the backend takes, and what it loads and leaves behind."""

import copy
import gc
import os
import pickle
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

from pregel.backend.interface import interface
from pregel.backend.scratch import scratch_home
from tests.backend.samples import NETWORKX_3_7, assert_answers_as_networkx, assert_same, outcome, tangled

pytestmark = [pytest.mark.slow, pytest.mark.newest]

ENGINE = {"numba", "pyarrow", "ray"}


class Complement(nx.Graph):
    def __getitem__(self, node):
        return {other: {} for other in self if other not in self._adj[node]}


def weighing(*weights):
    return nx.Graph((at, at + 1, {"weight": weight}) for at, weight in enumerate(weights))


def python(script, **env):
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


DECLINED = {
    "directed clustering": (nx.clustering, tangled(nx.DiGraph), {}),
    "weighted clustering": (nx.clustering, tangled(), {"weight": "weight"}),
    "directed cores": (nx.core_number, tangled(nx.DiGraph, loops=False), {}),
    "dangling": (nx.pagerank, tangled(), {"dangling": {"a": 1}}),
    "negative jump": (nx.pagerank, tangled(), {"personalization": {"a": -1, 7: 3}}),
    "negative weight": (nx.pagerank, weighing(3, -1, 3), {}),
    "text weight": (nx.pagerank, weighing("1", "2"), {}),
    "beta by node": (nx.katz_centrality, weighing(1), {"beta": {0: 1, 1: 2}}),
    "refused by the built-in": (
        nx.katz_centrality,
        nx.DiGraph([(0, 1, {"weight": 1e300})]),
        {"alpha": 1e10, "weight": "weight", "max_iter": 5},
    ),
    "zero weight": (nx.betweenness_centrality, weighing(1, 0), {"weight": "weight"}),
    "prim": (nx.minimum_spanning_tree, tangled(), {"algorithm": "prim"}),
    "NaN": (nx.minimum_spanning_tree, weighing(1.0, np.nan), {}),
    "directed communities": (nx.community.louvain_communities, tangled(nx.DiGraph), {"seed": 1}),
    "own accessors": (nx.triangles, Complement([(0, 1), (1, 2)]), {}),
    "function": (nx.dijkstra_path_length, weighing(1), {"source": 0, "target": 1, "weight": lambda *_: 5}),
} | {
    reason: (nx.single_source_dijkstra_path_length, weighing(*weights), {"source": 0})
    for reason, weights in {
        "hidden edge": (1, None),
        "int and float": (2, 0.5),
        "fraction": (Fraction(1, 3),),
        "narrow float": (np.float32(0.1),),
        "rounded sum": (2**52 + 1, 2**52 + 2),
        "huge": (10**400,),
    }.items()
}
if NETWORKX_3_7:
    DECLINED |= {
        "given lengths": (nx.closeness_centrality, weighing(1), {"sp": {0: {0: 0, 1: 4}, 1: {0: 4, 1: 0}}}),
        "unknown method": (nx.hits, tangled(), {"method": "guessing"}),
        "unknown metric": (nx.community.leiden_communities, tangled(), {"metric": "guessing"}),
        "theta": (nx.community.leiden_communities, tangled(), {"theta": 5, "resolution": 0.1, "seed": 1}),
        "directed modularity": (
            nx.community.leiden_communities,
            tangled(nx.DiGraph),
            {"metric": "modularity", "seed": 1},
        ),
    }


@pytest.mark.parametrize(("function", "graph", "arguments"), DECLINED.values(), ids=DECLINED)
def test_what_would_differ_is_declined_and_left_to_networkx(function, graph, arguments, monkeypatch):
    with pytest.raises(NotImplementedError):
        function(graph, backend="pregel", **arguments)
    expected = outcome(function, graph, **arguments)
    monkeypatch.setattr(interface, "should_run", lambda *_: True)
    with nx.config.backend_priority(algos=["pregel"], generators=["pregel"]):
        assert_same(outcome(function, graph, **arguments), expected)


def test_only_work_that_is_worth_a_job_should_run():
    small, larger = nx.karate_club_graph(), nx.cycle_graph(5000)
    assert interface.should_run("betweenness_centrality", [larger], {}) is True
    for name, graph, arguments in [
        ("betweenness_centrality", small, {}),
        ("betweenness_centrality", larger, {"k": 2}),
        ("closeness_centrality", larger, {"u": 0}),
        ("connected_components", larger, {}),
    ]:
        assert "networkx" in interface.should_run(name, [graph], arguments)


@pytest.mark.parametrize("first", ["networkx", "pregel", "pregel.backend.interface"])
def test_imports_and_small_calls_load_no_engine(first):
    script = f"""
import {first}, networkx as nx, sys
assert "pagerank" in nx.utils.backends.backend_info["pregel"]["functions"]
assert nx.triangles(nx.complete_graph(3)) == dict.fromkeys(range(3), 1)
print(*sys.modules)"""
    loaded = set(python(script, NETWORKX_BACKEND_PRIORITY="pregel"))
    assert "pregel.backend.interface" in loaded
    assert not loaded & ENGINE


def test_priority_sends_large_work_to_an_engine_that_leaves_nothing_behind(home, tmp_path):
    script = """
import multiprocessing, networkx as nx, sys
ring = nx.cycle_graph(2001)
print(round(nx.betweenness_centrality(ring, normalized=False)[0]))
child = multiprocessing.get_context("fork").Process(target=nx.betweenness_centrality, args=[ring])
child.start()
child.join()
print(child.exitcode, *sys.modules)"""
    settings = {"PREGEL_ENGINE": "ray", "PREGEL_URL": "http://127.0.0.1:1", "TMPDIR": str(tmp_path)}
    paths, exit_code, *loaded = python(script, NETWORKX_BACKEND_PRIORITY="pregel", **settings)
    assert (int(paths), exit_code) == (1000 * 999 // 2, "0")
    assert "pregel.backend.scratch" in loaded
    assert "ray" not in loaded
    assert not home.exists()
    assert not list(tmp_path.iterdir())


def test_a_graph_is_stored_once_and_deleted_after_its_original():
    def stored():
        return {graph.name for graph in scratch_home(True).client.graphs()}

    earlier, graph = stored(), tangled(weight=int)
    nx.pagerank(graph, backend="pregel")
    (name,) = stored() - earlier
    nx.triangles(graph, backend="pregel")
    assert stored() - earlier == {name}
    del graph
    gc.collect()
    nx.triangles(nx.path_graph(3), backend="pregel")
    assert name not in stored()
    assert not scratch_home(True).client.jobs()


def test_changes_are_seen_although_networkx_caches_the_conversion():
    graph = tangled(weight=int)
    part = graph.subgraph(["a", 7, "alone", -1])
    for each in (graph, part):
        nx.pagerank(each, backend="pregel")
    graph["a"]["a"]["weight"] = 100
    assert_answers_as_networkx(nx.pagerank, graph)
    graph.add_edge("a", "alone")
    for each in (graph, part):
        assert_answers_as_networkx(nx.pagerank, each)


@pytest.mark.parametrize("kind", [nx.MultiGraph, nx.MultiDiGraph])
def test_edges_that_a_view_of_a_multigraph_hides_do_not_count(kind):
    graph = kind([(0, 1), (0, 1), (0, 2), (1, 2), (2, 3)])
    assert_answers_as_networkx(nx.pagerank, graph.edge_subgraph([(0, 1, 1), (1, 2, 0), (2, 3, 0)]))


def test_a_converted_graph_can_still_be_pickled_and_copied():
    graph = tangled()
    expected = nx.triangles(graph, backend="pregel")
    for twin in (pickle.loads(pickle.dumps(graph)), copy.deepcopy(graph)):
        assert nx.triangles(twin, backend="pregel") == expected
