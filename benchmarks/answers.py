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
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from benchmarks.contenders import CONTENDERS, ITERATIONS
from benchmarks.id_orders import id_orders
from benchmarks.measuring import Sampler, cached, cached_kronecker
from benchmarks.racing import Bench, Sizes, Times
from pregel import PregelClient
from pregel.machine import local_cpus

SMALLER = 2  # scales, since GraphX and igraph take many minutes on the full graph
STEPS = "PageRank", "Components", "BFS"


def run(bench: Bench) -> None:
    _race(bench, cached_kronecker(bench.scale - SMALLER, bench.cache))
    if real := bench.real:
        _race(bench, cached(f"{real.stem}.parquet", functools.partial(_number, real), bench.cache))


def _number(real: Path, numbered: Path) -> None:
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home, engine="inline") as client:
        ends = client.to_scipy(client.ingest(real))[0].nonzero()
    pq.write_table(pa.table([own.astype(np.int64) for own in ends], ["source", "target"]), numbered)


def _race(bench: Bench, parquet: Path) -> None:
    def write(path: Path) -> None:
        edges = pa.table(id_orders(parquet)[0].edges(), ["source", "target"])
        csv.write_csv(edges, path, csv.WriteOptions(include_header=False, delimiter=" "))

    file, threads = cached(f"{parquet.stem}.el", write, bench.cache), str(local_cpus())
    commands = {
        name: [sys.executable, "-m", "benchmarks.contenders", name, file, threads] for name in CONTENDERS
    }
    if not (shutil.which("java") and importlib.util.find_spec("pyspark")):
        del commands["GraphX"]
        bench.notes += ["GraphX was left out: it needs Java and pyspark.", ""]
    if bench.gap:
        commands["GAP"] = [bench.gap / "pr_spmv", "-f", file, *f"-n 1 -i {ITERATIONS} -t 0 -a".split()]
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    answers: dict[str, set[int]] = defaultdict(set)

    def attempt(name: str) -> float:
        # As in the other races, the peers' C and C++ get the huge pages that numpy asks for by itself.
        given = {} if name.startswith("pregel") else {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        with subprocess.Popen(
            commands[name], stdout=subprocess.PIPE, text=True, env=os.environ | given
        ) as child:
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
