"""A check of each built-in algorithm's whole answer, by networkx, scipy or arithmetic.

The checks are fast enough for graphs with hubs and for real graphs. Only `sssp` and `spanning-forest` are
expected to use the weights. test_checks.py shows that each check rejects wrong answers.
"""

import contextlib
import itertools
import math
from functools import cached_property

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import dijkstra

from tests.algorithms import test_communities, test_directed_forms, test_structure, test_weak_points
from tests.algorithms.graphs import labelled, simple
from tests.engine.running import run, store

SAMPLE_SIZE = 100


class Subject:
    """A stored graph, and the forms of it that the checks share. Matrices are in the order of `keys`."""

    def __init__(self, folder, network):
        self.folder, self.network, self.graph = folder, network, store(folder, network)
        self.keys = sorted(network)
        self.directed = network if network.is_directed() else network.to_directed(as_view=True)
        # A check that searches the graph for each vertex looks at these positions in `keys`.
        self.sample = range(0, len(network), math.ceil(len(network) / SAMPLE_SIZE))

    @cached_property
    def simple(self):
        return simple(self.network)

    @cached_property
    def adjacency(self):
        return nx.to_scipy_sparse_array(self.network, self.keys, float, weight=None)

    @cached_property
    def simple_adjacency(self):
        return nx.to_scipy_sparse_array(self.simple, self.keys, float, weight=None)

    @cached_property
    def undirected(self):
        """The graph that communities are found in. It has the loops, and no weights."""
        view = nx.Graph(self.network.edges())
        view.add_nodes_from(self.network)
        return view

    @cached_property
    def louvain_modularity(self):
        return nx.community.modularity(
            self.undirected, nx.community.louvain_communities(self.undirected, seed=1)
        )

    def array(self, rows):
        return np.array([rows[key] for key in self.keys], float)


def check(name, done, subject, params):
    assert sorted(done.rows) == subject.keys
    CHECKS[name](done, subject, params)


def inbound_count(done, subject, params):
    assert done.rows == dict(subject.directed.in_degree)


def degree(done, subject, params):
    inward, outward = subject.directed.in_degree, subject.directed.out_degree
    assert done.rows == {key: (inward[key], outward[key]) for key in subject.keys}


def pagerank(done, subject, params):
    expected = nx.pagerank(subject.network, weight=None, tol=1e-9 / len(subject.keys), max_iter=1000)
    assert abs(subject.array(done.rows) - subject.array(expected)).sum() < 1e-5


def hits(done, subject, params):
    unweighted = nx.from_scipy_sparse_array(subject.adjacency, create_using=nx.DiGraph)
    hubs, authorities = nx.hits(unweighted, tol=1e-12)
    expected = [(authorities[position], hubs[position]) for position in range(len(unweighted))]
    assert abs(subject.array(done.rows) - expected).sum() < 1e-6


def eigenvector(done, subject, params):
    expected = nx.eigenvector_centrality(subject.network, tol=1e-13, max_iter=1000)
    assert_allclose(subject.array(done.rows), subject.array(expected), atol=1e-7)


def katz(done, subject, params):
    alpha = params.get("alpha") or done.outcome.summary["alpha"]
    assert alpha > 0
    walks = np.zeros(len(subject.keys))
    for _ in range(300):
        walks = 1 + alpha * (walks @ subject.adjacency)
    assert_allclose(subject.array(done.rows), walks / np.linalg.norm(walks), rtol=1e-5)


def closeness(done, subject, params):
    expected = []
    for position in subject.sample:
        distances = dijkstra(subject.adjacency.T, indices=position)
        distances = distances[np.isfinite(distances)]
        expected.append((len(distances) - 1) ** 2 / (len(subject.keys) - 1) / max(distances.sum(), 1))
    assert_allclose(subject.array(done.rows)[subject.sample], expected)


def harmonic(done, subject, params):
    expected = nx.harmonic_centrality(subject.network, sources=params["source"])
    assert_allclose(subject.array(done.rows), subject.array(expected))


def eccentricity(done, subject, params):
    expected = dict.fromkeys(subject.keys, (None, None))
    for source in params["source"]:
        distances = nx.single_source_shortest_path_length(subject.network, source)
        expected[source] = max(distances.values()), len(distances)
    assert done.rows == expected


def betweenness(done, subject, params):
    """The sum over the sources is scaled up to all the vertices. It is not normalized."""
    sources, others = params["source"], len(subject.keys) - 1
    through = nx.betweenness_centrality_subset(subject.network, sources, subject.keys)
    expected = {key: through[key] * others / (len(sources) - (key in sources)) for key in through}
    assert_allclose(subject.array(done.rows), subject.array(expected))


