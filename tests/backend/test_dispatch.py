"""Which calls the backend takes, and what it loads and leaves behind."""

import copy
import gc
import os
import pickle
import subprocess
import sys

import networkx as nx
import pytest

from pregel.backend.interface import interface
from pregel.backend.scratch import scratch_home
from tests.backend.samples import assert_answers_as_networkx, tangled

pytestmark = [pytest.mark.slow, pytest.mark.newest]

ENGINE = {"numba", "pyarrow", "ray"}


def python(script, **env):
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", script],
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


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
