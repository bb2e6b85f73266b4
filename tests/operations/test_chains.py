"""Any chain of operations equals the same chain in pandas and networkx."""

import random
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pregel import BadInput, PregelClient
from pregel.graph import table

pytestmark = [pytest.mark.filterwarnings("ignore::pregel.PregelWarning"), pytest.mark.slow]


@dataclass
class Model:
    vertices: pd.DataFrame  # indexed by key
    edges: pd.DataFrame  # source, target, weight, amount
    directed: bool
    repeats: str

    def tidy(self):
        edges = self.edges.copy()
        if not self.directed and len(edges):
            ends = [sorted(pair) for pair in zip(edges.source, edges.target, strict=True)]
            edges["source"], edges["target"] = zip(*ends, strict=True)
        if self.repeats != "keep":
            groups = edges.groupby(["source", "target"])
            merged = groups[["weight"]].agg(self.repeats)
            edges = (
                merged.assign(amount=groups.amount.first()) if "amount" in edges else merged
            ).reset_index()
        keys = sorted({*self.vertices.index, *edges.source, *edges.target})
        return replace(self, vertices=self.vertices.reindex(keys), edges=edges)

    def network(self):
        network = nx.MultiDiGraph() if self.directed else nx.MultiGraph()
        network.add_nodes_from(self.vertices.index)
        network.add_edges_from(zip(self.edges.source, self.edges.target, strict=True))
        return network

    def only(self, keys):
        edges = self.edges[self.edges.source.isin(keys) & self.edges.target.isin(keys)]
        return replace(self, vertices=self.vertices[self.vertices.index.isin(keys)], edges=edges)

    def in_degree(self):
        network = self.network()
        if self.directed:
            return dict(network.in_degree)
        return {key: degree - network.number_of_edges(key, key) for key, degree in network.degree}


def rows(frame):
    plain = frame.astype(object).where(frame.notna(), None).itertuples(index=False)
    rounded = [tuple(round(float(c), 9) if isinstance(c, int | float) else c for c in row) for row in plain]
    return sorted(rounded, key=repr)


def random_edges(rng, keys, count, amounts):
    pairs = [(rng.choice(keys), rng.choice(keys)) for _ in range(count)]
    edges = pd.DataFrame(pairs, columns=["source", "target"])
    edges["weight"] = [rng.randrange(8) / 2 for _ in pairs]
    if amounts:
        edges["amount"] = [rng.choice([None, 1.5, 20.0, 300.0, -4.0]) for _ in pairs]
        edges["amount"] = edges.amount.astype(float)
    return edges


def random_cells(rng, keys):
    kinds = {"kind": [0, 1, 2, 3, 4, 5, None], "score": [0.5, 2.0, 7.0, None]}
    cells = {name: [values[0], *rng.choices(values, k=len(keys) - 1)] for name, values in kinds.items()}
    return pd.DataFrame(cells, pd.Index(keys, name="vertex")).astype({"kind": "Int64", "score": float})


def subgraph(client, model, rng, _):
    options = {}
    if rng.random() < 0.4:
        options["vertices"] = "score > 1 OR in_degree >= 3"
        degrees = model.vertices.index.map(model.in_degree())
        model = model.only(model.vertices.index[(model.vertices.score > 1) | (degrees >= 3)])
    if rng.random() < 0.6:
        amounts = "amount" in model.edges
        options["edges"] = "(amount >= 20 OR source < target) AND weight <> 1" if amounts else "weight <> 1"
        edges = model.edges
        passes = (edges.amount >= 20) | (edges.source < edges.target) if amounts else True
        model = replace(model, edges=edges[passes & (edges.weight != 1)])
    if not len(model.vertices):
        with pytest.raises(BadInput, match="no vertex passes"):
            client.subgraph("g", "g", **options, replace=True)
        return None
    if rng.random() < 0.3:
        centres = rng.choices(model.vertices.index.tolist(), k=2)
        options |= {
            "around": centres,
            "hops": rng.randrange(4),
            "direction": rng.choice(["out", "in", "both"]),
        }
        network = model.network()
        if model.directed and options["direction"] != "out":
            network = network.reverse() if options["direction"] == "in" else network.to_undirected()
        near = (nx.single_source_shortest_path_length(network, key, options["hops"]) for key in centres)
        model = model.only(set().union(*near))
    if rng.random() < 0.3:
        options["largest_component"] = True
        parts = nx.connected_components(model.network().to_undirected())
        model = model.only(min(parts, key=lambda part: (-len(part), min(part))))
    client.subgraph("g", "g", **options, replace=True)
    return model


def contract(client, model, rng, _):
    how, edges, vertices = rng.choice(["sum", "min", "max", "mean"]), model.edges.copy(), model.vertices
    aggregate = {"amount": how} if "amount" in edges else {}

    def folded(groups):
        return groups.sum(min_count=1) if how == "sum" else groups.agg(how)

    if by := "kind" if "kind" in vertices and rng.random() < 0.6 else None:
        vertices = vertices.fillna({"kind": -1})
        aggregate["score"], groups = how, vertices.groupby("kind")
        edges["source"], edges["target"] = edges.source.map(vertices.kind), edges.target.map(vertices.kind)
        edges = edges.astype({"source": int, "target": int})
        vertices = pd.DataFrame({"size": groups.size(), "score": folded(groups.score)})
        vertices.index = vertices.index.astype(int).rename("vertex")
    groups = Model(vertices, edges, model.directed, "keep").tidy().edges.groupby(["source", "target"])
    edges = (
        groups[["weight"]].sum().assign(**({"amount": folded(groups.amount)} if "amount" in edges else {}))
    )
    client.contract("g", "g", by, aggregate, replace=True)
    return Model(vertices, edges.reset_index(), model.directed, "sum")


