"""Groups and contractions lose no vertex, edge or aggregate."""

import math
import random

import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter

NAN = math.nan


@pytest.mark.parametrize(("how", "expected"), [("sum", 6), ("mean", 3), ("min", 2), ("max", 4)])
def test_aggregates_pass_over_nan(client, how, expected):
    cells = [NAN, 2, 4, NAN]
    edges = pa.table({"source": [1, 1, 1, 4], "target": [2, 2, 2, 4], "x": cells})
    vertices = {"id": [1, 2, 3, 4], "kind": [0, 0, 0, 1], "x": cells}
    client.ingest(edges, "g", edge_columns="x", repeats="keep", vertices=vertices)
    client.contract("g", "kinds", "kind", {"x": how})
    client.contract("g", "merged", aggregate={"x": how})
    tables = [client.groups("g", "kind", {"x": how}), client.vertices("kinds")]
    tables += [client.edges(name).sort_by("source") for name in ("kinds", "merged")]
    assert [table["x"].to_pylist() for table in tables] == [[expected, None]] * 4


@pytest.mark.parametrize("order", [1, -1])
def test_aggregates_whose_names_collide_are_all_kept(client, order):
    client.ingest([(1, 2)], "g", vertices={"id": [1, 2], "kind": [0, 0], "size": [3, 4], "size_sum": [5, 6]})
    aggregate = dict([("size", "sum"), ("size_sum", "max")][::order])
    client.contract("g", "kinds", "kind", aggregate)
    for table in client.groups("g", "kind", aggregate), client.vertices("kinds"):
        assert [table[name].to_pylist() for name in ("size", "size_sum", "size_sum_max")] == [[2], [7], [6]]
    with pytest.raises(BadParameter, match="'size' has two"):
        client.groups("g", "kind", {"size": "sum", "SIZE": "max"})
    with pytest.raises(BadParameter, match="'size' has two"):
        client.contract("g", "other", "kind", {"size": "sum", "SIZE": "max"})


@pytest.mark.parametrize(
    ("value", "key", "null_key"),
    [
        (5, 5, -1),
        (-1, -1, -2),
        ("a", "a", "(null)"),
        ("(null)", "(null)", "((null))"),
        (0.5, "0.5", "(null)"),
    ],
)
def test_the_vertices_without_a_value_are_a_group(client, value, key, null_key):
    client.ingest([(1, 2), (2, 3)], "g", vertices={"id": [1], "kind": [value]})
    assert client.contract("g", "kinds", "kind").report["null_group"] == null_key
    network = client.to_networkx("kinds")
    assert dict(network.nodes(data="size")) == {key: 1, null_key: 2}
    assert set(network.edges(data="weight")) == {(key, null_key, 1), (null_key, null_key, 1)}
    groups = client.groups("g", "kind").select(["kind", "size", "internal_edges", "external_edges"])
    assert [tuple(row.values()) for row in groups.to_pylist()] == [(None, 2, 1, 1), (value, 1, 0, 1)]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_a_contraction_keeps_the_modularity_of_a_partition(client, kind, weighted):
    rng, network = random.Random(3), kind()
    network.add_nodes_from((node, {"group": node % 6}) for node in range(30))
    for _ in range(200):
        network.add_edge(*rng.choices(range(30), k=2), **({"weight": rng.randint(1, 9)} if weighted else {}))
    client.ingest(network, "g")
    client.contract("g", "groups", "group")
    parts = [{0, 1}, {2, 3, 4}, {5}]
    expected = nx.community.modularity(network, [{n for n in network if n % 6 in part} for part in parts])
    assert nx.community.modularity(client.to_networkx("groups"), parts) == pytest.approx(expected)
