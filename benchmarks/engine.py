"""What the engine itself costs: users' programs, more workers, sparse supersteps, checkpoints and memory."""

import functools
import shutil
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import ray
from pregel.algorithms import pagerank

from benchmarks import graphs
from benchmarks.measuring import Sampler, cached_graph
from benchmarks.peers import ITERATIONS
from benchmarks.racing import Bench, Times, timed
from pregel import PregelClient

BARRIERS = 1000
BYTES_PER_EDGE = 16


def run(bench: Bench, client: PregelClient) -> None:
    def stored(make: Any, size: int, **options: Any) -> str:
        file = cached_graph(make, size, bench.cache)
        if file.stem not in {graph.name for graph in client.graphs()}:
            client.ingest(file, **options)
        return file.stem

    kronecker, hub = stored(graphs.kronecker, bench.scale), stored(graphs.hub, bench.scale - 1)
    own = shutil.copy(pagerank.__file__, client.settings.home / "my_rank.py")
    expected = {
        graph: _ranks(client.run("pagerank", graph, iterations=ITERATIONS)) for graph in (kronecker, hub)
    }

    def rank(program: str | Path, graph: str, **options: Any) -> float:
        result = client.run(program, graph, iterations=ITERATIONS, **options)
        np.testing.assert_allclose(_ranks(result), expected[graph], rtol=1e-12)
        return result.job.timings.compute

    times = bench.race(
        {
            "two": functools.partial(rank, "pagerank", kronecker, workers=2),
            "own": functools.partial(rank, own, kronecker, workers=2),
            "saving": functools.partial(rank, "pagerank", kronecker, workers=2, checkpoint_every=1),
            "one": functools.partial(rank, "pagerank", kronecker, workers=1),
            "hub, two": functools.partial(rank, "pagerank", hub, workers=2),
            "hub, one": functools.partial(rank, "pagerank", hub, workers=1),
        }
    )
    bench.compare("PageRank as a user's file", times["own"], "the built-in", times["two"], 1 / 1.1)
    bench.compare("PageRank, two workers", times["two"], "one worker", times["one"], 1.7)
    bench.compare("The same with a hub", times["hub, two"], "one worker", times["hub, one"], 1.7)
    checkpoint = Times(
        (saving - plain) / ITERATIONS for saving, plain in zip(times["saving"], times["two"], strict=True)
    )
    supersteps = Times(2 * seconds / ITERATIONS for seconds in times["two"])
    bench.compare("One checkpoint", checkpoint, "two supersteps", supersteps, 1)

    _sparse_supersteps(bench, client, stored(graphs.grid, bench.grid, undirected=True))

    client.run("pagerank", stored(graphs.kronecker, 10))  # so that idle workers hold nothing of a large job
    with Sampler() as sampler:
        client.run("pagerank", kronecker, iterations=ITERATIONS)
    each = sampler.above_idle.pss / client.graph(kronecker).edges
    bench.notes += [f"PageRank's peak PSS above idle: {each:.1f} bytes an edge (target {BYTES_PER_EDGE})", ""]


def _ranks(result: Any) -> Any:
    return result.to_arrow().sort_by("vertex")["pagerank"].to_numpy()


class _Idle:
    def nothing(self) -> None:
        pass


def _sparse_supersteps(bench: Bench, client: PregelClient, grid: str) -> None:
    actors = [ray.remote(_Idle).options(num_cpus=0).remote() for _ in range(2)]

    def barrier() -> float:
        calls = (
            timed(lambda: ray.get([actor.nothing.remote() for actor in actors])) for _ in range(BARRIERS)
        )
        return statistics.median(seconds for seconds, _ in calls)

    def superstep() -> float:
        result = client.run("bfs", grid, source=0, workers=2)
        hops = np.add.outer(np.arange(bench.grid), np.arange(bench.grid)).ravel()
        np.testing.assert_array_equal(result.to_arrow().sort_by("vertex")["distance"], hops)
        return result.job.timings.compute / result.job.supersteps

    times = bench.race({"superstep": superstep, "barrier": barrier})
    bench.compare(
        "A superstep of BFS on the grid", times["superstep"], "an empty Ray barrier", times["barrier"], 1 / 3
    )
