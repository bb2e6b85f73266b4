"""Ingests a Graph500 graph of a billion edges on Ray, checks it, and times PageRank for each edge.

At scale 26 this takes about 45 GB of disk and 10 GB of memory. The peak of the disk is read from the file
system, so nothing else should write to it meanwhile.
"""

import argparse
import functools
import json
import shutil
import subprocess
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numba import njit
from numpy.typing import NDArray

from benchmarks.commands import PREGEL
from benchmarks.measuring import CACHE, Sampler, cached
from benchmarks.racing import Comparison, Times, duration
from pregel import PregelClient
from pregel.process import resources

ITERATIONS = 20
EDGES_PER_VERTEX = 16
FILE_ROWS = 1 << 23
SORTED_ROWS = 1 << 29  # The check sorts about this many rows at once.
WARMING_SCALE = 19  # It is large enough for tiles, so that every kernel is compiled before the timing.

# A key is an id times an odd factor, which scatters the ids and leaves gaps between them, as real keys have.
KEY_FACTOR, KEY_MASK = 0x5851F42D, (1 << 31) - 1
ID_FACTOR = pow(KEY_FACTOR, -1, KEY_MASK + 1)

# Graph500's chances for the first three quadrants, added up, in 65,536ths.
FIRST, SECOND, THIRD = (round(share * 65536) for share in (0.57, 0.76, 0.95))

Ints = NDArray[np.int64]


class Expected(NamedTuple):
    edges: int
    keys: Ints  # rising
    components: Ints  # for each key, the smallest one that it is connected to


class Ingest(NamedTuple):
    graph: dict[str, Any]
    seconds: float
    memory: int  # the peak of all the processes' private bytes
    disk: int  # the peak, with the graph and without the input


class Gigabytes(Times):
    @staticmethod
    def spelled(amount: float) -> str:
        return f"{amount / 1e9:.2f} GB"


class EdgeTimes(Times):
    @staticmethod
    def spelled(amount: float) -> str:
        return f"{amount * 1e9:.2f} ns"


