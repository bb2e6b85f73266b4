"""The searches of betweenness, closeness and harmonic centrality, where they are very long or very short."""

import networkx as nx
import pytest

from pregel import BadParameter
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("weighted", [False, True])
def test_betweenness_with_more_shortest_paths_than_a_float_can_count(tmp_path, weighted):
    """Joints are multiples of 3, with two ways between each and the next. A plain path leaves the first."""
    diamonds, network = 1100, nx.DiGraph()
    for joint in range(0, 3 * diamonds, 3):
        for side in joint + 1, joint + 2:
            nx.add_path(network, [joint, side, joint + 3], weight=0.5)
    nx.add_path(network, range(0, -2 * diamonds - 1, -1), weight=0.5)
    beyond = {key: 2 * diamonds + key for key in network if key < 0} | {0: 0}
    for key in range(1, 3 * diamonds + 1):
        beyond[key] = (3 * (diamonds - key // 3) - 2) / 2 if key % 3 else 3 * diamonds - key
    rows = run(store(tmp_path, network), "betweenness", {"source": [0], "weighted": weighted}).rows
    assert rows == pytest.approx({key: count / (len(network) - 2) for key, count in beyond.items()}, rel=1e-8)


@pytest.fixture(scope="module")
def triples(tmp_path_factory):
    network = nx.Graph((key + end, key + 1) for key in range(0, 90_000, 3) for end in (0, 2))
    return store(tmp_path_factory.mktemp("triples"), network)


@pytest.mark.parametrize(
    ("algorithm", "params", "middle", "end"),
    [
        ("betweenness", {"normalized": False}, 1, 0),
        ("closeness", {"wf_improved": False}, 1, 2 / 3),
        ("closeness", {"wf_improved": False, "weighted": True}, 1, 2 / 3),
        ("harmonic", {}, 2, 1.5),
    ],
)
def test_short_searches_share_a_few_supersteps(triples, algorithm, params, middle, end):
    done = run(triples, algorithm, params, threads=2)
    assert done.outcome.supersteps <= 6
    assert [done.rows[key] for key in range(90_000)] == pytest.approx([end, middle, end] * 30_000)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_distance_beyond_the_range_of_a_float_is_refused(tmp_path):
    network = nx.DiGraph()
    nx.add_path(network, range(3), weight=1e308)
    with pytest.raises(BadParameter, match="weight: the weights along a path are too large"):
        run(store(tmp_path, network), "closeness", {"weighted": True})
