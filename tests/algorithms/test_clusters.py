"""`clusters`, against a model that follows its definition word for word."""

import datetime
import math
import random
import uuid
from collections import Counter

import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter, ClusterError, PregelClient, PregelWarning
from pregel.engine.plan import Suspended
from pregel.graph.key_objects import to_python
from tests.engine.running import Run, run, store

SCORES = [
    [0.1, 0.5, 0.5, 0.9, 1.0, None, math.nan],
    [-math.inf, -2.5, -0.0, 0.0, 1e-300, math.inf, None],
    [-(2**63), -(2**62) - 1, -(2**62), 3, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1, None],
    [place / 50 for place in range(50)],
]
KEEPS = [
    [-(2**63), 0, 2**62, 2**62 + 1],
    [-math.inf, -1.5, -1.25, -0.0, 0.0, 2.5, math.nan],
    [False, True],
    ["", "B", "a", "ab", "é"],
    [datetime.date(1960, 1, 1), datetime.date(2024, 2, 29)],
    [datetime.datetime(2999, 1, 1, microsecond=count) for count in range(3)],
]
KEYS = {
    "integer": lambda number: number * 7 - 50,
    "text": "r{}".format,
    "unsigned": lambda number: 2**64 - 1 - number * 2**57,
    "uuid": lambda number: uuid.UUID(int=number * 3**75),
    "bytes": lambda number: bytes([number * 37 % 256, 0]),
    "tuple": lambda number: ("ab"[number % 2], number // 2),
}


def is_known(cell):
    return cell is not None and not (isinstance(cell, float) and math.isnan(cell))


def parts_of(keys, edges, max_size):
    network = nx.Graph([edge[:2] for edge in edges])
    network.add_nodes_from(keys)
    for part in nx.connected_components(network):
        if len(part) <= max_size:
            yield part
        else:
            inside = [edge for edge in edges if edge[0] in part]
            lowest = min(score for *_, score in inside)
            yield from parts_of(part, [edge for edge in inside if edge[2] != lowest], max_size)


def model(keys, edges, threshold=-math.inf, max_size=math.inf, keep=(), previous=(), survivors=()):
    keep, previous, survivors, rows = dict(keep), dict(previous), dict(survivors), {}
    counted = [edge for edge in edges if is_known(edge[2]) and edge[2] >= threshold]
    for part in map(sorted, parts_of(keys, counted, max_size)):
        first = [key for key in part if survivors.get(key) == key] or part
        survivor = max([key for key in first if is_known(keep.get(key))], key=keep.get, default=first[0])
        had = Counter(map(previous.get, part))
        name = max([key for key in part if key in previous.values()], key=had.__getitem__, default=part[0])
        rows |= dict.fromkeys(part, (name, len(part), survivor))
    return {key: (*row, previous.get(key) is None) for key, row in rows.items()} if previous else rows


def assert_rows(result, expected):
    assert result.to_dict() == expected
    sizes = [size for _, size in {row[:2] for row in expected.values()}]
    assert result.job.summary == {"clusters": len(sizes), "singletons": sizes.count(1), "largest": max(sizes)}


@pytest.fixture
def client(tmp_path):
    with PregelClient(engine="inline", home=tmp_path, partitions=3) as client:
        yield client


def as_keys(keys):
    if isinstance(keys[0], tuple):
        return pa.array([{"system": system, "id": id} for system, id in keys])
    if isinstance(keys[0], uuid.UUID):
        return pa.array([key.bytes for key in keys], pa.uuid())
    return pa.array(keys, pa.uint64() if isinstance(keys[0], int) and max(keys) >= 2**63 else None)


def merges_of(result):
    table = result.tables["merges"]
    return zip(to_python(table["previous"]), to_python(table["cluster"]), strict=True)


def check_random_case(client, seed, compiled):
    draw, key_of = random.Random(seed), list(KEYS.values())[seed % len(KEYS)]
    keys, scores = [key_of(number) for number in range(draw.randrange(20, 60))], SCORES[seed % len(SCORES)]
    edges = [(*draw.choices(keys, k=2), draw.choice(scores)) for _ in range(draw.randrange(20, 120))]
    edges += [(*draw.sample(edge[:2], 2), draw.choice(scores)) for edge in edges[:15]]
    edges += [(key, key, scores[0]) for key in keys]
    sources, targets, cells = zip(*edges, strict=True)
    keeps = [*KEEPS[seed // 2 % len(KEEPS)], None]
    keep = {key: draw.choice(keeps) for key in keys}
    graph = client.ingest(
        pa.table({"source": as_keys(sources), "target": as_keys(targets), "p": cells}),
        "random",
        replace=True,
        edge_columns=["p"],
        vertices=pa.table({"vertex": as_keys(keys), "merit": list(keep.values())}),
        undirected=draw.random() < 0.5,
    )
    ids = [keys[0], *draw.sample(keys, 12), key_of(70), key_of(71), None]
    previous = {key: draw.choice(ids) for key in keys[1:]} | {keys[0]: keys[0]}
    survivors = {key: draw.choice([key, *ids[-5:]]) for key in keys} | {keys[1]: keys[1]}
    threshold, max_size = draw.choice(list(filter(is_known, scores))), draw.randrange(1, 12)
    for limits in {"threshold": threshold}, {"max_size": max_size}, {"threshold": threshold, "max_size": 4}:
        workers = {"workers": draw.randrange(1, 4)} if compiled else {"compiled": False}
        earlier = {"previous": previous} | ({"survivors": survivors} if "threshold" in limits else {})
        result = client.run("clusters", graph, score="p", keep="merit", **earlier, **limits, **workers)
        assert result.job.compiled == compiled
        assert_rows(result, expected := model(keys, edges, keep=keep, **earlier, **limits))
        retired = {(id, expected[id][0]) for id in previous.values() if id in keys and expected[id][0] != id}
        assert Counter(merges_of(result)) == Counter(retired)


@pytest.mark.parametrize("seed", range(6))
def test_random_graphs(client, seed):
    check_random_case(client, seed, compiled=False)


@pytest.mark.slow
def test_random_graphs_compiled_on_several_workers(client):
    for seed in range(6, 9):
        check_random_case(client, seed, compiled=True)


PAIRS = [("b", "c", 0.9), ("c", "d", 0.8), ("x", "y", 0.7)]


def ids_of(result):
    return {key: row.cluster for key, row in result.items()}


def test_without_a_score_the_weight_is_the_score(client):
    edges = [*PAIRS, ("d", "c", -3.0), ("d", "x", -1.0)]
    graph = client.ingest(edges)
    for limits in {}, {"threshold": 0.8}, {"threshold": -1}, {"threshold": 2}, {"max_size": 3}:
        assert_rows(client.run("clusters", graph, compiled=False, **limits), model("bcdxy", edges, **limits))


def test_a_threshold_on_a_graph_without_weights_warns(client):
    client.ingest([pair[:2] for pair in PAIRS])
    with pytest.warns(PregelWarning, match="every edge weighs 1"):
        assert client.run("clusters", threshold=0.9, compiled=False).job.summary["clusters"] == 2


@pytest.mark.parametrize("threshold", [2**53 + 1, str(2**53 + 1)])
def test_an_integer_threshold_is_not_rounded(client, threshold):
    client.ingest(pa.table({"source": [1, 2], "target": [2, 3], "p": [2**53, 2**53 + 1]}), edge_columns="p")
    result = client.run("clusters", score="p", threshold=threshold, compiled=False)
    assert ids_of(result) == {1: 1, 2: 2, 3: 2}
    assert result.job.params["threshold"] == 2**53 + 1


def test_ids_last_through_appends(client):
    client.ingest(PAIRS, "people")
    client.run("clusters", store="today", compiled=False)
    for new, previous in ("a", "today"), ("A", "today_cluster"), ("0", "today_cluster_stale"):
        with pytest.warns(PregelWarning, match="stale"):
            client.append("people", [(new, "d", 1.0)])
        result = client.run("clusters", previous=previous, store="today", compiled=False)
        assert (result[new], result["y"].cluster) == (("b", len(result) - 2, new, True), "x")


def test_a_record_that_was_dropped_never_displaces_its_survivor(client):
    result = client.run("clusters", client.ingest([("m", "n")], "day"), compiled=False)
    assert not result.tables
    for members in "amn", "Aamn":
        graph = client.ingest([(member, "m") for member in members], "day", replace=True)
        result = client.run("clusters", graph, survivors=result, compiled=False)
        assert {row.survivor for _, row in result.items()} == {"m"}


@pytest.mark.parametrize("key_of", KEYS.values(), ids=KEYS)
def test_an_earlier_result_names_the_clusters_of_a_new_graph_that_lacks_some_records(client, key_of):
    keys = sorted(map(key_of, range(6)))

    def ingest(name, sources, targets):
        ends = [as_keys([keys[at] for at in some]) for some in (sources, targets)]
        return client.ingest(pa.table(ends, ["source", "target"]), name)

    monday = client.run("clusters", ingest("monday", [1, 3, 4], [2, 4, 5]), compiled=False)
    with pytest.warns(PregelWarning, match="1 of its 5 keys are not in the graph"):
        tuesday = client.run(
            "clusters", ingest("tuesday", [0, 1, 4], [1, 2, 5]), previous=monday, compiled=False
        )
    assert ids_of(tuesday) == {keys[at]: keys[1 if at < 3 else 4] for at in (0, 1, 2, 4, 5)}


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"previous": "number"}, "previous: none of its cells is the key of a vertex"),
        ({"previous": {"b": None}}, "previous: none of its cells is the key of a vertex"),
        ({"previous": {}}, "previous: none of its cells is the key of a vertex"),
        ({"previous": "yesterday"}, "there is no vertex column 'yesterday'.* 'job:ID', or join"),
        ({"previous": pa.table({"vertex": ["a"]})}, "join the table to the graph"),
        ({"survivors": {"a": "b"}}, "survivors: no vertex has its own key"),
        ({"previous": "tags"}, "'tags' is of the type list of text"),
        ({"keep": "tags"}, "'tags' is of the type list of text, which has no order"),
        ({"score": "kind"}, "'kind' is of the type text"),
        ({"score": "number"}, "that column belongs to the vertices"),
        ({"threshold": math.nan}, "threshold cannot be nan"),
        ({"max_size": 0}, "max_size cannot be 0"),
    ],
)
def test_a_bad_parameter_is_refused_and_nothing_is_stored(client, params, message):
    vertices = pa.table({"vertex": ["a", "b"], "number": [1, 2], "tags": [["a"], []]})
    client.ingest(
        pa.table({"source": ["a"], "target": ["b"], "kind": ["x"]}),
        "few",
        vertices=vertices,
        edge_columns="kind",
    )
    with pytest.raises(BadParameter, match=message):
        client.run("clusters", store="today", compiled=False, **params)
    assert list(client.graph("few").vertex_columns) == ["number", "tags"]


