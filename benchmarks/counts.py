"""Counts the bytes, calls and files of PageRank on 2, 8 and 64 workers.

    python -m benchmarks.counts [SCALE]

The workers are objects in this process. They make the same calls as they would on Ray.
"""

import collections
import sys
import tempfile
from typing import Any
from unittest import mock

import pyarrow as pa

from benchmarks.graphs import kronecker
from pregel import PregelClient, storage
from pregel.engine.coordinator import inline, job
from pregel.engine.messaging import relays

WORKERS = 2, 8, 64
SHORT, LONG = 2, 12  # The difference between two runs leaves out what a job does once.


def counted_run(client: PregelClient, workers: int, iterations: int) -> collections.Counter[str]:
    counts, events = collections.Counter[str](), list[dict[str, int]]()
    call, file, needs = inline.InlineHandle.call, storage.Sealed.file, job.memory_needs
    files: list[str] = []

    def calling(handle: Any, method: Any, *arguments: Any) -> Any:
        if method.__name__ == "receive":
            events.append({"between workers": 1, "bytes": sum(map(relays.size, arguments[1].values()))})
        else:
            events.append({"from the coordinator": 1})
        return call(handle, method, *arguments)

    def estimating(*arguments: Any) -> list[int]:
        counts["memory"] = needs(*arguments)[-1]
        return needs(*arguments)

    with (
        mock.patch.object(inline.InlineHandle, "call", calling),
        mock.patch.object(storage.Sealed, "file", lambda own, name: files.append(name) or file(own, name)),
        mock.patch.object(job, "memory_needs", estimating),
    ):
        client.run("pagerank", workers=workers, iterations=iterations)
    for event in events:
        counts.update(event)
    return counts + collections.Counter(files=len(files))


def main(scale: int = 20) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        PregelClient(home=home, engine="inline", partitions=64) as client,
    ):
        graph = client.ingest(pa.table(kronecker(scale), names=["source", "target"]))
        print(f"{graph.vertices:,} vertices and {graph.edges:,} edges\n")
        print(
            "| Workers | Calls from the coordinator | Calls between workers | Bytes | Memory of one | "
            "Files opened |"
        )
        print("| --- " * 6 + "|")
        for workers in WORKERS:
            short, long = (counted_run(client, workers, iterations) for iterations in (SHORT, LONG))
            each = [
                (long[name] - short[name]) / (LONG - SHORT)
                for name in ("from the coordinator", "between workers")
            ]
            sizes = (long["bytes"] - short["bytes"]) / (LONG - SHORT), long["memory"]
            cells = [
                workers,
                *(f"{n:,.0f}" for n in each),
                *(f"{n / 1e6:.1f} MB" for n in sizes),
                short["files"],
            ]
            print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
