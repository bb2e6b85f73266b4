"""Whole commands, each in a new process: ingest, and the wait for a small job."""

import bz2
import functools
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import dumps, generated_wiki, graphs, peers, tables
from benchmarks.measuring import cached, cached_dump, cached_kronecker, read_edges
from benchmarks.racing import Bench, Times, timed
from pregel import PregelClient

PREGEL = Path(sys.executable).with_name("pregel")
LINK = re.compile(r"\[\[([^\[\]|#]+)")
RAY_ALONE = """
import time
began = time.perf_counter()
from pregel.cluster.startup import keeping_to_loopback
with keeping_to_loopback():
    import ray
    ray.init(address="local", include_dashboard=False, logging_level="ERROR")
    print(time.perf_counter() - began)
    ray.shutdown()
"""
NETWORKX = (
    "import sys, networkx as nx; "
    "ranks = nx.pagerank(nx.read_edgelist(sys.argv[1], create_using=nx.DiGraph)); "
    "print(*sorted(ranks, key=ranks.get, reverse=True)[:10])"
)


def pregel(*arguments: object) -> tuple[float, Any]:
    seconds, output = timed(lambda: subprocess.check_output([PREGEL, *map(str, arguments), "--json"]))
    return seconds, json.loads(output)


def ingest(bench: Bench) -> None:
    def ingested(file: Path, *options: str, **expected: int) -> float:
        with tempfile.TemporaryDirectory(dir=bench.cache) as home:
            seconds, graph = pregel("ingest", file, "--home", home, *options)
        if "pages" in graph["report"]:
            shape = generated_wiki if file.is_dir() else dumps
            assert graph["vertices"] == graph["report"]["pages"] // shape.GROUP * shape.ARTICLES
        assert expected.items() <= (graph | graph["report"]).items()
        return seconds

    def compare(work: str, ours: Any, rival: str, theirs: Any, target: float) -> None:
        times = bench.race({"ours": ours, "theirs": lambda: timed(theirs)[0]})
        bench.compare(work, times["ours"], rival, times["theirs"], target)

    ingested(cached_dump(50, wikitext=bench.wikitext, folder=bench.cache))  # compiles the scanners
    plain = cached_dump(bench.megabytes, wikitext=bench.wikitext, folder=bench.cache)
    ours = functools.partial(ingested, plain, bytes=plain.stat().st_size)
    compare(f"Ingest {bench.megabytes:g} MB of XML", ours, "a regex loop", lambda: _count_links(plain), 6)
    on_ray = bench.race({"ours": functools.partial(ingested, plain, "--engine", "ray")})["ours"]
    bench.compare("The same, `--engine ray`", on_ray, "a regex loop", bench.comparisons[-1].theirs, None)

    for packing in ("bzip2", "multistream"):
        packed = cached_dump(bench.megabytes / 4, packing, bench.wikitext, bench.cache)
        work, read = f"Ingest {bench.megabytes / 4:g} MB, {packing}", functools.partial(_unpack, packed)
        compare(work, functools.partial(ingested, packed), "`bz2` reading it", read, 1.6)

    def cached_tables(links: int) -> Path:
        groups = links // generated_wiki.LINKS_PER_GROUP
        return cached(f"sql-tables-{links}", lambda folder: tables.write_tables(folder, groups), bench.cache)

    ingested(cached_tables(1_000_000))
    folder = cached_tables(links := int(bench.megabytes * 50_000))
    zcat = functools.partial(subprocess.check_call, ["zcat", *folder.iterdir()], stdout=subprocess.DEVNULL)
    compare(
        f"Ingest SQL tables, {links / 1e6:g}M links", functools.partial(ingested, folder), "`zcat`", zcat, 1
    )

    file = cached_kronecker(bench.scale, bench.cache)
    ours = functools.partial(ingested, file, edges=len(read_edges(file)[0]))
    compare(
        "Ingest the graph from Parquet", ours, "igraph building it", lambda: peers.Igraph(read_edges(file)), 1
    )


