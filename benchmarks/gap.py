"""The GAP benchmark suite's C++ as a peer. Its binaries read a graph, time their kernel and print a summary.

GAP prints no value for each vertex, so each method checks the summary against pregel's answer itself.
numba compiles for the processor at hand, so build GAP for it too: `make CXX="g++ -march=native"`.
"""

import os
import re
import statistics
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from benchmarks.id_orders import IdOrder
from benchmarks.measuring import cached
from benchmarks.peers import ITERATIONS, matrix_of

SHORT_TRIALS = 5  # for BFS and components, so that their median is as warm as pregel's workers are


class Gap:
    """One way to run GAP. With `undirected`, it gets the view of the graph that a warm worker may keep."""

    def __init__(
        self,
        folder: Path,
        order: IdOrder,
        threads: int,
        huge_pages: bool,
        undirected: bool,
        weighted: bool = False,
    ) -> None:
        self._folder, self._ids = folder, order.ids
        tunables = f"glibc.malloc.hugetlb={huge_pages:d}"
        self._environment = os.environ | {"OMP_NUM_THREADS": str(threads), "GLIBC_TUNABLES": tunables}
        name = f"{order.file.stem}-{order.name}{'-undirected' * undirected}.{'w' * weighted}sg"
        self._file = cached(
            name, lambda path: _serialize(order, undirected, weighted, path), order.file.parent
        )

    def pagerank(self, ours: NDArray[Any]) -> float:
        """GAP drops the rank of sinks, where pregel spreads it evenly. That scales all ranks alike."""
        seconds, summary = self._run("pr_spmv", "-n", 1, "-i", ITERATIONS, "-t", 0)
        top = np.array(re.findall(r"^(\d+):(\S+)$", summary, re.MULTILINE), float)
        ranks = ours[np.argsort(self._ids)[top[:, 0].astype(int)]]
        np.testing.assert_allclose(ranks, np.sort(ours)[:-6:-1], rtol=0.01)
        np.testing.assert_allclose(top[:, 1] / top[0, 1], ranks / ranks[0], rtol=0.01)
        return seconds

    def components(self, ours: NDArray[Any]) -> float:
        seconds, summary = self._run("cc", "-n", SHORT_TRIALS)
        sizes = np.bincount(ours)
        assert f"There are {np.count_nonzero(sizes)} components" in summary, summary
        assert re.search(rf"biggest clusters\n\d+:{sizes.max()}\n", summary), summary
        return seconds

    def bfs(self, ours: NDArray[Any], source: int) -> float:
        seconds, summary = self._run("bfs", "-n", SHORT_TRIALS, "-r", self._ids[source])
        assert f"BFS Tree has {np.count_nonzero(ours >= 0)} nodes" in summary, summary
        return seconds

    def sssp(self, ours: NDArray[Any], source: int, delta: int) -> float:
        seconds, summary = self._run("sssp", "-n", SHORT_TRIALS, "-r", self._ids[source], "-d", delta)
        assert f"SSSP Tree reaches {np.count_nonzero(ours >= 0)} nodes" in summary, summary
        return seconds

    def triangles(self, total: int) -> float:
        """GAP first sorts the ids by degree. That is not timed, and neither is pregel's ingest."""
        seconds, summary = self._run("tc", "-n", 1)
        assert f"{total} triangles" in summary, summary
        return seconds - sum(map(float, re.findall(r"Relabel:\s+(\S+)", summary)))

    def _run(self, binary: str, *arguments: object) -> tuple[float, str]:
        command = [self._folder.absolute() / binary, "-f", self._file, "-a", *map(str, arguments)]
        output = subprocess.check_output(command, env=self._environment, text=True)
        return statistics.median(map(float, re.findall(r"Trial Time:\s+(\S+)", output))), output


def _serialize(order: IdOrder, undirected: bool, weighted: bool, path: Path) -> None:
    """GAP's own format: a byte for "directed", the counts of edges and vertices, then each side's rows."""
    weights = pq.read_table(order.file)["weight"].to_numpy() if weighted else None
    outbound = matrix_of(*order.edges(), weights).astype(np.int32 if weighted else bool)
    sides = [outbound + outbound.T] if undirected else [outbound, outbound.T.tocsr()]
    with path.open("wb") as file:
        file.write(bytes([not undirected]))
        np.array([sides[0].nnz, len(order.ids)], np.int64).tofile(file)
        for side in sides:
            side.sort_indices()
            side.indptr.astype(np.int64).tofile(file)
            np.column_stack([side.indices, *[side.data] * weighted]).astype(np.int32).tofile(file)