def connected_components(done, subject, params):
    assert done.rows == labelled(nx.connected_components(subject.simple))


def clusters(done, subject, params):
    parts = list(nx.connected_components(subject.simple))
    rows = [(min(part), len(part), min(part)) for part in parts]
    assert done.rows == {key: row for part, row in zip(parts, rows, strict=True) for key in part}


def strongly_connected_components(done, subject, params):
    assert done.rows == labelled(nx.strongly_connected_components(subject.directed))


def leiden(done, subject, params):
    found = test_communities.checked_modularity(done, subject.undirected, "leiden", params)
    assert found >= 0.98 * subject.louvain_modularity - 1e-9


def louvain(done, subject, params):
    found = test_communities.checked_modularity(done, subject.undirected, "louvain", params)
    assert found >= 0.98 * subject.louvain_modularity - 1e-9


def label_propagation(done, subject, params):
    """Labels only pass between neighbours, so each is a key of the vertex's own component."""
    component = labelled(nx.connected_components(subject.simple))
    assert all(component[label] == component[key] for key, label in done.rows.items())
    found = nx.community.modularity(subject.undirected, nx.utils.groups(done.rows).values())
    assert found >= 0.6 * subject.louvain_modularity - 1e-9


def majority_vote(done, subject, params):
    test_directed_forms.assert_no_label_is_outvoted(done.rows, subject.simple)
    component = labelled(nx.connected_components(subject.simple))
    assert all(component[label] == component[key] for key, label in done.rows.items())


def assert_shortest_paths(done, network, source, length):
    distances = nx.single_source_dijkstra_path_length(network, source, weight=lambda *edge: length(edge[2]))
    for key, (distance, parent) in done.rows.items():
        assert distance == distances.get(key)
        if key == source or distance is None:
            assert parent is None
        else:
            assert distances[parent] + length(network[parent][key]) == distance


def bfs(done, subject, params):
    assert_shortest_paths(done, subject.network, params["source"], lambda edge: 1)


def sssp(done, subject, params):
    assert_shortest_paths(done, subject.network, params["source"], lambda edge: edge.get("weight", 1))


def neighborhood_function(done, subject, params):
    """An estimate may be off by 3.5 standard errors, and one lower still where two keys share a register."""
    components, reached = nx.condensation(subject.directed), {}
    position = dict(zip(subject.keys, itertools.count()))
    for component in reversed(list(nx.topological_sort(components))):
        mask = np.zeros(len(position), bool)
        mask[[position[key] for key in components.nodes[component]["members"]]] = True
        for successor in components[component]:
            mask |= reached[successor]
        reached[component] = mask
    sizes = {component: mask.sum() for component, mask in reached.items()}
    exact = np.array([sizes[components.graph["mapping"][key]] for key in subject.keys])
    found, error = subject.array(done.rows), 3.5 * 1.04 / math.sqrt(params.get("registers", 512))
    assert np.all((exact * (1 - error) - 1 <= found) & (found <= exact * (1 + error)))
    assert np.all(found[exact == 1] == 1)


def similarity(done, subject, params):
    adjacency = subject.simple_adjacency
    degrees = adjacency.sum(axis=1)
    for position in subject.sample:
        common = (adjacency[[position]] @ adjacency).toarray()[0]
        common[position] = 0
        (others,) = common.nonzero()
        scores = common[others] / (degrees[position] + degrees[others] - common[others])
        best = np.lexsort((others, -scores))[:10]
        expected = [subject.keys[other] for other in others[best]], pytest.approx(scores[best].tolist())
        assert done.rows[subject.keys[position]] == expected


def triangle_count(done, subject, params):
    assert done.rows == nx.triangles(subject.simple)


def clustering_coefficient(done, subject, params):
    """This is the share of the ordered pairs of a vertex's neighbours that have an edge."""
    targets = {key: set(subject.network[key]) - {key} for key in subject.keys}
    expected = []
    for key in subject.keys:
        neighbors = set(subject.simple[key])
        edges = sum(len(targets[neighbor] & neighbors) for neighbor in neighbors)
        expected.append(edges / max(len(neighbors) * (len(neighbors) - 1), 1))
    assert_allclose(subject.array(done.rows), expected)


def k_core(done, subject, params):
    assert done.rows == nx.core_number(subject.simple)


def k_truss(done, subject, params):
    assert done.rows == test_weak_points.greatest_truss(
        subject.simple, test_weak_points.peeled(subject.simple)
    )


def bridges(done, subject, params):
    assert done.rows == test_weak_points.cut_rows(subject.simple)


