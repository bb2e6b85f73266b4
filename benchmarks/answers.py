"""From a text edge list to the top vertex by PageRank, start-up included, with the memory that it takes.

Ids are sorted by degree in the file, so the peers get that for nothing.
"""

import functools
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.contenders import CONTENDERS, ITERATIONS
from benchmarks.id_orders import id_orders
from benchmarks.measuring import Sampler, cached, cached_kronecker
from benchmarks.racing import Bench, Sizes, Times
from pregel import PregelClient
from pregel.process.resources import local_cpus

SMALLER = 2  # scales, since GraphX and igraph take many minutes on the full graph
STEPS = "PageRank", "Components", "BFS"


def run(bench: Bench) -> None:
    for parquet in _graphs(bench):
        _race(bench, parquet)


def beside_a_script(bench: Bench) -> None:
    """Only pregel, with its default settings, and the scipy script."""
    generated, *real = _graphs(bench)
    _race_script(bench, generated, 1)
    _race_script(bench, generated, 1, text_keys=True)
    for parquet in real:
        _race_script(bench, parquet, 0.7)


def _graphs(bench: Bench) -> list[Path]:
    graphs = [cached_kronecker(bench.scale - SMALLER, bench.cache)]
    if real := bench.real:
        graphs.append(cached(f"{real.stem}.parquet", functools.partial(_number, real), bench.cache))
    return graphs


def _number(real: Path, numbered: Path) -> None:
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home, engine="inline") as client:
        ends = client.to_scipy(client.ingest(real))[0].nonzero()
    pq.write_table(pa.table([own.astype(np.int64) for own in ends], ["source", "target"]), numbered)


def _edge_list(parquet: Path, cache: Path, text_keys: bool = False) -> Path:
    def write(path: Path) -> None:
        ends = [pa.array(own) for own in id_orders(parquet)[0].edges()]
        if text_keys:
            ends = [pc.utf8_replace_slice(own.cast(pa.string()), 0, 0, "user") for own in ends]
        options = csv.WriteOptions(include_header=False, delimiter=" ", quoting_style="none")
        csv.write_csv(pa.table(ends, ["source", "target"]), path, options)

    return cached(f"{parquet.stem}{'-text' * text_keys}.el", write, cache)


def _command(name: str, file: Path) -> list[str | Path]:
    return [sys.executable, "-m", "benchmarks.contenders", name, file, str(local_cpus())]


def _started(name: str, command: list[str | Path]) -> subprocess.Popen[str]:
    # As in the other races, the peers' C and C++ get the huge pages that numpy asks for by itself.
    given = {} if name.startswith("pregel") else {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | given)


def _race_script(bench: Bench, parquet: Path, target: float, text_keys: bool = False) -> None:
    file, answers = _edge_list(parquet, bench.cache, text_keys), set()

    def attempt(name: str) -> float:
        began = time.perf_counter()
        with _started(name, [*_command(name, file), "first"]) as child:
            assert child.stdout
            answers.add(child.stdout.readline())
            seconds = time.perf_counter() - began
        assert child.returncode == 0, name
        return seconds

    attempt("pregel")  # This compiles what is not yet cached.
    script = "scipy, text keys" if text_keys else "scipy"
    times = bench.race({name: functools.partial(attempt, name) for name in ("pregel", script)})
    assert len(answers) == 1, f"the answers differ: {answers}"
    work = f"{parquet.stem}{' with text keys' * text_keys}, from file to top vertex"
    bench.compare(work, times["pregel"], "a scipy script", times[script], target)


def _race(bench: Bench, parquet: Path) -> None:
    file = _edge_list(parquet, bench.cache)
    commands = {name: _command(name, file) for name in CONTENDERS if name != "scipy, text keys"}
    if not (shutil.which("java") and importlib.util.find_spec("pyspark")):
        del commands["GraphX"]
        bench.notes += ["GraphX was left out: it needs Java and pyspark.", ""]
    if bench.gap:
        commands["GAP"] = [bench.gap / "pr_spmv", "-f", file, *f"-n 1 -i {ITERATIONS} -t 0 -a".split()]
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    answers: dict[str, set[int]] = defaultdict(set)

    def attempt(name: str) -> float:
        with _started(name, commands[name]) as child:
            assert child.stdout
            with Sampler(pss=False, root=child.pid) as sampler:
                top = next(found for line in child.stdout if (found := re.match(r"(\d+)(:|$)", line)))
            later = child.stdout.read()
        assert child.returncode == 0, name
        answers["PageRank"].add(int(top[1]))
        for step, (seconds, answer) in zip(STEPS, [] if name == "GAP" else json.loads(later), strict=False):
            figures[name][step].append(seconds)
            answers[step].add(answer)
        figures[name]["private"].append(sampler.peak.private)
        figures[name]["resident"].append(sampler.peak.resident)
        return sampler.seconds

    attempt("pregel")  # This compiles what is not yet cached.
    figures.clear()
    times = bench.race({name: functools.partial(attempt, name) for name in commands})
    assert all(len(own) == 1 for own in answers.values()), f"the answers differ: {answers}"
    rows = [
        [name, times[name], Sizes(own["private"]), Sizes(own["resident"])]
        + [Times(own[step]) if own[step] else "" for step in STEPS]
        for name, own in figures.items()
    ]
    bench.table([parquet.stem, "File to answer", "Private memory", "With mapped files", *STEPS], rows)