def cached_edges(scale: int, cache: Path) -> Path:
    """A folder of Parquet files, in which repeats and loops stay."""
    rows = min(FILE_ROWS, EDGES_PER_VERTEX << scale)

    def write_file(folder: Path, number: int) -> None:
        table = pa.table(_draw_edges(number, rows, scale), ["source", "target"])
        pq.write_table(table, folder / f"part-{number:04}.parquet", use_dictionary=False, compression="zstd")

    def write(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        with ThreadPoolExecutor(resources.local_cpus()) as pool:
            list(pool.map(functools.partial(write_file, folder), range((EDGES_PER_VERTEX << scale) // rows)))

    return cached(f"graph500-{scale}", write, cache)


@njit(nogil=True)
def _draw_edges(seed: int, rows: int, scale: int) -> list[Ints]:
    sources, targets = np.empty(rows, np.int64), np.empty(rows, np.int64)
    state, bits = _scrambled(np.uint64(seed + 1)), np.uint64(0)
    for row in range(rows):
        source = target = 0
        for level in range(scale):
            if level % 4 == 0:
                state += np.uint64(0x9E3779B97F4A7C15)
                bits = _scrambled(state)
            draw, bits = np.int64(bits & np.uint64(0xFFFF)), bits >> np.uint64(16)
            source = 2 * source + (draw >= SECOND)
            target = 2 * target + ((draw >= FIRST) ^ (draw >= SECOND) ^ (draw >= THIRD))
        sources[row], targets[row] = source * KEY_FACTOR & KEY_MASK, target * KEY_FACTOR & KEY_MASK
    return [sources, targets]


@njit
def _scrambled(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def count_independently(folder: Path, scale: int) -> Expected:
    """Finds the components by a union-find, and the distinct edges by sorting a share of them at a time."""
    rows = EDGES_PER_VERTEX << scale
    parents, shares, edges = np.full(1 << scale, -1, np.int32), -(-rows // SORTED_ROWS), 0
    pairs = np.empty(rows // shares + FILE_ROWS, np.int64)
    for share in range(shares):
        filled = 0
        for file in sorted(folder.iterdir()):
            sources, targets = (column.to_numpy() for column in pq.read_table(file))
            if share == 0:
                _unite(parents, sources, targets)
            filled += _pack_share(sources, targets, share, shares, pairs[filled:])
        pairs[:filled].sort()
        edges += 1 + int(np.count_nonzero(pairs[1:filled] != pairs[: filled - 1]))
    keys = np.sort(np.flatnonzero(parents >= 0) * KEY_FACTOR & KEY_MASK)
    return Expected(edges, keys, _roots(parents, keys))


@njit
def _unite(parents: NDArray[np.int32], sources: Ints, targets: Ints) -> None:
    """`parents` has a key for each id, or -1 until an edge names it. A root is its set's smallest key."""
    for row in range(len(sources)):
        first, second = _root(parents, sources[row]), _root(parents, targets[row])
        parents[max(first, second) * ID_FACTOR & KEY_MASK] = min(first, second)


@njit
def _root(parents: NDArray[np.int32], key: int) -> int:
    """Halves the path on its way."""
    while True:
        id = key * ID_FACTOR & KEY_MASK
        if parents[id] < 0 or parents[id] == key:
            parents[id] = key
            return key
        parents[id] = parents[parents[id] * ID_FACTOR & KEY_MASK]
        key = np.int64(parents[id])


@njit
def _roots(parents: NDArray[np.int32], keys: Ints) -> Ints:
    return np.array([_root(parents, key) for key in keys])


@njit(boundscheck=True)
def _pack_share(sources: Ints, targets: Ints, share: int, shares: int, pairs: Ints) -> int:
    count = 0
    for row in range(len(sources)):
        pairs[count] = pair = sources[row] << 32 | targets[row]
        count += np.int64(_scrambled(np.uint64(pair)) >> np.uint64(32)) * shares >> 32 == share
    return count


def ingest(executable: Path, folder: Path, home: Path) -> Ingest:
    """Runs the command in the home, since Ray's workers would import a `pregel` in the current folder."""
    free, is_over = [shutil.disk_usage(home).free], threading.Event()

    def watch_disk() -> None:
        while not is_over.wait(0.1):
            free.append(shutil.disk_usage(home).free)

    threading.Thread(target=watch_disk, daemon=True).start()
    line = [executable, "ingest", folder, "--name", folder.name, "--home", home, "--engine", "ray", "--json"]
    with (
        subprocess.Popen(line, stdout=subprocess.PIPE, cwd=home) as process,
        Sampler(pss=False, root=process.pid) as sampler,
    ):
        output, _ = process.communicate()
    is_over.set()
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)
    return Ingest(json.loads(output), sampler.seconds, sampler.peak.private, free[0] - min(free))


def check_components(client: PregelClient, graph: str, expected: Expected) -> None:
    rows = client.run("connected-components", graph).to_arrow()
    order = rows["vertex"].to_numpy().argsort()
    assert np.array_equal(rows["vertex"].to_numpy()[order], expected.keys)
    assert np.array_equal(rows["component"].to_numpy()[order], expected.components)


def rank(client: PregelClient, graph: dict[str, Any]) -> float:
    """The seconds of PageRank's supersteps, for each edge and update."""
    result = client.run("pagerank", graph["name"], iterations=ITERATIONS)
    assert abs(result.to_arrow()["pagerank"].to_numpy().sum() - 1) < 1e-9
    client.delete_job(result.job)
    return result.job.timings.compute / (ITERATIONS * graph["edges"])


def main(scale: int, beside: int, release: Path | None, repeats: int, cache: Path) -> None:
    cache = cache.absolute()
    warming, small, large = (cached_edges(own, cache) for own in (WARMING_SCALE, beside, scale))
    expected = count_independently(large, scale)
    components = np.count_nonzero(expected.keys == expected.components)
    print(f"{len(expected.keys):,} vertices, {expected.edges:,} edges, {components:,} components\n")
    print("| Work | pregel | Beside | Its figure | Our advantage | Target |\n" + "| --- " * 6 + "|")

    def compare(work: str, ours: Times, rival: str, theirs: Times, target: float | None) -> None:
        print(Comparison(work, ours, rival, theirs, target, None), flush=True)

    def checked_ingest(executable: Path, home: Path) -> Ingest:
        ingest(executable, warming, home)
        done = ingest(executable, large, home)
        assert (done.graph["vertices"], done.graph["edges"]) == (len(expected.keys), expected.edges)
        return done

    theirs = None
    if release:
        with tempfile.TemporaryDirectory(dir=cache) as home:
            theirs = checked_ingest(release.absolute(), Path(home))
    with tempfile.TemporaryDirectory(dir=cache) as home:
        ours = checked_ingest(PREGEL, Path(home))
        if theirs:
            compare("Ingest", Times([ours.seconds]), "the release", Times([theirs.seconds]), 2)
            compare("Its disk", Gigabytes([ours.disk]), "the release", Gigabytes([theirs.disk]), 1)
            compare("Its memory", Gigabytes([ours.memory]), "the release", Gigabytes([theirs.memory]), None)
        else:
            print(f"| Ingest | {duration(ours.seconds)} |\n| Its disk | {Gigabytes([ours.disk])} |")
        compare("Its memory", Gigabytes([ours.memory]), "the aim", Gigabytes([3e9]), 1)

        graphs = ours.graph, ingest(PREGEL, small, Path(home)).graph
        with PregelClient(home=home, engine="ray", cache_dir=home) as client:
            client.run("pagerank", warming.name, iterations=ITERATIONS)
            first_large, first_small = (EdgeTimes([rank(client, graph)]) for graph in graphs)
            rounds = [[rank(client, graph) for graph in graphs] for _ in range(repeats)]
            later_large, later_small = map(EdgeTimes, zip(*rounds, strict=True))
            compare("PageRank, for each edge", later_large, f"scale {beside}", later_small, 1 / 1.5)
            compare("The first job, which makes tiles", first_large, f"scale {beside}", first_small, 1 / 1.5)
            check_components(client, large.name, expected)
    print("\nThe vertices, the number of edges and every vertex's component match the independent count.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        "python -m benchmarks.billion",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--scale", type=int, default=26, help="the graph has 16 * 2**scale rows")
    parser.add_argument("--beside", type=int, default=22, help="the scale to compare PageRank's cost with")
    parser.add_argument("--release", type=Path, help="the executable of another release, to ingest beside")
    parser.add_argument("--repeats", type=int, default=3, help="of PageRank")
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
    given = parser.parse_args()
    if not (WARMING_SCALE < given.beside < given.scale <= 30 and given.repeats > 0):
        parser.error(f"{WARMING_SCALE} < --beside < --scale <= 30 must hold, and --repeats is at least 1")
    main(**vars(given))
