import networkx as nx
import pytest
from hypothesis import given

from pregel import BadParameter
from tests.algorithms.graphs import cases, seeded
from tests.engine.running import run, store


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sources", [0, 1, 3])
@seeded
@given(case=cases())
def test_ranks_equal_networkx(tmp_path, case, weighted, sources):
    chosen = list(case.graph)[:sources]
    expected = nx.pagerank(
        case.graph,
        alpha=0.8,
        personalization=dict.fromkeys(chosen, 1) or None,
        weight="weight" if weighted else None,
        tol=1e-15,
        max_iter=1000,
    )
    done = case.run(
        tmp_path, "pagerank", damping=0.8, tolerance=1e-13, weighted=weighted, source=chosen * 2 or None
    )
    assert done.rows == pytest.approx(expected, abs=1e-11)
    assert list(done.rows) == sorted(done.rows, key=lambda key: (-done.rows[key], key))


@pytest.mark.parametrize("unit", [5e-324, 1e-310, 1e307])
def test_only_the_proportions_of_weights_count_however_small_or_large_they_are(tmp_path, unit):
    edges = [(1, 2, 1), (1, 3, 3), (2, 3, 2), (3, 1, 1)]
    plain, scaled = (nx.DiGraph((a, b, {"weight": w * own}) for a, b, w in edges) for own in (1, unit))
    done = run(store(tmp_path, scaled), "pagerank", {"weighted": True, "tolerance": 1e-13})
    assert done.rows == pytest.approx(nx.pagerank(plain, tol=1e-15, max_iter=1000))


def test_iterations_counts_updates(tmp_path):
    graph = store(tmp_path, nx.DiGraph([(1, 2)]))
    assert run(graph, "pagerank", {"iterations": 0}).rows == {1: 0.5, 2: 0.5}
    assert run(graph, "pagerank", {"iterations": 1, "damping": 0.5}).rows == {1: 0.375, 2: 0.625}


def test_bits_do_not_depend_on_the_workers(tmp_path):
    graph = store(tmp_path, nx.gnm_random_graph(400, 3000, seed=1, directed=True))
    for params in {}, {"weighted": True}:
        one, *others = (run(graph, "pagerank", params, workers=workers).table for workers in (1, 2, 5))
        assert others == [one, one]


def test_a_tolerance_out_of_reach_ends_unconverged(tmp_path):
    graph = store(tmp_path, nx.gnm_random_graph(50, 200, seed=1, directed=True))
    assert not run(graph, "pagerank", {"tolerance": 0}).outcome.converged


def test_bad_damping_and_negative_weights_are_refused(tmp_path):
    graph = store(tmp_path, nx.DiGraph([("a", "b", {"weight": -1})]))
    with pytest.raises(BadParameter, match=r"damping cannot be 1\.5"):
        run(graph, "pagerank", {"damping": 1.5})
    with pytest.raises(BadParameter, match=r"from 'a'.*negative"):
        run(graph, "pagerank", {"weighted": True})
