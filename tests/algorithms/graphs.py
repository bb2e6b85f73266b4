"""Small random graphs with everything awkward: sinks, loops, zero weights and isolated vertices."""

import networkx as nx
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.engine.running import run, store

seeded = settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


class Case:
    def __init__(self, graph, partitions, workers):
        self.graph, self.partitions, self.workers = graph, partitions, min(workers, partitions)

    def __repr__(self):
        return f"{self.graph} {list(self.graph.edges(data='weight'))} {self.partitions=} {self.workers=}"

    def run(self, folder, algorithm, **params):
        return run(store(folder, self.graph, self.partitions), algorithm, params, workers=self.workers)


@st.composite
def cases(draw, repeats=False):
    """With `repeats`, some of the graphs have parallel edges."""
    random = draw(st.randoms(use_true_random=True))
    size = random.choice([1, 2, 5, 12, 30, 60])
    names = random.sample(range(-50, 200), size)
    names = [f"v{name}" for name in names] if random.random() < 0.5 else names
    graph = nx.DiGraph() if random.random() < 0.65 else nx.Graph()
    if repeats and random.random() < 0.35:
        graph = nx.MultiDiGraph() if graph.is_directed() else nx.MultiGraph()
    graph.add_nodes_from(names)
    for _ in range(int(size * random.choice([0.5, 1, 2, 5]))):
        graph.add_edge(
            random.choice(names), random.choice(names), weight=random.choice([0, 0.5, 1, 1, 2, 3.25])
        )
    return Case(graph, random.choice([1, 3, 8, 13]), random.choice([1, 2, 3, 5]))


def labelled(components):
    labels = {}
    for component in components:
        labels |= dict.fromkeys(component, min(component))
    return labels


def best_connected(view, members):
    """The member with the most edges, of which a loop is one, and then with the smallest key."""
    return min(members, key=lambda key: (-len(view[key]), key))


def simple(graph):
    """What a program with `undirected = True` sees: no loops, and the lightest edge between neighbours."""
    view = nx.Graph()
    view.add_nodes_from(graph)
    edges = sorted(graph.edges(data="weight", default=1), key=lambda edge: -edge[2])
    view.add_weighted_edges_from(edge for edge in edges if edge[0] != edge[1])
    return view


def summed(graph, loops=False):
    """The same with `merge_edges = "sum"`, and perhaps with `keep_loops = True`."""
    view = nx.Graph()
    view.add_nodes_from(graph)
    for a, b, weight in graph.edges(data="weight", default=1):
        if loops or a != b:
            view.add_edge(a, b, weight=view.get_edge_data(a, b, {"weight": 0})["weight"] + weight)
    return view


def column(done, index):
    return {key: row[index] for key, row in done.rows.items()}
