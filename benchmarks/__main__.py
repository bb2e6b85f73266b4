"""Runs pregel and its peers in turn, checks that the answers agree, and prints medians and ratios."""

import argparse
import tempfile
from pathlib import Path

from benchmarks import algorithms, chart, commands, engine
from benchmarks.measuring import CACHE
from benchmarks.racing import Bench
from pregel import PregelClient

WITH_A_CLIENT = {"algorithms": algorithms.run, "engine": engine.run}
ALONE = {"ingest": commands.ingest, "latency": commands.latency}

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=[*WITH_A_CLIENT, *ALONE], default=[*WITH_A_CLIENT, *ALONE])
parser.add_argument("--scale", type=int, default=22, help="of the Kronecker graph")
parser.add_argument("--grid", type=int, default=2000, help="vertices along a side")
parser.add_argument(
    "--megabytes", type=float, default=2000, help="of the plain dump; packed ones have a quarter"
)
parser.add_argument("--wikitext", type=Path, help="a dump to take the prose from")
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
parser.add_argument("--chart", type=Path, help="an SVG file to draw the algorithms in")
given = vars(parser.parse_args())
parts, picture = given.pop("only"), given.pop("chart")

bench = Bench(**given)
bench.cache.mkdir(parents=True, exist_ok=True)
print("| Work | pregel | Beside | Its time | Our speed | Target |\n| --- | --- | --- | --- | --- | --- |")
with tempfile.TemporaryDirectory(dir=bench.cache) as home, PregelClient(home=home, engine="ray") as client:
    for part in filter(parts.__contains__, WITH_A_CLIENT):
        WITH_A_CLIENT[part](bench, client)
for part in filter(parts.__contains__, ALONE):
    ALONE[part](bench)
print("", *bench.notes, sep="\n")
if picture:
    chart.draw(bench.comparisons, picture)
