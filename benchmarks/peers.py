"""The same work in other libraries, each on a graph that it has already built.

A method returns the seconds of the library's own call, and its answer by vertex: ranks, any labels of
components, or hops with -1 for unreachable.
"""

from typing import Any

import igraph
import networkit
import networkx
import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.sparse import csgraph

from benchmarks.graphs import Edges, size_of
from benchmarks.racing import timed

DAMPING, ITERATIONS, TOLERANCE = 0.85, 20, 1e-10

Answer = tuple[float, NDArray[Any]]


def use_threads(count: int) -> None:
    """NetworKit is the one library here that runs these algorithms in parallel."""
    networkit.setNumberOfThreads(count)


def matrix_of(
    rows: NDArray[np.int64], columns: NDArray[np.int64], weights: NDArray[Any] | None = None
) -> scipy.sparse.csr_array:
    size = size_of((rows, columns))
    ends = rows.astype(np.int32), columns.astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(rows)) if weights is None else weights, ends), (size, size))


def _by_source(edges: Edges) -> Edges:
    """With each vertex's neighbours rising, as they are in a stored graph."""
    pairs = np.sort(edges[0] << 32 | edges[1])
    return pairs >> 32, pairs & 0xFFFFFFFF


class Scipy:
    name = "scipy"

    def __init__(self, edges: Edges) -> None:
        self.outbound, self.inbound = matrix_of(*edges), matrix_of(*edges[::-1])

    def pagerank(self) -> Answer:
        degrees = np.diff(self.outbound.indptr)
        size, shares, sinks = len(degrees), 1 / np.maximum(degrees, 1), np.flatnonzero(degrees == 0)

        def iterate() -> NDArray[np.float64]:
            ranks = np.full(size, 1 / size)
            for _ in range(ITERATIONS):
                jump = (1 - DAMPING + DAMPING * ranks[sinks].sum()) / size
                ranks = DAMPING * (self.inbound @ (ranks * shares)) + jump
            return ranks

        return timed(iterate)

    def components(self) -> Answer:
        return timed(lambda: csgraph.connected_components(self.outbound, connection="weak")[1])

    def bfs(self, source: int) -> Answer:
        seconds, (_, parents) = timed(lambda: csgraph.breadth_first_order(self.outbound, source))
        hops, above = np.where(parents < 0, 0, 1), np.where(parents < 0, source, parents)
        while (above != source).any():
            hops, above = hops + hops[above], above[above]
        return seconds, np.where((parents < 0) & (np.arange(len(parents)) != source), -1, hops)


class Igraph:
    """Its PageRank is a solver with a fixed tolerance, and has no number of iterations."""

    name = "igraph"

    def __init__(self, edges: Edges) -> None:
        self.graph = igraph.Graph(size_of(edges), np.column_stack(edges), directed=True)

    def converged_pagerank(self) -> Answer:
        seconds, ranks = timed(lambda: self.graph.pagerank(damping=DAMPING))
        return seconds, np.array(ranks)

    def components(self) -> Answer:
        seconds, found = timed(lambda: self.graph.connected_components("weak"))
        return seconds, np.array(found.membership)

    def bfs(self, source: int) -> Answer:
        seconds, (order, layers, _) = timed(lambda: self.graph.bfs(source))
        hops = np.full(self.graph.vcount(), -1)
        hops[order] = np.repeat(np.arange(len(layers) - 1), np.diff(layers))
        return seconds, hops


class NetworKit:
    name = "NetworKit"

    def __init__(self, edges: Edges) -> None:
        networkit.engineering.setLogLevel("ERROR")
        self.graph = networkit.Graph(size_of(edges), directed=True)
        edges = _by_source(edges)
        self.graph.addEdges(edges)
        self.undirected = networkit.Graph(size_of(edges))
        self.undirected.addEdges(edges)

    def pagerank(self) -> Answer:
        sinks = networkit.centrality.SinkHandling.DistributeSinks
        solver = networkit.centrality.PageRank(self.graph, DAMPING, tol=0, distributeSinks=sinks)
        solver.maxIterations = ITERATIONS
        return timed(solver.run)[0], np.array(solver.scores())

    def components(self) -> Answer:
        """The faster of its serial and parallel methods."""
        methods = networkit.components.ConnectedComponents, networkit.components.ParallelConnectedComponents
        seconds, found = min(
            (timed(method(self.undirected).run) for method in methods), key=lambda run: run[0]
        )
        return seconds, np.array(found.getPartition().getVector())

    def bfs(self, source: int) -> Answer:
        seconds, search = timed(networkit.distance.BFS(self.graph, source, storePaths=False).run)
        hops = np.array(search.getDistances())
        return seconds, np.where(hops < len(hops), hops, -1)


class Networkx:
    name = "networkx"

    def __init__(self, edges: Edges) -> None:
        self.graph = networkx.DiGraph()
        self.graph.add_nodes_from(range(size_of(edges)))
        self.graph.add_edges_from(zip(edges[0].tolist(), edges[1].tolist(), strict=True))

    def converged_pagerank(self) -> Answer:
        tolerance = TOLERANCE / len(self.graph)  # which it multiplies by the number of vertices
        seconds, ranks = timed(lambda: networkx.pagerank(self.graph, DAMPING, tol=tolerance, max_iter=1000))
        return seconds, np.array([ranks[vertex] for vertex in self.graph])

    def components(self) -> Answer:
        seconds, parts = timed(lambda: list(networkx.weakly_connected_components(self.graph)))
        labels = np.empty(len(self.graph), np.int64)
        for label, part in enumerate(parts):
            labels[list(part)] = label
        return seconds, labels

    def bfs(self, source: int) -> Answer:
        seconds, hops = timed(lambda: networkx.single_source_shortest_path_length(self.graph, source))
        return seconds, np.array([hops.get(vertex, -1) for vertex in self.graph])