def cycles(done, subject, params):
    """Without loops, the closed walks of two and three edges are the cycles, in each direction they have."""
    assert params["max_length"] == 3
    targets = {key: set(subject.directed.succ[key]) - {key} for key in subject.keys}
    expected = {}
    for key in subject.keys:
        sources = set(subject.directed.pred[key]) - {key}
        pairs = len(targets[key] & sources)
        triangles = sum(len(targets[second] & sources) for second in targets[key])
        expected[key] = pairs + triangles if subject.network.is_directed() else triangles // 2
    assert done.rows == expected


def spanning_forest(done, subject, params):
    test_structure.assert_least_spanning_forest(done, subject.simple)
    weights = [weight for parent, weight in done.rows.values() if parent is not None]
    assert sum(weights) == nx.minimum_spanning_tree(subject.simple).size("weight")


def coloring(done, subject, params):
    """A vertex takes the smallest colour that is free, so its neighbours have all the smaller ones."""
    test_structure.assert_proper_coloring(done, subject.simple)
    for key, color in done.rows.items():
        assert set(range(color)) <= {done.rows[neighbor] for neighbor in subject.simple[key]}


def matching(done, subject, params):
    assert all(mate != key for key, mate in done.rows.items())
    assert done.outcome.summary == {"pairs": len(test_structure.matched_pairs(done, subject.simple))}


def topological_layers(done, subject, params):
    expected = dict.fromkeys(subject.keys)
    with contextlib.suppress(nx.NetworkXUnfeasible):  # The vertices on or behind a cycle have no layer.
        for layer, keys in enumerate(nx.topological_generations(subject.directed)):
            expected |= dict.fromkeys(keys, layer)
    assert done.rows == expected


def fastrp(done, subject, params):
    """The random starting vectors come from a graph of single edges, where a step swaps each pair's."""
    keys = [*subject.keys, 2 * subject.keys[-1]]  # The extra key is the last one's partner, if it needs one.
    pairs = nx.Graph(zip(keys[::2], keys[1::2], strict=False))
    swapped = run(store(subject.folder, pairs), "fastrp", params | {"weights": [1]}).rows
    means = np.sign([swapped[partner] for key in subject.keys for partner in pairs[key]])
    assert [np.mean(means == sign) for sign in (-1, 0, 1)] == pytest.approx([1 / 6, 2 / 3, 1 / 6], abs=0.03)

    adjacency, expected = subject.simple_adjacency, 0
    for weight in 0, 1, 1:
        means = adjacency @ means / adjacency.sum(axis=1).clip(1)[:, None]
        expected += weight * means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-9)
    assert_allclose(subject.array(done.rows), expected, atol=1e-9)


def random_walks(done, subject, params):
    steps = set()
    for key, (walk,) in done.rows.items():
        assert walk[0] == key
        assert len(walk) == 20 or (len(walk) < 20 and not subject.network[walk[-1]])
        steps.update(itertools.pairwise(walk))
    assert all(itertools.starmap(subject.network.has_edge, steps))


CHECKS = {
    "betweenness": betweenness,
    "bfs": bfs,
    "bridges": bridges,
    "closeness": closeness,
    "clustering-coefficient": clustering_coefficient,
    "clusters": clusters,
    "coloring": coloring,
    "connected-components": connected_components,
    "cycles": cycles,
    "degree": degree,
    "eccentricity": eccentricity,
    "eigenvector": eigenvector,
    "fastrp": fastrp,
    "harmonic": harmonic,
    "hits": hits,
    "inbound-count": inbound_count,
    "k-core": k_core,
    "k-truss": k_truss,
    "katz": katz,
    "label-propagation": label_propagation,
    "leiden": leiden,
    "louvain": louvain,
    "majority-vote": majority_vote,
    "matching": matching,
    "neighborhood-function": neighborhood_function,
    "pagerank": pagerank,
    "random-walks": random_walks,
    "similarity": similarity,
    "spanning-forest": spanning_forest,
    "sssp": sssp,
    "strongly-connected-components": strongly_connected_components,
    "topological-layers": topological_layers,
    "triangle-count": triangle_count,
}


def exact_params(name, subject):
    """The parameters with which an algorithm gives the answer that its check expects."""
    busiest = sorted(subject.keys, key=subject.directed.out_degree, reverse=True)
    params = {
        "bfs": {"source": busiest[0]},
        "sssp": {"source": busiest[0]},
        "cycles": {"max_length": 3},
        "eccentricity": {"source": busiest[:20]},
        "harmonic": {"source": busiest[:20]},
        "betweenness": {"source": busiest[:20], "normalized": False},
    }
    return params.get(name, {})
