"""PageRank, components and BFS beside the peers. Every answer is checked against ours."""

import functools
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks import peers
from benchmarks.floor import Floor
from benchmarks.measuring import cached_kronecker, read_edges
from benchmarks.peers import ITERATIONS, TOLERANCE
from benchmarks.racing import Bench, duration, timed
from pregel import PregelClient

SMALLER = 6  # scales, for networkx


class Work(NamedTuple):
    title: str
    method: str  # of the peers
    algorithm: str
    params: dict[str, Any]
    over_scipy: float | None  # the target; the one for other peers is to be ahead
    check: Callable[[NDArray[Any], NDArray[Any]], None]


def same_components(theirs: NDArray[Any], ours: NDArray[Any]) -> None:
    _, smallest, labels = np.unique(theirs, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(smallest[labels], ours)


def works(source: int) -> list[Work]:
    def close(theirs: NDArray[Any], ours: NDArray[Any]) -> None:
        assert np.abs(theirs - ours).sum() < 100 * TOLERANCE

    return [
        Work(
            f"PageRank, {ITERATIONS} iterations", "pagerank", "pagerank", {"iterations": ITERATIONS}, 4, close
        ),
        Work(
            f"PageRank to {TOLERANCE}",
            "converged_pagerank",
            "pagerank",
            {"tolerance": TOLERANCE},
            None,
            close,
        ),
        Work("Components", "components", "connected-components", {}, 3, same_components),
        Work("BFS", "bfs", "bfs", {"source": source}, 2, np.testing.assert_array_equal),
    ]


def run(bench: Bench, client: PregelClient) -> None:
    bench.notes += ["| Job | Start-up | Compute | Write | Wall |", "| --- | --- | --- | --- | --- |"]
    _on(bench, client, bench.scale - SMALLER, [peers.Networkx], f", scale {bench.scale - SMALLER}")
    _on(bench, client, bench.scale, [peers.Scipy, peers.Igraph, peers.NetworKit, Floor], "")
    bench.notes.append("")


def _on(bench: Bench, client: PregelClient, scale: int, libraries: Sequence[type], remark: str) -> None:
    file = cached_kronecker(scale, bench.cache)
    if file.stem not in {graph.name for graph in client.graphs()}:
        client.ingest(file)
    edges = read_edges(file)
    rivals = [library(edges) for library in libraries]
    for work in works(source=int(np.bincount(edges[0]).argmax())):
        able = [rival for rival in rivals if hasattr(rival, work.method)]
        if able:
            _race(bench, client, file.stem, work._replace(title=work.title + remark), able)


def _race(bench: Bench, client: PregelClient, graph: str, work: Work, rivals: Sequence[Any]) -> None:
    first = client.run(work.algorithm, graph, **work.params)
    assert first.job.compiled
    expected = first.to_arrow().sort_by("vertex")[1].fill_null(-1).to_numpy()
    phases = []

    def ours() -> float:
        wall, result = timed(lambda: client.run(work.algorithm, graph, **work.params))
        timings = result.job.timings
        phases.append((timings.startup, timings.compute, timings.write, wall))
        return timings.compute

    def theirs(rival: Any) -> float:
        seconds, answer = getattr(rival, work.method)(
            *([work.params["source"]] if work.method == "bfs" else [])
        )
        work.check(answer, expected)
        return float(seconds)

    times = bench.race({"pregel": ours} | {rival.name: functools.partial(theirs, rival) for rival in rivals})
    for rival in rivals:
        target = {peers.Scipy: work.over_scipy, Floor: None}.get(type(rival), 1)
        bench.compare(work.title, times["pregel"], rival.name, times[rival.name], target)
    medians = (duration(statistics.median(phase)) for phase in zip(*phases, strict=True))
    bench.notes.append(f"| {work.title} | {' | '.join(medians)} |")
