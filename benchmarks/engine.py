"""What one worker costs: a second thread, a superstep with next to nothing in it, and memory."""

import functools
import statistics
import time
from dataclasses import dataclass

import numpy as np
import ray
import scipy.sparse

from benchmarks import graphs
from benchmarks.measuring import proc_bytes
from benchmarks.peers import ITERATIONS
from benchmarks.racing import Bench, Sizes, timed
from benchmarks.session import Session
from pregel import Messages, Vertex, VertexProgram

BARRIERS = 1000
HOPS = 1_000_000
MANY_THREADS = 8
SETTLED = 10  # supersteps, after which every buffer has been written and the tiles are made


@dataclass(frozen=True)
class Relay(VertexProgram[int, int]):
    """Passes one message from each vertex to the next, so a single vertex computes in each superstep."""

    def compute(self, vertex: Vertex[int, int], messages: Messages[int]) -> None:
        vertex.value += len(messages)
        if len(messages) > 0 or vertex.id == 0:
            vertex.send_to_neighbors(1)
        vertex.vote_to_halt()


def run(bench: Bench, session: Session) -> None:
    graph = session.stored(graphs.kronecker, bench.scale)
    _threads(bench, session, graph)
    _nearly_empty_supersteps(bench, session)
    _memory(bench, session, graph)


def barrier_seconds(actors: int) -> float:
    """The median time to call a method that does nothing on this many actors, and to hear from them all."""
    assert ray.is_initialized(), "Ray would start itself, with its default settings"
    idle = [ray.remote(_Idle).options(num_cpus=0).remote() for _ in range(actors)]
    calls = (timed(lambda: ray.get([actor.nothing.remote() for actor in idle])) for _ in range(BARRIERS))
    return statistics.median(seconds for seconds, _ in calls)


class _Idle:
    def nothing(self) -> None:
        pass


def _threads(bench: Bench, session: Session, graph: str) -> None:
    expected = session.run("pagerank", graph, iterations=ITERATIONS, workers=1).column

    def rank(threads: int) -> float:
        job, _, ranks = session.run("pagerank", graph, iterations=ITERATIONS, workers=1, threads=threads)
        np.testing.assert_array_equal(ranks, expected)
        return job.timings.compute

    times = bench.race({"two": functools.partial(rank, 2), "one": functools.partial(rank, 1)})
    bench.compare("PageRank, two threads", times["two"], "one thread", times["one"], 1.8)


def _nearly_empty_supersteps(bench: Bench, session: Session) -> None:
    """scipy's search of the same path does a superstep's work for each vertex, with no barrier."""
    graph, (sources, targets) = session.stored(graphs.path, HOPS + 1), graphs.path(HOPS + 1)
    matrix = scipy.sparse.csr_array((np.ones(HOPS), (sources, targets)), shape=(HOPS + 1, HOPS + 1))

    def relay() -> float:
        job, _, received = session.run(Relay(), graph, workers=1)
        assert (job.supersteps, received.sum()) == (HOPS + 1, HOPS)
        return job.timings.compute / HOPS

    def search() -> float:
        seconds, (order, _) = timed(lambda: scipy.sparse.csgraph.breadth_first_order(matrix, 0))
        assert len(order) == HOPS + 1
        return seconds / HOPS

    relay()
    times = bench.race(
        {"superstep": relay, "scipy": search, "barrier": functools.partial(barrier_seconds, 1)}
    )
    work = "A superstep that passes one message down a path"
    bench.compare(work, times["superstep"], "scipy's search, for one vertex", times["scipy"], 0.001)
    bench.compare(work, times["superstep"], "an empty Ray barrier, one actor", times["barrier"], 4)


def _memory(bench: Bench, session: Session, graph: str) -> None:
    """Each count gets a new worker, so that it inherits no memory that an allocator has kept."""

    def held(pid: int) -> int:
        return proc_bytes(pid, "status", "RssAnon") + proc_bytes(pid, "status", "RssShmem")

    def above_idle(threads: int) -> Sizes:
        (worker,) = session.restart("pagerank", workers=1, threads=threads).workers
        idle, sizes, client = held(worker.pid), Sizes(), session.client
        job = client.submit("pagerank", graph, iterations=10**9, workers=1, threads=threads)
        while len(sizes) < bench.repeats:
            job = client.job(job)
            assert job.active, job.error
            if job.supersteps >= SETTLED + len(sizes):
                assert job.workers == [worker]
                sizes.append(held(worker.pid) - idle)
            time.sleep(0.05)
        client.delete_job(client.wait(client.cancel(job)))
        return sizes

    one = above_idle(1)
    for threads in 2, MANY_THREADS:
        work = f"PageRank's memory above idle, {threads} threads"
        bench.compare(work, above_idle(threads), "one thread", one, 0.95)