def test_the_supersteps_do_not_grow_with_the_distinct_scores(client):
    edges = [(at, at + 1, at * 7919 % 256 / 256) for at in range(256)]
    result = client.run("clusters", client.ingest(edges), max_size=10, compiled=False)
    assert_rows(result, model(range(257), edges, max_size=10))
    assert result.job.supersteps <= 3 * math.log2(256) + 6  # Each of Borůvka's rounds takes three.


def test_only_the_parameters_that_are_given_count_against_the_memory(tmp_path):
    with PregelClient(engine="inline", home=tmp_path, job_memory=250 * 2000) as client:
        client.ingest([(at, at + 1000, 1.0) for at in range(1000)])
        assert client.run("clusters", compiled=False).job.summary["clusters"] == 1000
        with pytest.raises(ClusterError, match="job_memory"):
            client.run("clusters", max_size=1, compiled=False)


@pytest.mark.slow
def test_splitting_goes_on_after_recoveries_on_other_workers(tmp_path):
    def stop(_):
        raise Suspended

    edges = [(a, b, (a * 31 + b) % 17 / 16) for a, b in nx.gnm_random_graph(200, 300, seed=1).edges]
    network, limits, folder = nx.DiGraph(), {"threshold": 0.2, "max_size": 6}, tmp_path / "job"
    network.add_weighted_edges_from(edges)
    graph = store(tmp_path, network, partitions=4)
    folder.mkdir()
    for superstep in (2, 4, 5, 9):
        options = {"workers": superstep % 3 + 1, "checkpoint_every": 1, "at": {superstep: stop}}
        with pytest.raises(Suspended):
            Run(graph, "clusters", limits, folder=folder, **options).go()
    assert run(graph, "clusters", limits, folder=folder).rows == model(network, edges, **limits)
