"""The graphs of in_flight/, and the right rows for each program on them, from networkx or plain Python."""

import csv
from pathlib import Path

import networkx as nx

IN_FLIGHT = Path(__file__).with_name("in_flight")


def read_graph(name):
    with (IN_FLIGHT / f"{name}.csv").open(encoding="utf-8") as file:
        rows = list(csv.reader(file))[1:]
    if name == "numbers":
        return nx.Graph((int(source), int(target)) for source, target in rows)
    return nx.DiGraph((source, target, {"weight": float(weight)}) for source, target, weight in rows)


def simple(graph):
    graph = nx.Graph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


def labelled(components):
    return {vertex: min(component) for component in components for vertex in component}


def shortest(graph, source, weight):
    """Each vertex's distance and parent: by weight, then by hops, then by the parent's key."""
    hop = 2**-20  # weights are halves, so the hops only break ties
    parents, lengths = nx.dijkstra_predecessor_and_distance(
        graph, source, weight=lambda *e: weight(e[2]) + hop
    )
    reached = {key: (length * 2 // 1 / 2, min(parents[key], default=None)) for key, length in lengths.items()}
    return dict.fromkeys(graph, (None, None)) | reached


def with_smallest_parents(graph, rows):
    """A breadth-first search may give any parent that is one hop nearer. This checks and replaces it."""

    def smallest(key, distance, parent):
        nearer = [own for own in graph if graph.has_edge(own, key) and rows[own][0] == distance - 1]
        assert parent in nearer
        return distance, min(nearer)

    return {key: smallest(key, *row) if row[0] else row for key, row in rows.items()}


def census(graph, limit):
    """The rows and the summary of census.py. `first` and `second` are the graph after each barrier."""
    first = nx.DiGraph(edge for edge in graph.edges(data=True) if edge[2]["weight"] <= limit)
    first.add_nodes_from(graph)
    first.remove_nodes_from(vertex for vertex in graph if not graph.in_degree(vertex))
    second = first.subgraph(vertex for vertex in first if first.out_degree(vertex)).copy()
    second.remove_edges_from([(a, b) for a, b, weight in second.edges(data="weight") if weight == limit])
    busiest = max(first, key=lambda vertex: (first.out_degree(vertex), vertex))
    rows = {
        vertex: (
            first.in_degree(vertex, "weight"),
            sum(map(first.out_degree, first.predecessors(vertex))) / 2,
            sum(map(first.in_degree, first.successors(vertex))) / 4,
            second.degree(vertex),
            first.number_of_edges() / 100,
            busiest,
        )
        for vertex in second
    }
    bits = sum({1 << degree for _, degree in first.out_degree})
    return dict.fromkeys(graph, (None,) * 6) | rows, {"bits": bits, "edges": second.number_of_edges()}


def clustering(graph):
    rows = {}
    for vertex in graph:
        around = graph.subgraph(set(nx.all_neighbors(graph, vertex)) - {vertex})
        links = around.number_of_edges() - nx.number_of_selfloops(around)
        rows[vertex] = links / max(len(around) * (len(around) - 1), 1)
    return rows


def propagated(graph, iterations):
    labels = {vertex: vertex for vertex in graph}
    for _ in range(iterations):
        votes = {v: [labels[u] for u in nx.all_neighbors(graph, v) if u != v] or [labels[v]] for v in graph}
        labels = {vertex: max(sorted(own), key=own.count) for vertex, own in votes.items()}
    return labels


ROWS = {
    "bfs": lambda graph, source, **_: shortest(graph, source, lambda edge: 1),
    "sssp": lambda graph, source, **_: shortest(graph, source, lambda edge: edge["weight"]),
    "census": lambda graph, limit: census(graph, limit)[0],
    "clustering-coefficient": clustering,
    "connected-components": lambda graph: labelled(nx.connected_components(simple(graph))),
    "inbound-count": lambda graph, **_: dict(graph.in_degree),
    "k-core": lambda graph: nx.core_number(simple(graph)),
    "label-propagation": propagated,
    "pagerank": lambda graph, **_: nx.pagerank(graph, weight=None, tol=1e-15, max_iter=1000),
    "strongly-connected-components": lambda graph: labelled(nx.strongly_connected_components(graph)),
    "triangle-count": lambda graph: nx.triangles(simple(graph)),
}