def append(client, model, rng, keys):
    own = model.vertices.index.tolist()
    pool = keys if type(keys[0]) is type(own[0]) else range(-3, 12)
    edges = random_edges(rng, [*own, *rng.sample(pool, 4)], rng.randrange(1, 30), "amount" in model.edges)
    if model.repeats != "keep" and "amount" in edges:
        # Repeats must agree in their columns, so only new pairs are added, and each once.
        taken = set(map(frozenset, zip(model.edges.source, model.edges.target, strict=True)))
        pairs = pd.Series(map(frozenset, zip(edges.source, edges.target, strict=True)))
        if not len(edges := edges[~pairs.isin(taken) & ~pairs.duplicated()]):
            return None
    client.append("g", edges)
    if "links_stale" in client.graph("g").vertex_columns:
        client.rename_column("g", "links_stale", "links")
    return replace(model, edges=pd.concat([model.edges, edges])).tidy()


def join(client, model, rng, _):
    cells = random_cells(rng, rng.sample(model.vertices.index.tolist(), (len(model.vertices) + 1) // 2))
    client.join("g", cells, replace=True)
    return replace(model, vertices=model.vertices.assign(kind=cells.kind, score=cells.score))


def store(client, model, rng, _):
    client.run("inbound-count", "g", store="links", workers=rng.choice([1, 2]))
    return replace(model, vertices=model.vertices.assign(links=model.vertices.index.map(model.in_degree())))


def inbound_sums(graph, column):
    edges, sums = table.EdgeTable(graph), np.zeros(graph.vertices)
    for partition in range(graph.partitions):
        for batch in edges.side(partition, "in").batches():
            np.add.at(sums, edges.ids[batch.owners], np.asarray(batch.column(column).fill_null(0)))
    return sums.tolist()


def assert_same(client, model):
    record, vertices = client.graph("g"), client.vertices("g").to_pandas()
    assert vertices.vertex.tolist() == model.vertices.index.tolist()
    assert set(record.vertex_columns) == set(model.vertices)
    assert rows(vertices[["vertex", *model.vertices]]) == rows(model.vertices.reset_index())
    assert rows(client.edges("g").to_pandas()[list(model.edges)]) == rows(model.edges)
    assert (record.vertices, record.edges) == (len(model.vertices), len(model.edges))

    # The tables are read from the out side. This reads the other.
    column = "amount" if "amount" in model.edges else "weight"
    edges = model.edges.assign(cell=model.edges[column].fillna(0))
    if not model.directed:
        edges = pd.concat([edges, edges[edges.source != edges.target].assign(target=lambda own: own.source)])
    expected = edges.groupby("target").cell.sum().reindex(model.vertices.index, fill_value=0)
    found = client._service.graphs.read("g", lambda graph: inbound_sums(graph, column))
    assert found == pytest.approx(expected.tolist())


@pytest.mark.parametrize("seed", range(24))
def test_a_chain_of_operations_equals_the_same_chain_in_pandas(seed, monkeypatch):
    monkeypatch.setattr(table.PartitionSide.batches, "__defaults__", (7, False))
    rng = random.Random(seed)
    keys = rng.choice([list(range(-5, 45)), [f"k{number}é" for number in range(50)]])
    directed, repeats = rng.random() < 0.6, rng.choice(["keep", "keep", "sum", "min", "max"])
    edges, cells = random_edges(rng, keys[:30], 120, repeats == "keep"), random_cells(rng, keys[5:35])
    model = Model(cells, edges, directed, repeats).tidy()
    with PregelClient(engine="inline", partitions=rng.choice([2, 5])) as client:
        client.ingest(edges, "g", vertices=cells, edge_columns="*", repeats=repeats, undirected=not directed)
        assert_same(client, model)
        for _ in range(5):
            step = rng.choice([subgraph, subgraph, contract, append, append, join, store])
            model = step(client, model, rng, keys) or model
            assert_same(client, model)


@pytest.mark.parametrize("directed", [True, False])
def test_groups_equal_those_of_pandas(either, directed):
    rng = random.Random(1)
    edges, cells = random_edges(rng, range(60), 300, True), random_cells(rng, list(range(60)))
    either.ingest(edges, "g", vertices=cells, repeats="keep", undirected=not directed)
    degree = Model(cells, edges, directed, "keep").in_degree()
    expected = []
    for kind, members in cells.groupby("kind", dropna=False):
        starts, ends = edges.source.isin(members.index), edges.target.isin(members.index)
        top = sorted(members.index, key=lambda key: (-degree[key], key))[:5]
        counts = len(members), (starts & ends).sum(), (starts ^ ends).sum()
        expected.append((None if pd.isna(kind) else kind, *counts, top, pytest.approx(members.score.mean())))
    found = either.groups("g", by="kind", aggregate={"score": "mean"})
    assert found.column_names == ["kind", "size", "internal_edges", "external_edges", "top", "score"]
    assert [tuple(row.values()) for row in found.to_pylist()] == sorted(expected, key=lambda row: -row[1])
