"""A run with a filter that keeps half the edges, beside storing that subgraph and running on it."""

import functools
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.measuring import cached_kronecker, read_edges
from benchmarks.racing import Bench, timed
from benchmarks.session import Session

HALF = "amount >= 0.5"
WORK: list[tuple[str, dict[str, str]]] = [
    ("connected-components", {"edges": HALF}),
    ("pagerank", {"edges": HALF}),
    ("connected-components", {"edges": "source.country <> target.country"}),
    ("connected-components", {"vertices": "risk < 0.7"}),
]


def run(bench: Bench, session: Session) -> None:
    client, random = session.client, np.random.default_rng(1)
    sources, targets = read_edges(cached_kronecker(bench.scale, bench.cache))
    edges = pa.table({"source": sources, "target": targets, "amount": random.random(len(sources))})
    keys = np.union1d(sources, targets)
    countries = pa.array(["LV", "EE"]).take(random.integers(2, size=len(keys)))
    vertices = pa.table({"vertex": keys, "country": countries, "risk": random.random(len(keys))})
    client.ingest(edges, "whole", edge_columns="amount", vertices=vertices, replace=True)
    for algorithm, filters in WORK:
        answers: list[Any] = []
        contenders = {
            "filtered": functools.partial(_filtered, session, algorithm, filters, answers),
            "stored": functools.partial(_stored, session, algorithm, filters, answers),
        }
        times = bench.race(contenders)
        assert all(np.array_equal(answer, answers[0]) for answer in answers)
        work = f"`{algorithm}` with `{next(iter(filters.values()))}`"
        bench.compare(work, times["filtered"], "`subgraph`, then a run", times["stored"], 2)
    client.delete_graph("whole")


def _filtered(session: Session, algorithm: str, filters: dict[str, str], answers: list[Any]) -> float:
    done = session.run(algorithm, "whole", **filters)
    answers.append(done.column)
    return done.wall


def _stored(session: Session, algorithm: str, filters: dict[str, Any], answers: list[Any]) -> float:
    seconds, _ = timed(lambda: session.client.subgraph("whole", "half", replace=True, **filters))
    done = session.run(algorithm, "half")
    answers.append(done.column)
    session.client.delete_graph("half")
    return seconds + done.wall
