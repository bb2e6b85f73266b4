"""`groups` against a plain model: edge columns, distinct values, and lists."""

import collections
import itertools
import math
import random
import uuid

import httpx
import pyarrow as pa
import pytest

from pregel import BadParameter, PregelClient
from pregel.operations import aggregates, groups
from tests.interfaces import serving

FUNCTIONS = {
    "sum": lambda cells: sum(cells) if cells else None,
    "mean": lambda cells: sum(cells) / len(cells) if cells else None,
    "min": lambda cells: min(cells, default=None),
    "max": lambda cells: max(cells, default=None),
    "count_distinct": lambda cells: len(set(cells)),
}


def known(cells):
    return [cell for cell in cells if cell is not None and cell == cell]


def values_of(cell):
    return set(known(cell if isinstance(cell, list) else [cell]))


def random_graph(client, seed, directed, items="abcdef"):
    """A multigraph with loops and isolated vertices. Its floats are quarters, which add up exactly."""
    rng = random.Random(seed)

    def tags():
        return rng.choice([None, *[rng.choices([*items, None], k=rng.randrange(5))] * 6])

    def number():
        return rng.choice([None, math.nan, 0.0, -0.0, *[rng.randrange(-20, 20) / 4] * 5])

    vertices = [
        {"id": key, "kind": rng.choice([None, 1, 2, 3]) if key < 29 else 9, "tags": tags(), "x": number()}
        for key in range(30)
    ]
    pairs = [rng.choices(range(25), k=2) for _ in range(150)] + [[3, 3], [3, 3], [4, 4]]
    edges = [
        {"source": a, "target": b, "weight": float(at + 1), "x": number(), "n": rng.choice([None, 1, 7])}
        | {"note": rng.choice([None, "", "p", "q"])}
        for at, (a, b) in enumerate(pairs)
    ]
    tables = {"source": pa.Table.from_pylist(edges), "vertices": pa.Table.from_pylist(vertices)}
    client.ingest(**tables, name="g", edge_columns="*", repeats="keep", undirected=not directed)
    members = {by: collections.defaultdict(set) for by in ("kind", "tags")}
    for by, vertex in itertools.product(members, vertices):
        for value in values_of(vertex[by]) or [None]:
            members[by][value].add(vertex["id"])
    return vertices, edges, members


@pytest.mark.slow
@pytest.mark.parametrize(
    ("directed", "items", "batch"),
    [(True, "abcdef", 8), (False, [1, 2, 3], 4), (False, [0.0, -0.0, 1.5, math.nan], 1 << 18)],
)
def test_groups_equal_those_of_a_plain_model(client, monkeypatch, directed, items, batch):
    for module in groups, aggregates:
        monkeypatch.setattr(module, "BATCH_ROWS", batch)
    vertices, edges, members = random_graph(client, batch, directed, items)
    for by, (how, function) in itertools.product(members, FUNCTIONS.items()):
        of_edges = ["edge.x", "n", "weight", *["note"] * (how not in ("sum", "mean"))]
        of_edges = of_edges[::3] if how == "count_distinct" else of_edges
        expected = []
        for value, keys in members[by].items():
            ends = [(edge["source"] in keys) + (edge["target"] in keys) for edge in edges]
            inside = [edge for edge, count in zip(edges, ends, strict=True) if count == 2]
            row = {
                by: value,
                "size": len(keys),
                "internal_edges": len(inside),
                "external_edges": ends.count(1),
            }
            row["x"] = function(known(vertices[key]["x"] for key in keys))
            for name in of_edges:
                row[name] = function(known(edge[name.removeprefix("edge.")] for edge in inside))
            expected.append(row)
        expected.sort(key=lambda row: (-row["size"], row[by] is None, row[by] or 0))
        found = client.groups("g", by, dict.fromkeys(["x", *of_edges], how))
        assert found.drop_columns("top").to_pylist() == expected


