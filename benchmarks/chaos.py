"""Kills a busy Ray worker at a random moment of each of many jobs, and checks every answer: [KILLS] [SEED]"""

import collections
import contextlib
import random
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np
import psutil
import pyarrow as pa

from benchmarks.graphs import kronecker, tidy
from pregel import PregelClient

TAIL = 150  # a path hung on the graph, so that components and k-core take many supersteps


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
    dice = random.Random(seed)
    right: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home, checkpoint_every=7) as client:

        def work(name: str) -> Callable[[], Any]:
            """Does the work, and returns how to read its answer."""
            if name == "ingest":
                client.ingest(edges, replace=True)
                return lambda: sorted(client.to_networkx().edges)
            return client.run(name, **({"iterations": 200} if name == "pagerank" else {})).to_dict

        undisturbed, seconds = {}, {}
        for name in (*expected, *expected):
            began = time.monotonic()
            read = work(name)
            seconds[name], undisturbed[name] = time.monotonic() - began, read()
            if name == "pagerank":
                assert max(abs(rank - expected[name][v]) for v, rank in undisturbed[name].items()) < 1e-12
            else:
                assert undisturbed[name] == expected[name]

        while right.total() < kills:
            name = list(expected)[right.total() % len(expected)]
            done, killed = threading.Event(), threading.Event()
            killer = threading.Thread(
                target=kill_one, args=[dice.uniform(0, seconds[name]), dice, done, killed]
            )
            killer.start()
            try:
                read = work(name)
            finally:
                done.set()
                killer.join()
            assert read() == undisturbed[name], f"a wrong answer from {name}"
            right[name] += killed.is_set()
        recoveries = sum(job.recoveries for job in client.jobs())
    print(f"{kills} kills, {right.total()} right answers {dict(right)}, {recoveries} rollbacks of jobs")


def kill_one(delay: float, dice: random.Random, done: threading.Event, killed: threading.Event) -> None:
    """Ray names a process after the call that it is in."""
    done.wait(delay)
    family = psutil.Process().children(recursive=True)
    while not done.is_set():
        for process in dice.sample(family, len(family)):
            with contextlib.suppress(psutil.Error):
                if " ".join(process.cmdline()).startswith(("ray::_Actor.", "ray::_attempt")):
                    process.kill()
                    killed.set()
                    return
        family = psutil.Process().children(recursive=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
