"""What the benchmarks share: a folder of inputs that are made once, and a sampler of memory (Linux only)."""

import compileall
import contextlib
import operator
import re
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import pregel
from benchmarks import dumps, graphs
from pregel import algorithms

CACHE = Path(".bench")
SAMPLE_SECONDS = 0.05


def cached(name: str, write: Callable[[Path], object], folder: Path = CACHE) -> Path:
    """The file of this name, written first if it is not there. A write that broke off is not kept."""
    path = folder.absolute() / name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{name}.unfinished")
        write(draft)
        draft.replace(path)
    return path


def cached_dump(
    megabytes: float, packing: dumps.Packing = "plain", wikitext: Path | None = None, folder: Path = CACHE
) -> Path:
    prose = wikitext.name.partition(".")[0] if wikitext else "made-up"
    suffix = {"plain": ".xml", "bzip2": ".xml.bz2", "multistream": "-multistream.xml.bz2"}[packing]
    name = f"{prose}-{megabytes:g}MB{suffix}"
    return cached(name, lambda path: dumps.write_dump(path, megabytes, packing, wikitext), folder)


def cached_graph(make: Callable[[int], graphs.Edges], size: int, folder: Path = CACHE) -> Path:
    def write(path: Path) -> None:
        pq.write_table(pa.table(make(size), ["source", "target"]), path, use_dictionary=False)

    return cached(f"{make.__name__}-{size}.parquet", write, folder)


def cached_kronecker(scale: int, folder: Path = CACHE) -> Path:
    return cached_graph(graphs.kronecker, scale, folder)


def read_edges(file: Path) -> graphs.Edges:
    sources, targets = (
        column.to_numpy().copy() for column in pq.read_table(file, columns=["source", "target"])
    )
    return sources, targets


class Memory(NamedTuple):
    pss: int  # resident bytes, each shared page divided among its users; counts mapped files
    private: int  # resident anonymous bytes: what the system cannot drop and read again
    resident: int  # the sum over the processes, so a page that they share counts for each


def proc_bytes(pid: int, file: str, field: str) -> int:
    """A figure from /proc, or 0 for a process that has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if found := re.search(rf"^{field}:\s+(\d+) kB", Path(f"/proc/{pid}/{file}").read_text(), re.M):
            return int(found[1]) << 10
    return 0


class Sampler:
    """Measures a `with` block: its `seconds`, the memory when it began (`idle`), and the `peak`.

    It follows the given processes, or else `root` (by default this one) and all its descendants. To report
    PSS the kernel walks every page, which slows what is measured: leave it out of a timed run.
    """

    def __init__(self, pids: Sequence[int] | None = None, pss: bool = True, root: int | None = None) -> None:
        self._pids, self._pss, self._root = pids, pss, root
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._tree: list[int] = []
        self._listed = 0.0

    def __enter__(self) -> Self:
        self.idle = self.peak = self._sample()
        self._thread.start()
        self._began = time.perf_counter()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.perf_counter() - self._began
        self._over.set()
        self._thread.join()

    @property
    def above_idle(self) -> Memory:
        return Memory(*map(operator.sub, self.peak, self.idle))

    def _follow(self) -> None:
        while not self._over.wait(SAMPLE_SECONDS):
            self.peak = Memory(*map(max, self.peak, self._sample()))

    def _sample(self) -> Memory:
        if self._pids is None and time.monotonic() - self._listed > 10 * SAMPLE_SECONDS:
            root = psutil.Process(self._root)
            self._tree = [process.pid for process in (root, *root.children(recursive=True))]
            self._listed = time.monotonic()
        pids = self._pids or self._tree
        pss = sum(proc_bytes(pid, "smaps_rollup", "Pss") for pid in pids) if self._pss else 0
        return Memory(
            pss, *(sum(proc_bytes(pid, "status", own) for pid in pids) for own in ("RssAnon", "VmRSS"))
        )


def compile_bytecode() -> None:
    """pip has done this for the peers. A checkout lacks it where PYTHONDONTWRITEBYTECODE is set."""
    for package in pregel, algorithms:
        compileall.compile_dir(Path(package.__file__).parent, quiet=2)
