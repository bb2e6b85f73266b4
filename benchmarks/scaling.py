"""How time and private memory grow with the input, on Ray; and PageRank under a cap on memory."""

import argparse
import contextlib
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from benchmarks import dumps
from benchmarks.measuring import CACHE, Sampler, cached_dump, cached_kronecker, proc_bytes
from pregel import PregelClient, PregelError
from pregel.client.result import Result

ITERATIONS = 20
WARMING_MEGABYTES = 20
WARMING_SCALE = 14
CAPPED_SECONDS = 60  # a library that cannot start a thread may wait for ever


class Row(NamedTuple):
    size: float  # of the input, in millions of bytes or edges
    seconds: float
    peak: float  # MB of private memory, in all processes
    above_idle: float

    @classmethod
    def of(cls, size: int, sampler: Sampler) -> "Row":
        return cls(size / 1e6, sampler.seconds, sampler.peak.private / 1e6, sampler.above_idle.private / 1e6)


@contextlib.contextmanager
def warm_client(small_input: Path) -> Iterator[PregelClient]:
    """Each size gets a Ray of its own, so that none inherits memory that an allocator kept."""
    with (
        tempfile.TemporaryDirectory(dir=small_input.parent) as home,
        PregelClient(home=home, engine="ray") as client,
    ):
        client.ingest(small_input, "warming")
        yield client


def measure_dump(megabytes: float, wikitext: Path | None, cache: Path) -> Row:
    dump = cached_dump(megabytes, wikitext=wikitext, folder=cache)
    with warm_client(cached_dump(WARMING_MEGABYTES, wikitext=wikitext, folder=cache)) as client:
        with Sampler(pss=False) as sampler:
            graph = client.ingest(dump, "measured")
        assert graph.report["bytes"] == dump.stat().st_size
        assert graph.vertices == dumps.articles_among(graph.report["pages"])
        print(f"{dump.name}: {graph.vertices:,} vertices, {graph.edges:,} edges", file=sys.stderr)
    return Row.of(dump.stat().st_size, sampler)


def measure_graph(scale: int, cache: Path, capped: bool) -> tuple[Row, Row, tuple[bool, str] | None]:
    """Ingest, PageRank and, if asked for, how PageRank fared under the cap."""
    file = cached_kronecker(scale, cache)
    with warm_client(cached_kronecker(WARMING_SCALE, cache)) as client:
        with Sampler(pss=False) as ingest:
            graph = client.ingest(file, "measured")
        assert graph.edges == pq.read_metadata(file).num_rows
        verdict = run_capped(client) if capped else None
        client.run("pagerank", "warming")
        with Sampler(pss=False) as pagerank:
            result = client.run("pagerank", graph, iterations=ITERATIONS)
        check_ranks(result)
    return Row.of(graph.edges, ingest), Row.of(graph.edges, pagerank), verdict


def check_ranks(result: Result) -> None:
    np.testing.assert_allclose(result.to_arrow()["pagerank"].to_numpy().sum(), 1, rtol=1e-9)


@contextlib.contextmanager
def limited(pid: int, more: int) -> Iterator[None]:
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (proc_bytes(pid, "status", "VmData") + more, before[1]))
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(pid, resource.RLIMIT_DATA, before)


def run_capped(client: PregelClient) -> tuple[bool, str]:
    """RLIMIT_DATA bounds a process's private mappings, and leaves out the files that it maps to read.

    An allocator may fill address space that it reserved while idle, so resident memory is checked as well.
    """
    graph = client.graph("measured")
    stored = sum(file.stat().st_size for file in client.settings.home.glob(f"graphs/{graph.id}/*neighbors*"))
    cap = stored // 2
    workers = [worker.pid for worker in client.run("pagerank", "warming").job.workers]
    setting = f"PageRank with {cap / 1e6:.0f} MB above idle (RLIMIT_DATA) for {stored / 1e6:.0f} MB of edges"
    try:
        with contextlib.ExitStack() as limits, Sampler(workers, pss=False) as sampler:
            for pid in workers:
                limits.enter_context(limited(pid, cap // len(workers)))
            job = client.job(client.submit("pagerank", graph, iterations=ITERATIONS), CAPPED_SECONDS)
            if job.active:
                client.cancel(job)
                return False, f"{setting} FAILED: after {CAPPED_SECONDS} s, {job.supersteps} supersteps done"
            result = client.result(job)
    except PregelError as error:
        return False, f"{setting} FAILED: {error}"
    if {worker.pid for worker in result.job.workers} != set(workers):
        return False, f"{setting} FAILED: a capped worker was lost, and replaced by one without the cap"
    check_ranks(result)
    used = sampler.above_idle.private
    outcome = "finished" if used <= cap else "FAILED to keep within it"
    return used <= cap, f"{setting} {outcome}: {sampler.seconds:.1f} s, {used / 1e6:.0f} MB resident"


def show(work: str, unit: str, rows: list[Row]) -> None:
    for row in rows:
        figures = f"{row.seconds:.2f} s | {row.peak:,.0f} MB | {row.above_idle:,.0f} MB"
        print(f"| {work} | {row.size:,.1f}{unit} | {figures} |")
    ratios = (
        f"{last / first:.1f}x" if first > 0 else "" for first, last in zip(rows[0], rows[-1], strict=True)
    )
    print(f"| {work}, ratio | {' | '.join(ratios)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="*", default=[1000, 10_000], help="of the dumps")
    parser.add_argument("--scales", type=int, nargs="*", default=[19, 22], help="of the Kronecker graphs")
    parser.add_argument("--wikitext", type=Path, help="a dump to take the prose from")
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
    given = parser.parse_args()

    print("| Work | Input | Time | Peak private memory | Above idle |\n| --- | --- | --- | --- | --- |")
    notes, kept = [], True
    if sizes := sorted(given.megabytes):
        rows = [measure_dump(size, given.wikitext, given.cache) for size in sizes]
        show("Ingest a dump", " MB", rows)
    if scales := sorted(given.scales):
        measured = [measure_graph(scale, given.cache, scale == scales[-1]) for scale in scales]
        ingests, pageranks, verdicts = map(list, zip(*measured, strict=True))
        show("Ingest Parquet", "M edges", ingests)
        show(f"PageRank, {ITERATIONS} iterations", "M edges", pageranks)
        kept, line = verdicts[-1]
        notes.append(line)
    print(*(f"\n{note}" for note in notes), sep="\n")
    sys.exit(0 if kept else 1)


if __name__ == "__main__":
    main()
