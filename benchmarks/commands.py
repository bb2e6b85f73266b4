"""Whole commands, each in a new process with its own Ray: ingest, and the wait for a small job."""

import bz2
import functools
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks import dumps, peers
from benchmarks.measuring import cached_dump, cached_kronecker, read_edges
from benchmarks.racing import Bench, Times, timed
from pregel import PregelClient

PREGEL = Path(sys.executable).with_name("pregel")
LINK = re.compile(r"\[\[([^\[\]|#]+)")
RAY_ALONE = """
import time
began = time.perf_counter()
from pregel.startup import keeping_to_loopback
with keeping_to_loopback():
    import ray
    ray.init(address="local", include_dashboard=False, logging_level="ERROR")
    print(time.perf_counter() - began)
    ray.shutdown()
"""


def pregel(*arguments: object) -> tuple[float, Any]:
    seconds, output = timed(lambda: subprocess.check_output([PREGEL, *map(str, arguments), "--json"]))
    return seconds, json.loads(output)


def ingest(bench: Bench) -> None:
    def ingested(file: Path, **expected: int) -> float:
        with tempfile.TemporaryDirectory(dir=bench.cache) as home:
            seconds, graph = pregel("ingest", file, "--home", home)
        if "pages" in graph["report"]:
            assert graph["vertices"] == dumps.articles_among(graph["report"]["pages"])
        assert expected.items() <= (graph | graph["report"]).items()
        return seconds

    def compare(work: str, ours: Any, rival: str, theirs: Any, target: float) -> None:
        times = bench.race({"ours": ours, "theirs": lambda: timed(theirs)[0]})
        bench.compare(work, times["ours"], rival, times["theirs"], target)

    ingested(cached_dump(1, wikitext=bench.wikitext, folder=bench.cache))  # compiles the scanners
    plain = cached_dump(bench.megabytes, wikitext=bench.wikitext, folder=bench.cache)
    ours = functools.partial(ingested, plain, bytes=plain.stat().st_size)
    compare(f"Ingest {bench.megabytes:g} MB of XML", ours, "a regex loop", lambda: _count_links(plain), 5)

    for packing in ("bzip2", "multistream"):
        packed = cached_dump(bench.megabytes / 4, packing, bench.wikitext, bench.cache)
        work, read = f"Ingest {bench.megabytes / 4:g} MB, {packing}", functools.partial(_unpack, packed)
        compare(work, functools.partial(ingested, packed), "`bz2` reading it", read, 1.5)

    file = cached_kronecker(bench.scale, bench.cache)
    ours = functools.partial(ingested, file, edges=len(read_edges(file)[0]))
    compare(
        "Ingest the graph from Parquet", ours, "igraph building it", lambda: peers.Igraph(read_edges(file)), 1
    )


def latency(bench: Bench) -> None:
    def compare(work: str, ours: Times, allowed: str, limit: Times) -> None:
        bench.compare(work, ours, allowed, limit, 1)

    with tempfile.TemporaryDirectory(dir=bench.cache) as home:
        with PregelClient(home=home) as client:
            client.ingest(cached_kronecker(10, bench.cache))
            client.run("pagerank")
            second = bench.race({"job": lambda: timed(lambda: client.run("pagerank"))[0]})["job"]
        times = bench.race(
            {
                "run": lambda: pregel("run", "pagerank", "--home", home)[0],
                "ray": lambda: float(subprocess.check_output([sys.executable, "-c", RAY_ALONE])),
                "help": lambda: timed(lambda: subprocess.check_output([PREGEL, "--help"]))[0],
            }
        )
    compare("A client's second small job", second, "the aim", Times([0.3]))
    compare(
        "`pregel run`, small graph",
        times["run"],
        "Ray's start and 1.5 s",
        Times(t + 1.5 for t in times["ray"]),
    )
    compare("`pregel --help`", times["help"], "the aim", Times([0.3]))


def _count_links(dump: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    with dump.open(encoding="utf-8") as lines:
        for line in lines:
            for target in LINK.findall(line):  # which beats `counts.update`
                counts[target] += 1
    return counts


def _unpack(dump: Path) -> None:
    with bz2.open(dump) as file:
        while file.read(1 << 20):
            pass
