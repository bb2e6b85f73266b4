"""What controls the communities of `leiden` and `louvain`: levels, start, within and max_size."""

import itertools
import math
import random
import uuid

import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter, PregelClient, PregelWarning
from tests.algorithms.graphs import best_connected, summed

pytestmark = pytest.mark.slow

BOTH = pytest.mark.parametrize("algorithm", ["leiden", "louvain"])
KEYS = {
    "integer": lambda number: 3 * number - 20,
    "text": "v{}".format,
    "uuid": lambda number: uuid.UUID(int=number * 7919 % 101),
}


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=3) as client:
        yield client


def find(client, algorithm, network, **params):
    graph = client.ingest(network, "graph", replace=True)
    return client.run(algorithm, graph, **{"compiled": False} | params)


def parts(names):
    return sorted(map(sorted, nx.utils.groups(names).values()))


def by_level(result):
    rows = result.to_dict()
    assert all(row.levels[0] == row.community for row in rows.values())
    return [
        dict(zip(rows, names, strict=True))
        for names in zip(*(row.levels for row in rows.values()), strict=True)
    ]


def runs_of(length, end):
    return [list(range(first, first + length)) for first in range(0, end, length)]


def awkward_case(draws, key):
    """A multigraph with loops and zero weights, and columns with nulls and with a name that is no key."""
    keys, network = [key(number) for number in range(draws.choice([8, 20]))], nx.MultiDiGraph()
    network.add_nodes_from(keys)
    for _ in range(len(keys) * draws.choice([1, 3])):
        network.add_edge(*draws.choices(keys, k=2), weight=draws.choice([0, 0.5, 1, 1, 3.25]))
    options = {
        "start": {own: draws.choice([None, key(99), *keys[:3]]) for own in keys},
        "within": {own: draws.choice([None, "a", "a", "a", "b"]) for own in keys},
        "max_size": draws.choice([1, 2, 4]),
        "levels": True,
    }
    return network, options


@pytest.mark.parametrize("seed", range(16))
def test_every_combination_keeps_every_promise(client, seed):
    draws = random.Random(seed)
    algorithm, objective = draws.choice(["leiden", "louvain"]), draws.choice(["modularity", "cpm"])
    network, options = awkward_case(draws, list(KEYS.values())[seed % 3])
    params = {name: value for bit, (name, value) in enumerate(options.items()) if seed >> bit & 1}
    result = find(client, algorithm, network, objective=objective, resolution=0.4, weighted=True, **params)
    view, levels = summed(network, loops=True), by_level(result) if "levels" in params else [result.to_dict()]
    for names in levels:
        for name, members in nx.utils.groups(names).items():
            is_kept = params.get("start", {}).get(name) == name and name in members
            assert is_kept or name == best_connected(view, members)
            assert len(members) <= params.get("max_size", len(view))
            assert len({params.get("within", {}).get(key) for key in members}) == 1
            assert algorithm == "louvain" or nx.is_connected(view.subgraph(members))
    for coarse, fine in itertools.pairwise(levels):
        assert len({(coarse[key], fine[key]) for key in view}) == len(parts(fine)) > len(parts(coarse))
    found = parts(levels[0])
    if objective == "cpm":
        quality = sum(view.subgraph(own).size("weight") - 0.2 * len(own) * (len(own) - 1) for own in found)
    else:
        quality = nx.community.modularity(view, found, resolution=0.4)
    summary = {objective: pytest.approx(quality), "communities": len(found), "largest": max(map(len, found))}
    assert result.job.summary == summary


@pytest.mark.parametrize("seed", range(3))
def test_under_cpm_hubs_do_not_swallow_planted_communities(client, seed):
    draws, groups = random.Random(seed), [range(first, first + 250) for first in range(0, 2000, 250)]
    appeal, network = [min(draws.paretovariate(1), 40) for _ in range(2000)], nx.Graph()
    for members, edges in [(range(2000), 16_000), *((group, 3000) for group in groups)]:
        ends = draws.choices(members, appeal[members.start : members.stop], k=2 * edges)
        network.add_edges_from(pair for pair in zip(ends[::2], ends[1::2], strict=True) if len({*pair}) == 2)

    def quality(partition):
        return sum(network.subgraph(own).size() - 0.02 * math.comb(len(own), 2) for own in partition)

    found = find(client, "leiden", network, compiled=True, objective="cpm", resolution=0.02)
    assert quality(parts(found.to_dict())) >= quality(groups)


