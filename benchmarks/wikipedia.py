"""Takes SQL tables as large as English Wikipedia's to inbound counts, PageRank and components, on Ray.

The tables are generated: 65M pages, of which 7M are articles and 11M redirects, 1.6 billion links and 200M
rows of categories. The ingest is killed halfway and resumed, and an independent count checks every answer.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from benchmarks import generated_wiki, tables
from benchmarks.measuring import CACHE, Sampler, cached
from benchmarks.wikipedia_checks import Checker
from pregel import PregelClient

ALGORITHMS = ("inbound-count", "pagerank", "connected-components")
KILLED_STAGE = "Shuffling edges"
POLL_SECONDS, DISK_SECONDS = 0.05, 1


def bytes_in(folder: Path) -> int:
    """A file with several links counts once."""
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                status = Path(parent, name).stat()
                sizes[status.st_ino] = status.st_size
    return sum(sizes.values())


@contextlib.contextmanager
def measured(work: str, folder: Path, root: int | None = None) -> Iterator[None]:
    """Prints a row for the block: its time, the memory of `root`'s process tree, and the folder's size."""
    sizes, over = [], threading.Event()

    def follow() -> None:
        while not over.wait(DISK_SECONDS):
            sizes.append(bytes_in(folder))

    threading.Thread(target=follow, daemon=True).start()
    try:
        with Sampler(pss=False, root=root) as sampler:
            yield
    finally:
        over.set()
    memory, disk = sampler.peak.private / 1e9, max([*sizes, bytes_in(folder)]) / 1e9
    print(f"| {work} | {sampler.seconds:.1f} s | {memory:.2f} GB | {disk:.2f} GB |", flush=True)


def start(home: Path, *arguments: object) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "pregel", *arguments, "--home", home, "--engine", "ray", "--json"]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE)


def run(work: str, home: Path, *arguments: object) -> Any:
    with start(home, *arguments) as process, measured(work, home, process.pid):
        output = process.stdout.read()
    if process.returncode:
        raise SystemExit(f"pregel {arguments[0]} failed")
    return json.loads(output)


def interrupt_ingest(source: Path, home: Path, stage: str) -> str:
    """Kills the command and its Ray halfway through the stage, or just after it. Returns the job's id."""
    with (
        PregelClient(home=home, engine="inline") as records,
        start(home, "ingest", source, "--links", "tables", "--page-columns") as process,
        measured("Ingest, until it is killed", home, process.pid),
    ):
        has_begun = False
        while process.poll() is None:
            time.sleep(POLL_SECONDS)
            for job in records.jobs():
                in_stage = job.progress and job.progress.stage == stage
                if 2 * job.progress.done >= job.progress.total if in_stage else has_begun:
                    kill_family(process.pid)
                    return job.id
                has_begun = bool(in_stage)
    raise SystemExit(
        f"the ingest ended, with the status {process.returncode}, before it was seen in {stage!r}"
    )


def kill_family(pid: int) -> None:
    root = psutil.Process(pid)
    for process in (root, *root.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fraction", type=float, default=1, help="of English Wikipedia's size")
    parser.add_argument("--kill-in", default=KILLED_STAGE, help="the stage of the ingest to kill")
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
    given = parser.parse_args()
    groups = round(given.fraction * generated_wiki.ENGLISH_GROUPS)
    if not 100 <= groups <= 10 * generated_wiki.ENGLISH_GROUPS:
        parser.error("--fraction is from 0.0001 to 10")

    def generate(folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        with measured("Generate the tables", folder):
            tables.write_tables(folder, groups, tables.ALL_TABLES, quickly=True)

    print("| Work | Time | Peak private memory | Peak disk |\n| --- | --- | --- | --- |", flush=True)
    source = cached(f"wikipedia-{groups}", generate, given.cache)
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        home, results = Path(folder, "home"), [Path(folder, f"{name}.parquet") for name in ALGORITHMS]
        run("Ingest, resumed", home, "resume", interrupt_ingest(source, home, given.kill_in))
        with PregelClient(home=home, engine="inline") as records:
            graph = records.graph()
        for algorithm, result in zip(ALGORITHMS, results, strict=True):
            run(f"`{algorithm}`, to Parquet", home, "run", algorithm, "-o", result)
        vertices = Path(folder, "vertices.parquet")
        run("Export the vertices", home, "export", graph.name, "--vertices", "-o", vertices)
        with measured("Check the answers", Path(folder)):
            checker = Checker(groups)
            checked = checker.check_answers(*results), checker.check_page_columns(vertices)
    print(
        f"\n{graph.report['pages']:,} pages in {graph.report['bytes'] / 1e9:.1f} GB of SQL, packed to "
        f"{bytes_in(source) / 1e9:.1f} GB, gave {graph.vertices:,} vertices and {graph.edges:,} edges. "
        f"The resumed ingest kept {graph.report.get('resumed_tasks', 0):,} finished tasks.\n"
        f"Checked: {'; '.join(checked)}."
    )


if __name__ == "__main__":
    main()
