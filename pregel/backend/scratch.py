"""The temporary homes in which converted graphs are stored, apart from the user's own."""

import collections
import contextlib
import functools
import itertools
import multiprocessing.util
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pregel import storage
from pregel.backend.adjacency import EdgeArrays
from pregel.backend.graph import UNWEIGHTED, Weights
from pregel.client import Graph, PregelClient
from pregel.graph.table import GraphKind
from pregel.ingest import memory

NEVER = 1e9  # seconds between checkpoints, since nobody could resume a job from this home


class StoredCopy:
    """A graph in a scratch home, which is deleted when nothing refers to this any more."""

    def __init__(self, home: "ScratchHome", name: str, weights: Weights) -> None:
        self.home, self.name, self._values = home, name, weights.values

    def has_weights(self, weights: Weights) -> bool:
        return weights.values is None or (
            self._values is not None and np.array_equal(weights.values, self._values)
        )


class ScratchHome:
    def __init__(self, **settings: int) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pregel-networkx-")).resolve()
        self._cleanup = contextlib.ExitStack()
        self._cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._cleanup.enter_context(storage.disposable(self.folder))
        # Unlike atexit's handlers, this one runs in the workers of multiprocessing, and never in a fork.
        multiprocessing.util.Finalize(None, self._cleanup.close, exitpriority=0)
        # The empty URL overrides any in the user's settings.
        given: dict[str, Any] = {"engine": "inline", "checkpoint_seconds": NEVER, **settings}
        self.client = self._cleanup.enter_context(PregelClient("", home=self.folder, **given))
        self._names = map(str, itertools.count())
        self._unused: collections.deque[str] = collections.deque()

    def store(self, adjacency: EdgeArrays, weights: Weights, directed: bool, multigraph: bool) -> StoredCopy:
        """A node's key is its position."""
        edges = {"source": pa.array(adjacency.sources), "target": pa.array(adjacency.targets)}
        if weights.values is not None:
            edges["weight"] = pa.array(weights.values)
        vertices, name = pa.array(np.arange(len(adjacency.nodes))), next(self._names)
        table = memory.with_vertices(edges, vertices, GraphKind(directed, multigraph, origin="networkx"))
        file = self.folder / f"{name}.parquet"
        try:
            self.client.ingest(memory.save(table, file), name, columns=list(edges))
        finally:
            file.unlink(missing_ok=True)
        copy = StoredCopy(self, name, weights)
        # The garbage collector may run inside a transaction of the job store, so deletion is deferred.
        weakref.finalize(copy, self._unused.append, name)
        return copy

    def store_undirected(self, edges: pa.Table, vertices: pa.Table, record: Graph) -> StoredCopy:
        """Stores the tables of that graph, with their keys and columns, as an undirected graph."""
        self.delete_unused()
        kind, name = GraphKind(False, record.multigraph, origin="networkx"), next(self._names)
        cells = dict(zip(edges.column_names, edges.columns, strict=True))
        table = memory.with_vertices(cells, vertices["vertex"].combine_chunks(), kind)
        columns = ["source", "target", "weight"] if record.weighted else ["source", "target"]
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            file = memory.save(table, Path(folder, "edges.parquet"))
            options = {"vertices": vertices} if record.vertex_columns else {}
            self.client.ingest(file, name, columns=list(columns), edge_columns=["*"], **options)
        copy = StoredCopy(self, name, UNWEIGHTED)
        weakref.finalize(copy, self._unused.append, name)
        return copy

    def delete_unused(self) -> None:
        while True:
            try:
                name = self._unused.popleft()
            except IndexError:
                return
            self.client.delete_graph(name)


def scratch_home(for_small_graphs: bool) -> ScratchHome:
    """Small graphs have a home of their own, in which each has one partition."""
    return _home_of(os.getpid(), for_small_graphs)


@functools.cache
def _home_of(process: int, for_small_graphs: bool) -> ScratchHome:
    """A fork has none of its parent's threads, and so needs a client of its own."""
    return ScratchHome(partitions=1, workers=1) if for_small_graphs else ScratchHome()
