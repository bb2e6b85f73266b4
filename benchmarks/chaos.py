"""Kills a busy Ray process at a random moment of each of many jobs, and checks every answer.

    python -m benchmarks.chaos [KILLS] [SEED]

Each algorithm runs on a lone worker and on several, with one thread each and with two. Every answer must have
the bits of an undisturbed run on one thread, which networkx confirms. Thirteen kills cover every case once.
"""

import collections
import contextlib
import itertools
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import networkx as nx
import numpy as np
import psutil
import pyarrow as pa

from benchmarks.graphs import kronecker, tidy
from pregel import PregelClient

TAIL = 150  # a path hung on the graph, so that components and k-core take many supersteps
WORKERS_AND_THREADS = (1, 1), (1, 2), (2, 1), (3, 2)
IN_A_CALL = "ray::ActorProcess.", "ray::_attempt"  # Ray names a process after the call that it is in.


def main(kills: int = 100, seed: int = 1) -> None:
    sources, targets = kronecker(13, seed)
    tail = np.arange(TAIL) + sources.max()
    sources, targets = tidy(np.r_[sources, tail], np.r_[targets, tail + 1])
    graph = nx.DiGraph(zip(sources.tolist(), targets.tolist(), strict=True))
    edges = pa.table({"source": sources, "target": targets})
    expected: dict[str, Any] = {
        "ingest": sorted(graph.edges),
        "pagerank": nx.pagerank(graph, tol=1e-16, max_iter=1000),
        "connected-components": {
            v: min(part) for part in nx.weakly_connected_components(graph) for v in part
        },
        "k-core": nx.core_number(nx.Graph(graph)),
    }
    algorithms = list(expected)[1:]
    cases = [("ingest", 0, 0), *((name, *each) for each in WORKERS_AND_THREADS for name in algorithms)]
    dice = random.Random(seed)
    right: collections.Counter[tuple[str, int, int]] = collections.Counter()
    with (
        tempfile.TemporaryDirectory() as home,
        PregelClient(home=home, engine="ray", checkpoint_every=7) as client,
    ):

        def work(name: str, workers: int, threads: int) -> Callable[[], Any]:
            """Does the work, and returns how to read its answer."""
            if name == "ingest":
                client.ingest(edges, replace=True)
                return lambda: sorted(client.to_networkx().edges)
            params: dict[str, Any] = {"iterations": 200} if name == "pagerank" else {}
            return client.run(name, workers=workers, threads=threads, **params).to_dict

        undisturbed = {}
        for name in expected:
            undisturbed[name] = work(name, 1, 1)()
            if name == "pagerank":
                assert max(abs(rank - expected[name][v]) for v, rank in undisturbed[name].items()) < 1e-12
            else:
                assert undisturbed[name] == expected[name]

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
