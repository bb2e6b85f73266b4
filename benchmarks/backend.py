"""The networkx backend beside networkx itself, on a networkx graph of about a million edges.

Each of our times includes the conversion, which is made anew for every call, and the building of the answer.
Compiled code has been loaded beforehand.
"""

import functools
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

from benchmarks.measuring import cached_kronecker, read_edges
from benchmarks.racing import Bench, timed
from benchmarks.session import Session

SCALE = 16
SOURCES = 100
TARGET = 10
MODULARITY_SHARE = 0.98  # Ours must reach this much of networkx's.


def run(bench: Bench, session: Session) -> None:
    sources, targets = read_edges(cached_kronecker(min(bench.scale, SCALE), bench.cache))
    graph = nx.Graph(zip(sources.tolist(), targets.tolist(), strict=True))

    def equal(ours: dict[int, float], theirs: dict[int, float]) -> None:
        assert list(ours) == list(theirs)
        np.testing.assert_allclose(list(ours.values()), list(theirs.values()), rtol=1e-9, atol=1e-15)

    def as_modular(ours: list[set[int]], theirs: list[set[int]]) -> None:
        found, wanted = (nx.community.modularity(graph, each) for each in (ours, theirs))
        bench.notes += [
            f"Louvain's modularity is {found:.4f} on the backend, and {wanted:.4f} in networkx.",
            "",
        ]
        assert found >= MODULARITY_SHARE * wanted, (found, wanted)

    sampled = functools.partial(nx.betweenness_centrality, k=SOURCES, seed=1)
    equal(*_race(bench, f"Betweenness from {SOURCES} sources", sampled, graph))
    equal(*_race(bench, "Triangles", nx.triangles, graph))
    equal(*_race(bench, "Clustering", nx.clustering, graph))
    as_modular(*_race(bench, "Louvain", functools.partial(nx.community.louvain_communities, seed=1), graph))


def _race(bench: Bench, work: str, function: Callable[..., Any], graph: Any) -> tuple[Any, Any]:
    """Returns our answer, and that of networkx."""
    answers = {}

    def call(backend: str) -> float:
        graph.__networkx_cache__.clear()
        seconds, answers[backend] = timed(lambda: function(graph, backend=backend))
        return seconds

    function(nx.cycle_graph(2 * SOURCES), backend="pregel")
    times = bench.race({backend: functools.partial(call, backend) for backend in ("pregel", "networkx")})
    title = f"{work}, a networkx graph of {graph.number_of_edges():,} edges"
    bench.compare(title, times["pregel"], "networkx", times["networkx"], TARGET)
    return answers["pregel"], answers["networkx"]
