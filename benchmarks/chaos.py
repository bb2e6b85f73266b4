"""Kills a busy Ray process at a random moment of each of many jobs, and checks every answer.

    python -m benchmarks.chaos [KILLS] [SEED]

Each job runs on a lone worker and on several. Every answer must have the bits of an undisturbed run on one
thread, which networkx confirms. By default, every case is covered once.
"""

import collections
import contextlib
import itertools
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import psutil
import pyarrow as pa

from benchmarks.graphs import kronecker, tidy
from benchmarks.summed_arrays import PRODUCTS, SumArrays
from pregel import PregelClient

EXAMPLES = Path(__file__).parents[1] / "examples"
TAIL = 150  # a path hung on the graph, so that components and k-core take many supersteps
WORKERS_AND_THREADS = (1, 1), (1, 2), (2, 1), (3, 2)
LONG = "pagerank", "removals", "on_edge and priority", "gather-apply-scatter"  # These checkpoint less often.
IN_A_CALL = "ray::ActorProcess.", "ray::_attempt"  # Ray names a process after the call that it is in.


class Job(NamedTuple):
    program: Any
    params: dict[str, Any]
    is_right: Callable[[dict[int, Any]], bool]
    shapes: Sequence[tuple[int, int]] = WORKERS_AND_THREADS[1::2]


def jobs_on(graph: nx.DiGraph) -> dict[str, Job]:
    """The first three run on every shape of workers. The rest use, between them, each part of each model."""
    simple, source = nx.Graph(graph), max(graph, key=graph.out_degree)
    ranks = nx.pagerank(graph, weight=None, tol=1e-16, max_iter=1000)
    components = {vertex: min(part) for part in nx.weakly_connected_components(graph) for vertex in part}
    distances = nx.single_source_dijkstra_path_length(graph, source)
    links = nx.to_scipy_sparse_array(graph, sorted(graph), weight=None)
    sums = np.arange(len(graph), dtype=float)
    for _ in range(PRODUCTS):
        sums = np.where(links.sum(axis=0), links.T @ sums, sums)
    either = nx.to_scipy_sparse_array(simple, sorted(graph), weight=None)
    shared = (either @ either).toarray() * (either.toarray() + np.eye(len(graph)) == 0)

    def are_ranks(found: dict[int, float]) -> bool:
        total = sum(found.values())
        return max(abs(rank / total - ranks[vertex]) for vertex, rank in found.items()) < 1e-12

    return {
        "pagerank": Job("pagerank", {"iterations": 200}, are_ranks, WORKERS_AND_THREADS),
        "value_of": Job("connected-components", {}, components.__eq__, WORKERS_AND_THREADS),
        "removals": Job(EXAMPLES / "peeling.py", {}, nx.core_number(simple).__eq__, WORKERS_AND_THREADS),
        "on_edge and priority": Job(
            "sssp",
            {"source": source},
            lambda found: all(found[v].distance == distances.get(v) for v in graph),
        ),
        "edges_of and Sums": Job("triangle-count", {}, nx.triangles(simple).__eq__),
        "arrays": Job(SumArrays, {}, lambda found: np.allclose([found[v] for v in sorted(graph)], sums)),
        "add_edge": Job(
            EXAMPLES / "friends_of_friends.py",
            {},
            lambda found: found == dict(enumerate((shared >= 2).sum(axis=1))),
        ),
        "gather-apply-scatter": Job(EXAMPLES / "gas_pagerank.py", {"tolerance": 1e-13}, are_ranks),
        "asynchronous": Job(
            EXAMPLES / "greedy_coloring.py",
            {},
            lambda found: all(found[a] != found[b] for a, b in graph.edges),
        ),
        "partitions": Job(EXAMPLES / "partition_components.py", {}, components.__eq__),
    }


def main(kills: int = 0, seed: int = 1) -> None:
    sources, targets = kronecker(12, seed)
    tail = np.arange(TAIL) + sources.max()
    sources, targets = tidy(np.r_[sources, tail], np.r_[targets, tail + 1])
    weights = np.random.default_rng(seed).integers(1, 256, len(sources))
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True))
    edges, jobs = pa.table({"source": sources, "target": targets, "weight": weights}), jobs_on(graph)
    cases = [("ingest", 0, 0), *((name, *shape) for name, job in jobs.items() for shape in job.shapes)]
    kills, dice = kills or len(cases), random.Random(seed)
    right: collections.Counter[tuple[str, int, int]] = collections.Counter()
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home, engine="ray") as client:

        def work(name: str, workers: int, threads: int) -> Callable[[], Any]:
            """Does the work, and returns how to read its answer."""
            if name == "ingest":
                client.ingest(edges, replace=True)
                return lambda: sorted(client.to_networkx().edges)
            options = {"workers": workers, "threads": threads, "checkpoint_every": 7 if name in LONG else 1}
            return client.run(jobs[name].program, **options, **jobs[name].params).to_dict

        undisturbed = {name: work(name, 1, 1)() for name in ["ingest", *jobs]}
        assert undisturbed["ingest"] == sorted(graph.edges)
        for name, job in jobs.items():
            assert job.is_right(undisturbed[name]), name

        # A kill falls within the time that the case took when it last ran undisturbed. That time starts out
        # endless, so each case first runs undisturbed. A case whose kill comes too late is run again.
        seconds = dict.fromkeys(cases, threading.TIMEOUT_MAX)
        for case in itertools.islice(itertools.cycle(cases), kills):
            killed = False
            while not killed:
                done, began = threading.Event(), time.monotonic()
                with ThreadPoolExecutor(1) as thread:
                    killing = thread.submit(kill_one, client, dice.uniform(0, seconds[case]), dice, done)
                    try:
                        read = work(*case)
                    finally:
                        done.set()
                if not (killed := killing.result()):
                    seconds[case] = time.monotonic() - began
                assert read() == undisturbed[case[0]], f"a wrong answer from {case}"
            right[case] += 1
            print(f"{right.total()}: {label(*case)}", file=sys.stderr)
        recoveries = sum(job.recoveries for job in client.jobs())
    print(*(f"{count} right: {label(*case)}" for case, count in right.items()), sep="\n")
    print(f"{kills} kills, {right.total()} right answers, {recoveries} rollbacks of jobs")


def label(name: str, workers: int, threads: int) -> str:
    return f"{name}, workers={workers}, threads={threads}" if workers else name


def kill_one(client: PregelClient, delay: float, dice: random.Random, done: threading.Event) -> bool:
    """Kills a descendant of this process that is in a call or serves the job. False if the job ends first.

    A name alone would miss a lone worker: each poll that it answers resets its name while the loop runs on.
    """
    done.wait(delay)
    while not done.is_set():
        serving = {worker.pid for job in client.jobs() if job.active for worker in job.workers}
        family = psutil.Process().children(recursive=True)
        for process in dice.sample(family, len(family)):
            with contextlib.suppress(psutil.Error):
                if process.pid in serving or " ".join(process.cmdline()).startswith(IN_A_CALL):
                    process.kill()
                    return True
    return False


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
