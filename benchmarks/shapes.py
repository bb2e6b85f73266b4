"""Graphs of awkward shapes: components beside scipy, and how a job's time grows with its graph.

A job grows linearly if it takes ten times as long on a graph that is ten times as large. The larger graph no
longer fits the processor's cache, so the target allows for twice that.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph

from benchmarks import graphs
from benchmarks.algorithms import same_components
from benchmarks.id_orders import id_orders
from benchmarks.measuring import cached_graph
from benchmarks.peers import matrix_of
from benchmarks.racing import Bench, Times, timed
from benchmarks.session import Run, Session

FULL_SCALE = 22  # Each scale below this halves the graphs.
VERTICES, PAIRS, CYCLES = 10_000_000, 200_000, 20_000
GROWTH = 10
COMPONENTS = {"in clusters of 2 to 20": graphs.clusters, "on a shuffled path": graphs.shuffled_path}


def _labels_each_pair(run: Run) -> None:
    same_components(run.column, np.arange(len(run.column)) & ~1)


def _roots_each_pair(run: Run) -> None:
    keys = np.arange(len(run.column))
    np.testing.assert_array_equal(run.column, np.where(keys % 2, keys - 1, -1))


def _matches_each_pair(run: Run) -> None:
    np.testing.assert_array_equal(run.column, np.arange(len(run.column)) ^ 1)


class Growth(NamedTuple):
    algorithm: str
    make: Callable[[int], graphs.Edges]
    size: int
    shape: str
    check: Callable[[Run], None] | None  # None where the result holds no numbers


GROWTHS = [
    Growth(
        "strongly-connected-components", graphs.two_cycles, CYCLES, "2-cycles in a chain", _labels_each_pair
    ),
    Growth("leiden", graphs.separate_pairs, PAIRS, "separate pairs", _labels_each_pair),
    Growth("similarity", graphs.separate_pairs, PAIRS, "separate pairs", None),
    Growth("spanning-forest", graphs.separate_pairs, PAIRS, "separate pairs", _roots_each_pair),
    Growth("matching", graphs.separate_pairs, PAIRS, "separate pairs", _matches_each_pair),
]


def run(bench: Bench, session: Session) -> None:
    halvings = max(FULL_SCALE - bench.scale, 0)
    for shape, make in COMPONENTS.items():
        if not bench.algorithms or "connected-components" in bench.algorithms:
            _components(bench, session, shape, make, VERTICES >> halvings)
    for growth in GROWTHS:
        if not bench.algorithms or growth.algorithm in bench.algorithms:
            _growth(bench, session, growth, growth.size >> halvings)


def _components(
    bench: Bench, session: Session, shape: str, make: Callable[[int], graphs.Edges], vertices: int
) -> None:
    graph = session.stored(make, vertices)
    labels = session.run("connected-components", graph).column

    def ours() -> float:
        return session.run("connected-components", graph).job.timings.compute

    def theirs(matrix: Any, ids: NDArray[np.int64]) -> float:
        seconds, (_, found) = timed(lambda: csgraph.connected_components(matrix, connection="weak"))
        same_components(found[ids], labels)
        return seconds

    variants = {
        f"scipy ({order.name})": functools.partial(theirs, matrix_of(*order.edges()), order.ids)
        for order in id_orders(cached_graph(make, vertices, bench.cache))
    }
    times = bench.race({"pregel": ours} | variants, list(variants))
    best = min(variants, key=lambda name: times[name].median)
    bench.compare(f"Components of {vertices:,} vertices {shape}", times["pregel"], best, times[best], 2)


def _growth(bench: Bench, session: Session, growth: Growth, size: int) -> None:
    def seconds(graph: str) -> float:
        done = session.run(growth.algorithm, graph)
        if growth.check:
            growth.check(done)
        return done.job.timings.compute

    small, large = (session.stored(growth.make, each) for each in (size, GROWTH * size))
    seconds(small)  # The first job compiles.
    times = bench.race({graph: functools.partial(seconds, graph) for graph in (small, large)})
    work = f"`{growth.algorithm}` on {GROWTH * size:,} {growth.shape}"
    linear = Times(GROWTH * each for each in times[small])
    bench.compare(work, times[large], f"{GROWTH} times its time on {size:,}", linear, 0.5)
