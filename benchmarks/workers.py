"""What several workers cost, and with them users' programs, checkpoints and sparse supersteps."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from pregel.algorithms import pagerank

from benchmarks import graphs
from benchmarks.engine import barrier_seconds
from benchmarks.measuring import Sampler
from benchmarks.peers import ITERATIONS
from benchmarks.racing import Bench, Times
from benchmarks.session import Session

BYTES_PER_EDGE = 16


def run(bench: Bench, session: Session) -> None:
    kronecker, hub = (
        session.stored(graphs.kronecker, bench.scale),
        session.stored(graphs.hub, bench.scale - 1),
    )
    own = session.home / "my_rank.py"
    own.write_text(Path(pagerank.__file__).read_text().replace("\nfrom .", "\nfrom pregel.algorithms."))
    expected = {
        graph: session.run("pagerank", graph, iterations=ITERATIONS).column for graph in (kronecker, hub)
    }

    def rank(program: str | Path, graph: str, threads: int = 1, **options: Any) -> float:
        job, _, ranks = session.run(program, graph, iterations=ITERATIONS, threads=threads, **options)
        np.testing.assert_allclose(ranks, expected[graph], rtol=1e-12)
        return job.timings.compute

    for program in "pagerank", own:  # Starts the second worker, and loads all the code in both.
        rank(program, kronecker, workers=2, checkpoint_every=ITERATIONS // 2)
    times = bench.race(
        {
            "two": functools.partial(rank, "pagerank", kronecker, workers=2),
            "own": functools.partial(rank, own, kronecker, workers=2),
            "saving": functools.partial(rank, "pagerank", kronecker, workers=2, checkpoint_every=1),
            "one": functools.partial(rank, "pagerank", kronecker, workers=1),
            "threads": functools.partial(rank, "pagerank", kronecker, workers=1, threads=2),
            "hub, two": functools.partial(rank, "pagerank", hub, workers=2),
            "hub, one": functools.partial(rank, "pagerank", hub, workers=1),
        }
    )
    bench.compare("PageRank as a user's file", times["own"], "the built-in", times["two"], 1 / 1.1)
    bench.compare("PageRank, two workers of one thread", times["two"], "one such worker", times["one"], 1.7)
    bench.compare("The same", times["two"], "one worker of two threads", times["threads"], 0.75)
    bench.compare("The same with a hub", times["hub, two"], "one such worker", times["hub, one"], 1.7)
    checkpoint = Times(
        (saving - plain) / ITERATIONS for saving, plain in zip(times["saving"], times["two"], strict=True)
    )
    supersteps = Times(2 * seconds / ITERATIONS for seconds in times["two"])
    bench.compare("One checkpoint", checkpoint, "two supersteps", supersteps, 1)

    _sparse_supersteps(bench, session, session.stored(graphs.grid, bench.grid, undirected=True))

    session.restart("pagerank")  # so that idle workers hold nothing of a large job
    with Sampler() as sampler:
        result = session.client.run("pagerank", kronecker, iterations=ITERATIONS)
    session.client.delete_job(result.job)
    each = sampler.above_idle.pss / session.client.graph(kronecker).edges
    bench.notes += [f"PageRank's peak PSS above idle: {each:.1f} bytes an edge (target {BYTES_PER_EDGE})", ""]


def _sparse_supersteps(bench: Bench, session: Session, grid: str) -> None:
    def superstep() -> float:
        job, _, hops = session.run("bfs", grid, source=0, workers=2)
        np.testing.assert_array_equal(
            hops, np.add.outer(np.arange(bench.grid), np.arange(bench.grid)).ravel()
        )
        return job.timings.compute / job.supersteps

    times = bench.race({"superstep": superstep, "barrier": functools.partial(barrier_seconds, 2)})
    work = "A superstep of BFS on the grid, two workers"
    bench.compare(work, times["superstep"], "an empty Ray barrier", times["barrier"], 1 / 3)