def test_all_together_give_the_same_bits_compiled_and_on_several_workers(client):
    network = nx.disjoint_union(nx.ring_of_cliques(6, 4), nx.complete_graph(14))
    params = {
        "start": {key: key // 9 for key in range(30)},
        "within": {key: key // 16 or None for key in network},
        "max_size": 6,
        "levels": True,
        "resolution": 0.1,
    }
    alone = find(client, "leiden", network, **params)
    several = find(client, "leiden", network, compiled=True, workers=3, **params)
    assert several.job.compiled
    assert (several.to_dict(), several.job.summary) == (alone.to_dict(), alone.job.summary)


@BOTH
def test_levels_go_down_to_the_cliques_that_the_coarsest_merges(client, algorithm):
    ring = nx.ring_of_cliques(12, 4)
    plain = find(client, algorithm, ring, resolution=0.1, store="plain").to_dict()
    levels = by_level(client.run(algorithm, resolution=0.1, levels=True, compiled=False, store="topic"))
    assert levels[0] == plain
    assert len(parts(plain)) < 12
    assert parts(levels[-1]) == runs_of(4, 48)
    stored = client.vertices("graph").to_pydict()
    assert {"plain", "topic_community", "topic_levels"} <= stored.keys()
    assert stored["topic_levels"] == [[names[key] for names in levels] for key in range(48)]


@BOTH
def test_a_group_is_measured_by_its_own_weight(client, algorithm):
    """Beside a heavy edge, modularity merges two linked cliques. In a graph of their own, it parts them."""
    network = nx.barbell_graph(4, 0)
    nx.set_edge_attributes(network, 1.0, "weight")
    network.add_weighted_edges_from([(8, 9, 1000.0), (0, 8, 2.0)])
    assert parts(find(client, algorithm, network, weighted=True).to_dict()) == [list(range(8)), [8, 9]]
    for small, heavy in ("a", "b"), (None, 0), (8, None):
        within = dict.fromkeys(range(8), small) | dict.fromkeys([8, 9], heavy)
        found = find(client, algorithm, network, weighted=True, within=within).to_dict()
        assert parts(found) == [*runs_of(4, 8), [8, 9]]


@BOTH
def test_a_large_community_is_cut_between_its_parts_and_the_others_stay(client, algorithm):
    network = nx.disjoint_union(nx.ring_of_cliques(3, 5), nx.barbell_graph(3, 0))
    found = find(client, algorithm, network, resolution=0, max_size=6).to_dict()
    assert parts(found) == [*runs_of(5, 15), list(range(15, 21))]


@BOTH
@pytest.mark.parametrize("network", [nx.star_graph(30), nx.complete_graph(23)], ids=["star", "clique"])
def test_a_community_without_parts_is_packed_into_parts_of_which_no_two_fit_together(
    client, algorithm, network
):
    names = find(client, algorithm, network, max_size=5).to_dict()
    members = nx.utils.groups(names)
    assert all(len(own) <= 5 and nx.is_connected(network.subgraph(own)) for own in members.values())
    linked = {(names[a], names[b]) for a, b in network.edges if names[a] != names[b]}
    assert all(len(members[a]) + len(members[b]) > 5 for a, b in linked)


@BOTH
def test_an_earlier_name_stays_unless_it_is_gone_or_far_behind(client, algorithm):
    network = nx.disjoint_union_all([nx.wheel_graph(5), nx.complete_graph(4), nx.star_graph(9)])
    start = dict.fromkeys(range(4), 2) | dict.fromkeys(range(5, 9), 404) | dict.fromkeys(range(9, 19), 12)
    found = find(client, algorithm, network, start=start).to_dict()
    assert found == dict.fromkeys(range(5), 2) | dict.fromkeys(range(5, 9), 5) | dict.fromkeys(
        range(9, 19), 9
    )


@BOTH
def test_a_poor_start_is_given_up(client, algorithm):
    ring = nx.ring_of_cliques(5, 5)
    assert parts(find(client, algorithm, ring, start=dict.fromkeys(ring, "all")).to_dict()) == runs_of(5, 25)


@pytest.mark.parametrize("file", ["wikispeedia-links.tsv", "p2p-Gnutella08.txt"])
def test_nine_in_ten_keep_their_name_after_one_percent_more_edges(client, data, file):
    graph = client.ingest(data / "graphs" / file, "graph")
    before, draws = client.run("leiden", store="topic").to_dict(), random.Random(1)
    keys, count = list(before), graph.edges // 100
    newcomers = [type(keys[0])(10**6 + number) for number in range(20)]
    ends = {"source": newcomers + draws.choices(keys, k=count - 20), "target": draws.choices(keys, k=count)}
    with pytest.warns(PregelWarning, match="stale"):
        client.append("graph", pa.table(ends))
    after, afresh = client.run("leiden", start="topic_stale"), client.run("leiden")
    names = after.to_dict()
    assert sum(names[key] == name for key, name in before.items()) >= 0.9 * len(before)
    assert after.job.summary["modularity"] >= 0.98 * afresh.job.summary["modularity"]


@pytest.mark.parametrize(
    "params",
    [{"max_size": 0}, {"levels": "many"}, {"within": "lists"}, {"start": "lists"}, {"start": "absent"}],
)
def test_a_bad_option_is_refused_and_nothing_is_stored(client, params):
    client.ingest(nx.path_graph(2), "graph")
    client.join("graph", pa.table({"vertex": [0, 1], "lists": [[1], [2]]}))
    with pytest.raises(BadParameter, match=next(iter(params))):
        client.run("leiden", store="topic", **params)
    assert list(client.graph("graph").vertex_columns) == ["lists"]