def test_the_items_of_lists_are_counted_and_a_list_has_its_top_vertices(either):
    tags = [["a", "b", "a"], ["b", "c"], [], None]
    either.ingest([(1, 2), (3, 2), (3, 4)], "g", vertices={"id": [1, 2, 3, 4], "tags": tags})
    assert either.groups("g", "tags", {"tags": "count_distinct", "weight": "sum"}).to_pydict() == {
        "tags": ["b", None, "a", "c"],
        "size": [2, 2, 1, 1],
        "internal_edges": [1, 1, 0, 0],
        "external_edges": [1, 1, 1, 2],
        "top": [[2, 1], [4, 3], [1], [2]],
        "tags_count_distinct": [3, 0, 2, 2],
        "weight": [1, 1, None, None],
    }


def test_wide_keys_in_lists_are_groups_and_are_counted(client):
    a, b = keys = pa.array([uuid.UUID(int=n).bytes for n in (1, 2)], pa.uuid())
    vertices = pa.table({"id": keys, "kind": [0, 0], "other": keys})
    client.ingest(pa.table({"source": keys[:1], "target": keys[1:]}), "g", vertices=vertices)
    assert client.groups("g", "kind", {"other": "count_distinct"})["other"].to_pylist() == [2]
    grouping = groups.Grouping.of(pa.LargeListArray.from_arrays([0, 2, 3, 3], keys.take([1, 0, 1])))
    assert grouping.values.to_pylist() == [a.as_py(), b.as_py(), None]
    assert (grouping.members.tolist(), grouping.sizes.tolist()) == ([0, 0, 1, 2], [1, 2, 1])


def test_a_graph_without_edges_has_groups_and_no_scratch_files_stay(tmp_path):
    with PregelClient(engine="inline", temp_dir=tmp_path / "temp") as client:
        client.ingest([(1, 2)], "all", vertices={"id": [1, 2], "tags": [["a"], []]})
        client.subgraph("all", "g", edges="false")
        found = client.groups("g", "tags", {"weight": "count_distinct", "edge.weight": "max"})
        assert found.select(["external_edges", "weight", "edge.weight"]).to_pylist() == 2 * [
            {"external_edges": 0, "weight": 0, "edge.weight": None}
        ]
        assert list((tmp_path / "temp").iterdir()) == []


def test_what_cannot_be_aggregated_is_refused(client):
    random_graph(client, 0, True)
    for aggregate, cause in [
        ({"note": "sum"}, "cannot take the sum of 'note', which is of the type text"),
        ({"tags": "max"}, "cannot take the max of 'tags'"),
        ({"edge.kind": "sum"}, "belongs to the vertices"),
        ({"wieght": "sum"}, "did you mean 'weight'"),
        ({"n": "distinct"}, "'count_distinct'"),
        ({"n": "sum", "N": "max"}, "'n' has two"),
    ]:
        with pytest.raises(BadParameter, match=cause):
            client.groups("g", "kind", aggregate)
    with pytest.raises(BadParameter, match="cannot contract by 'tags', which holds lists"):
        client.contract("g", "other", "tags")


@pytest.mark.parametrize("directed", [True, False])
def test_a_map_of_overlapping_groups_counts_each_edge_and_vertex_once(monkeypatch, directed):
    monkeypatch.setattr("pregel.operations.excerpts.MOST_GROUPS", 4)
    with serving(engine="inline", partitions=3) as url, PregelClient(url) as client:
        _, edges, members = random_graph(client, 5, directed)
        drawn = httpx.get(f"{url}/graphs/g/map", params={"by": "tags"}).json()
    shown = [members["tags"][row["value"]] for row in drawn["rows"]]

    def between(a, b):
        ends = ((edge["source"], edge["target"]) for edge in edges)
        return sum((u in a and v in b) or (u in b and v in a) for u, v in ends)

    assert [row["internal_edges"] for row in drawn["rows"]] == [between(keys, keys) for keys in shown]
    pairs = itertools.combinations(range(4), 2)
    assert sorted(drawn["links"]) == [[a, b, between(shown[a], shown[b])] for a, b in pairs]
    ungrouped = len(members["tags"][None])
    assert (drawn["ungrouped"], drawn["in_smaller"]) == (ungrouped, 30 - ungrouped - len(set().union(*shown)))
