"""Runs pregel and its peers in turn, checks that the answers agree, and prints medians and ratios.

The GAP benchmark suite is among the peers where the environment variable GAP names a folder of its binaries.
igraph's trussness is a peer where IGRAPH names the file of its C library.
The first answer is timed on Wikispeedia where PREGEL_TEST_DATA names the folder of the tests' data.
"""

import argparse
import contextlib
import os
import pkgutil
import sys
from pathlib import Path

# numpy asks the kernel for huge pages, so pregel's arrays get them. With this setting malloc asks too, which
# gives them to the peers that are written in C and C++. glibc reads it only when a process starts, so this
# process starts again with it, and then keeps it from pregel's workers.
HUGE_PAGES = "glibc.malloc.hugetlb=1"
if os.environ.pop("GLIBC_TUNABLES", None) != HUGE_PAGES:
    os.execve(sys.executable, sys.orig_argv, os.environ | {"GLIBC_TUNABLES": HUGE_PAGES})

from benchmarks import (  # noqa: E402
    algorithms,
    answers,
    backend,
    catalog,
    commands,
    communities,
    engine,
    models,
    operations,
    page,
    parts,
    patterns,
    potts,
    scored_pairs,
    shapes,
    sharing,
    weak_points,
    workers,
)
from benchmarks.measuring import CACHE, compile_bytecode  # noqa: E402
from benchmarks.racing import Bench  # noqa: E402
from benchmarks.session import Session  # noqa: E402

WITH_A_CLIENT = {
    "algorithms": algorithms.run,
    "engine": engine.run,
    "models": models.run,
    "catalog": catalog.run,
    "shapes": shapes.run,
    "communities": communities.run,
    "cpm": potts.run,
    "weak-points": weak_points.run,
    "backend": backend.run,
    "workers": workers.run,
    "operations": operations.run,
    "parts": parts.run,
    "patterns": patterns.run,
    "page": page.run,
    "side-by-side": sharing.beside_a_long_job,
}
ALONE = {
    "answers": answers.run,
    "scripts": answers.beside_a_script,
    "scored-pairs": scored_pairs.run,
    "ingest": commands.ingest,
    "latency": commands.latency,
    "storage": sharing.on_object_storage,
}
EVERYTHING = {"only": [*WITH_A_CLIENT, *ALONE], "peers": list(algorithms.PEERS)}

parser = argparse.ArgumentParser(
    "python -m benchmarks", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
)
parser.add_argument(
    "--only",
    nargs="+",
    choices=EVERYTHING["only"],
    default=[part for part in EVERYTHING["only"] if part != "workers"],
    help="parts",
)
parser.add_argument(
    "--peers", nargs="*", choices=EVERYTHING["peers"], default=["gap", "scipy", "floor"], help="of algorithms"
)
parser.add_argument(
    "--algorithms",
    nargs="+",
    default=[],
    help=f"of the parts catalog, shapes and weak-points, or the rows of patterns "
    f"({', '.join(patterns.ROWS)}); by default all",
)
parser.add_argument("--all", action="store_true", help="every part and every peer")
parser.add_argument("--scale", type=int, default=22, help="of the Kronecker graph")
parser.add_argument("--grid", type=int, default=1000, help="vertices along a side")
parser.add_argument(
    "--megabytes", type=float, default=2000, help="of the plain dump; packed ones have a quarter"
)
parser.add_argument("--wikitext", type=Path, help="a dump to take the prose from")
parser.add_argument(
    "--real", type=Path, help="a real graph for the parts answers and scripts, in any format of ours"
)
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
parser.add_argument("--chart", type=Path, help="an SVG file to draw the algorithms in")
if parser.parse_args().all:
    parser.set_defaults(**EVERYTHING)
given = vars(parser.parse_args())
chosen, picture, _ = given.pop("only"), given.pop("chart"), given.pop("all")

bench = Bench(**given, gap=Path(os.environ["GAP"]).expanduser() if os.environ.get("GAP") else None)
if bench.gap and (
    missing := [name for name in ("pr_spmv", "bfs", "cc", "sssp", "tc") if not (bench.gap / name).is_file()]
):
    parser.error(f"GAP names {bench.gap}, which lacks {', '.join(missing)}: run make there")
if picture and not ("algorithms" in chosen and set(algorithms.present(bench)) - set(algorithms.SMALLER)):
    parser.error("--chart needs the part algorithms, and one of the peers gap, scipy and floor")
if bench.repeats < 1 or bench.scale < 10:
    parser.error("--repeats is at least 1, and --scale at least 10")
bench.cache.mkdir(parents=True, exist_ok=True)
compile_bytecode()
print("| Work | pregel | Beside | Its time | Our speed | Target |\n| --- | --- | --- | --- | --- | --- |")
with contextlib.closing(Session(bench.cache)) as session:
    for part in filter(chosen.__contains__, WITH_A_CLIENT):
        WITH_A_CLIENT[part](bench, session)
for part in filter(chosen.__contains__, ALONE):
    ALONE[part](bench)
print("", *bench.notes, sep="\n")
if picture:
    pkgutil.resolve_name("benchmarks.chart:draw")(bench.comparisons, picture)
