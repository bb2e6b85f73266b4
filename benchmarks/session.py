"""A client on Ray, with a home whose graphs are kept from one run of the benchmarks to the next."""

import functools
import hashlib
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import pregel
from benchmarks import graphs
from benchmarks.measuring import cached_graph
from benchmarks.racing import timed
from pregel import Job, PregelClient

TINY_SCALE = 10


class Run(NamedTuple):
    job: Job
    wall: float  # the whole call of `client.run`
    column: NDArray[Any]  # the result's first, by key, with -1 for null; empty if it holds no numbers


class Session:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self.home = cache.absolute() / f"home-{_ingest_digest()}"
        for stale in set(cache.absolute().glob("home-*")) - {self.home}:
            shutil.rmtree(stale)

    @functools.cached_property
    def client(self) -> PregelClient:
        return PregelClient(home=self.home, engine="ray")

    @functools.cached_property
    def threads(self) -> int:
        """How many a job gets, and so how many a peer must get."""
        job = self.run("inbound-count", self.stored(graphs.kronecker, TINY_SCALE)).job
        return sum(worker.threads for worker in job.workers)

    def close(self) -> None:
        if client := vars(self).pop("client", None):
            client.close()

    def stored(self, make: Callable[[int], graphs.Edges], size: int, **options: Any) -> str:
        """The name of this graph, which is made and ingested if it is not there."""
        return self.ingested(cached_graph(make, size, self._cache), **options)

    def ingested(self, file: Path, **options: Any) -> str:
        if file.stem not in {graph.name for graph in self.client.graphs()}:
            self.client.ingest(file, **options)
        return file.stem

    def run(self, program: Any, graph: str, **options: Any) -> Run:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*(it reached max_supersteps|quadratic|in one group)")
            wall, result = timed(lambda: self.client.run(program, graph, **options))
        assert result.job.compiled
        cells = result.to_arrow().sort_by("vertex")[1]
        column = cells.fill_null(-1).to_numpy() if pa.types.is_primitive(cells.type) else np.zeros(0)
        self.client.delete_job(result.job)
        return Run(result.job, wall, column)

    def restart(self, program: Any, **options: Any) -> Job:
        """Starts new workers, which have loaded this program and have seen no graph but a tiny one."""
        self.close()
        return self.run(program, self.stored(graphs.kronecker, TINY_SCALE), **options).job


def _ingest_digest() -> str:
    """Changes with the code that stores a graph, so that a kept graph is what an ingest would write now."""
    package = Path(pregel.__file__).parent
    files = sorted(file for folder in ("graph", "ingest") for file in (package / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]