def latency(bench: Bench) -> None:
    _first_answer(bench)
    _fixed_costs(bench)


def _first_answer(bench: Bench) -> None:
    """The wait for the top ten of a small edge list. A first run has an empty compile cache."""
    name, file = _small_edge_list(bench)
    leaders: set[str] = set()

    def networkx() -> float:
        seconds, top = timed(lambda: subprocess.check_output([sys.executable, "-c", NETWORKX, file]))
        leaders.add(top.split()[0].decode())
        return seconds

    def command(folder: Path, *arguments: object) -> tuple[float, str]:
        settings = os.environ | {"PREGEL_HOME": str(folder / "home"), "NUMBA_CACHE_DIR": str(folder)}
        line = [PREGEL, *map(str, arguments)]
        return timed(lambda: subprocess.check_output(line, env=settings, encoding="utf-8"))

    def ingest_file(folder: Path) -> float:
        return command(folder, "ingest", file, "--replace")[0]

    def rank(folder: Path) -> float:
        seconds, table = command(folder, "run", "pagerank")
        leaders.add(table.splitlines()[-10].split()[0])
        return seconds

    # Each round takes the steps in this order, in a folder of its own that starts empty.
    steps = {"first ingest": ingest_file, "first run": rank, "ingest": ingest_file, "run": rank}
    with tempfile.TemporaryDirectory(dir=bench.cache) as scratch:

        def in_rounds(step: Callable[[Path], float]) -> Callable[[], float]:
            rounds = itertools.count()
            return lambda: step(Path(scratch, str(next(rounds))))

        networkx()  # This brings its files into the system's cache.
        times = bench.race({"networkx": networkx} | {label: in_rounds(step) for label, step in steps.items()})
    assert len(leaders) == 1, f"the highest ranks differ: {leaders}"
    for work, step, target in (
        (f"`pregel run pagerank`, {name}", "run", 1 / 3),
        ("The same, first after installing", "first run", 1 / 10),
        (f"`pregel ingest`, {name}", "ingest", None),
        ("The same, first after installing", "first ingest", None),
    ):
        bench.compare(work, times[step], "networkx reading and ranking it", times["networkx"], target)


def _small_edge_list(bench: Bench) -> tuple[str, Path]:
    """Wikispeedia's links where the tests' data is at hand, and otherwise a graph of about that size."""
    if folder := os.environ.get("PREGEL_TEST_DATA"):
        return "Wikispeedia", Path(folder, "graphs", "wikispeedia-links.tsv")

    def write(path: Path) -> None:
        edges = zip(*graphs.kronecker(13), strict=True)
        path.write_text("".join(f"Page_{source}\tPage_{target}\n" for source, target in edges))

    return "Kronecker 13", cached("kronecker-13.tsv", write, bench.cache)


def _fixed_costs(bench: Bench) -> None:
    def compare(work: str, ours: Times, allowed: str, limit: Times) -> None:
        bench.compare(work, ours, allowed, limit, 1)

    with tempfile.TemporaryDirectory(dir=bench.cache) as home:
        with PregelClient(home=home, engine="ray") as client:
            client.ingest(cached_kronecker(10, bench.cache))
            client.run("pagerank")
            second = bench.race({"job": lambda: timed(lambda: client.run("pagerank"))[0]})["job"]
        times = bench.race(
            {
                "run": lambda: pregel("run", "pagerank", "--home", home, "--engine", "ray")[0],
                "ray": lambda: float(subprocess.check_output([sys.executable, "-c", RAY_ALONE])),
                "help": lambda: timed(lambda: subprocess.check_output([PREGEL, "--help"]))[0],
            }
        )
    compare("A client's second small job", second, "the aim", Times([0.3]))
    compare(
        "`pregel run` on Ray, small graph",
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
