"""Most of the algorithms, each beside the faster of igraph and NetworKit where either has it.

Only the call is timed on each side. Peers get ids sorted by degree, and NetworKit as many threads as pregel.
Their answers are defined a little differently, so it is the tests, and not this file, that check ours.
After each name stands its number of supersteps.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import igraph
import networkit as nk
import numpy as np
import pyarrow as pa

from benchmarks import graphs, peers
from benchmarks.racing import Bench, timed
from benchmarks.session import Session

# These are scales below the full graph: for most races, and for exact searches from everywhere.
SMALLER, MUCH_SMALLER = 5, 10
SAMPLES = 100
TARGETS = {"topological-layers": 0.5}  # The others are to be level with the peer.


def _giant_component(edges: graphs.Edges) -> graphs.Edges:
    """NetworKit's neighbourhood function takes only a connected graph."""
    parts = igraph.Graph(edges=np.column_stack(edges)).connected_components()
    inside = np.array(parts.membership) == np.argmax(parts.sizes())
    ids, kept = inside.cumsum() - 1, inside[edges[0]]
    return ids[edges[0][kept]], ids[edges[1][kept]]


class Forms:
    """One graph, as each library holds it."""

    def __init__(self, session: Session, scale: int, directed: bool, acyclic: bool = False) -> None:
        edges = _giant_component(graphs.kronecker(scale))
        ids = np.argsort(np.argsort(-np.bincount(np.concatenate(edges)), kind="stable"))
        ends = ids[edges[0]], ids[edges[1]]
        sources, targets = graphs.tidy(
            *((np.minimum(*ends), np.maximum(*ends)) if acyclic or not directed else ends)
        )
        self.size, random = len(ids), np.random.default_rng(1)
        weights = random.integers(1, 256, len(sources)).astype(float)
        table = {
            "source": sources,
            "target": targets,
            "weight": weights,
            "kind": random.choice(list("abc"), len(sources)),
        }
        known = pa.table(
            {"vertex": np.arange(0, self.size, 50), "label": np.arange(0, self.size, 50) // 50 % 4}
        )
        self.name = f"giant-{scale}-{directed:d}{acyclic:d}"
        if self.name not in {graph.name for graph in session.client.graphs()}:
            options = {"undirected": not directed, "edge_columns": "kind", "vertices": known}
            session.client.ingest(pa.table(table), name=self.name, **options)
        self.ig = igraph.Graph(self.size, np.column_stack([sources, targets]), directed)
        self.weights = weights.tolist()
        self.nk, self.weighted_nk = (
            nk.GraphFromCoo((weights, (sources, targets)), self.size, weighted, directed)
            for weighted in (False, True)
        )


class Race(NamedTuple):
    algorithm: str
    graph: Forms
    params: dict[str, Any]
    igraph: Callable[[], object] | None = None
    networkit: Callable[[], Any] | None = None  # makes what is then run


def run(bench: Bench, session: Session) -> None:
    peers.use_threads(session.threads)
    nk.engineering.setLogLevel("ERROR")
    warnings.filterwarnings("ignore", ".*Location: src/centrality")  # These are igraph's.
    rows = []
    for race in _races(session, bench.scale):
        if bench.algorithms and race.algorithm not in bench.algorithms:
            continue

        def ours(race: Race = race) -> float:
            return session.run(race.algorithm, race.graph.name, **race.params).job.timings.compute

        calls = {
            "igraph": race.igraph,
            "NetworKit": race.networkit and functools.partial(_made_and_run, race.networkit),
        }
        rivals = {name: functools.partial(_seconds, call) for name, call in calls.items() if call}
        supersteps = session.run(race.algorithm, race.graph.name, **race.params).job.supersteps
        work = f"`{race.algorithm}` ({supersteps})"
        times = bench.race({"pregel": ours} | rivals, list(rivals))
        if rivals:
            best = min(rivals, key=lambda name: times[name].median)
            bench.compare(work, times["pregel"], best, times[best], TARGETS.get(race.algorithm, 1))
        else:
            rows.append([work, times["pregel"]])
    bench.table(["Neither has", "pregel"], rows)


def _seconds(call: Callable[[], object]) -> float:
    return timed(call)[0]


def _made_and_run(make: Callable[[], Any]) -> None:
    """A few of NetworKit's calls do the work themselves, and return a list."""
    if not isinstance(made := make(), list):
        made.run()


def _races(session: Session, scale: int) -> list[Race]:
    directed, both = (Forms(session, scale - SMALLER, own) for own in (True, False))
    small, layered = (
        Forms(session, scale - MUCH_SMALLER, True),
        Forms(session, scale - SMALLER, True, acyclic=True),
    )
    d, u, s, centrality = directed.ig, both.ig, small.ig, nk.centrality
    pivots = np.random.default_rng(1).choice(both.size, SAMPLES, replace=False).tolist()
    alpha = 0.5 / d.eigenvector_centrality(return_eigenvalue=True)[1]

    def pagerank() -> Any:
        ranking = centrality.PageRank(
            directed.nk, tol=1e-10, distributeSinks=centrality.SinkHandling.DistributeSinks
        )
        ranking.norm = centrality.Norm.L1_NORM
        return ranking

    def components() -> object:
        """igraph remembers that a graph is connected, and would then answer without looking at it."""
        u.__invalidate_cache()
        return u.connected_components()

    def walks() -> object:
        return [d.random_walk(vertex, 19) for vertex in range(directed.size)]

    return [
        Race(
            "inbound-count",
            directed,
            {},
            d.indegree,
            lambda: centrality.DegreeCentrality(directed.nk, outDeg=False),
        ),
        Race(
            "degree",
            directed,
            {},
            lambda: (d.indegree(), d.outdegree()),
            lambda: centrality.DegreeCentrality(directed.nk),
        ),
        Race("pagerank", directed, {"tolerance": 1e-10}, d.pagerank, pagerank),
        Race("hits", directed, {}, lambda: (d.hub_score(), d.authority_score())),
        Race(
            "eigenvector",
            both,
            {},
            u.eigenvector_centrality,
            lambda: centrality.EigenvectorCentrality(both.nk),
        ),
        Race(
            "katz",
            directed,
            {"alpha": alpha},
            None,
            lambda: centrality.KatzCentrality(directed.nk, alpha, 1, 1e-9),
        ),
        Race(
            "betweenness",
            both,
            {"source": pivots},
            lambda: u.betweenness(sources=pivots),
            lambda: centrality.EstimateBetweenness(both.nk, SAMPLES, False, True),
        ),
        Race(
            "closeness",
            small,
            {},
            lambda: s.closeness(mode="in"),
            lambda: centrality.Closeness(small.nk, True, 1),
        ),
        Race(
            "harmonic",
            small,
            {},
            lambda: s.harmonic_centrality(mode="in"),
            lambda: centrality.HarmonicCloseness(small.nk),
        ),
        Race(
            "connected-components",
            both,
            {},
            components,
            lambda: nk.components.ParallelConnectedComponents(both.nk),
        ),
        Race(
            "strongly-connected-components",
            directed,
            {},
            d.connected_components,
            lambda: nk.components.StronglyConnectedComponents(directed.nk),
        ),
        Race(
            "label-propagation",
            both,
            {"iterations": 10},
            u.community_label_propagation,
            lambda: nk.community.PLP(both.nk, maxIterations=10),
        ),
        Race("majority-vote", both, {}, u.community_label_propagation, lambda: nk.community.PLP(both.nk, 0)),
        Race("louvain", both, {}, u.community_multilevel, lambda: nk.community.PLM(both.nk, refine=True)),
        Race(
            "leiden",
            both,
            {},
            lambda: u.community_leiden("modularity"),
            lambda: nk.community.ParallelLeiden(both.nk, 2),
        ),
        Race(
            "clusters", both, {}, u.connected_components, lambda: nk.components.ConnectedComponents(both.nk)
        ),
        Race("label-spreading", both, {"labels": "label"}),
        Race(
            "bfs",
            directed,
            {"source": 0},
            lambda: d.distances(0),
            lambda: nk.distance.BFS(directed.nk, 0, False),
        ),
        Race(
            "sssp",
            directed,
            {"source": 0},
            lambda: d.distances(0, weights=directed.weights),
            lambda: nk.distance.Dijkstra(directed.weighted_nk, 0, False),
        ),
        Race("path-query", directed, {"source": 0, "pattern": "a+/^b", "label": "kind"}),
        Race(
            "neighborhood-function",
            both,
            {},
            None,
            lambda: nk.distance.NeighborhoodFunctionApproximation(both.nk),
        ),
        Race(
            "triangle-count",
            both,
            {},
            u.transitivity_local_undirected,
            lambda: centrality.LocalClusteringCoefficient(both.nk, True),
        ),
        Race(
            "clustering-coefficient",
            both,
            {},
            u.transitivity_local_undirected,
            lambda: centrality.LocalClusteringCoefficient(both.nk, True),
        ),
        Race("k-core", both, {}, u.coreness, lambda: centrality.CoreDecomposition(both.nk)),
        Race(
            "spanning-forest",
            both,
            {},
            lambda: u.spanning_tree(both.weights, False),
            lambda: nk.graph.KruskalMSF(both.weighted_nk),
        ),
        Race("coloring", both, {}, u.vertex_coloring_greedy),
        Race(
            "matching",
            both,
            {"weighted": True},
            None,
            lambda: nk.matching.SuitorMatcher(both.weighted_nk, False),
        ),
        Race(
            "topological-layers",
            layered,
            {},
            layered.ig.topological_sorting,
            lambda: nk.graphtools.topologicalSort(layered.nk),
        ),
        Race("eccentricity", small, {}, lambda: s.eccentricity(mode="out")),
        Race("similarity", small, {}),
        Race("fastrp", both, {}),
        Race("random-walks", directed, {}, walks),
        Race("als", both, {"iterations": 2}),
    ]
