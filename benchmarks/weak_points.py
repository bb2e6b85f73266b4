"""`bridges` and `k-truss` beside igraph, on a Kronecker graph and on graphs of high diameter.

Only the computation is timed on each side. igraph gets the Kronecker graph's ids sorted by degree, and a
grid's in rows. Its Python package has no trussness, so that race needs its C library, in version 1 with
64-bit integers. The environment variable IGRAPH names that file: lib/libigraph.so in conda-forge's `igraph`.
"""

import os
import subprocess
import sys
from collections.abc import Callable

import igraph
import numpy as np
from numpy.typing import NDArray

from benchmarks import graphs, igraph_trussness
from benchmarks.algorithms import same_components
from benchmarks.measuring import cached_graph, read_edges
from benchmarks.racing import Bench, timed
from benchmarks.session import Session
from pregel import Result

# These are scales below the full graph. igraph's trussness takes minutes on a larger one.
BRIDGES_SMALLER, TRUSS_SMALLER = 4, 8


class Subject:
    """One graph, stored and as igraph takes it. `ids` has igraph's id for each key."""

    def __init__(
        self, bench: Bench, session: Session, make: Callable[[int], graphs.Edges], size: int
    ) -> None:
        self.session, self.name = session, session.stored(make, size, undirected=True)
        edges = read_edges(cached_graph(make, size, bench.cache))
        self.ids = np.arange(graphs.size_of(edges))
        if make is graphs.simple_kronecker:
            self.ids = np.argsort(np.argsort(-np.bincount(np.concatenate(edges)), kind="stable"))
        self.codes = np.sort(self.coded(*edges))
        self.pairs = np.column_stack([self.codes >> 32, self.codes & 0xFFFFFFFF])
        self.title = f"{make.__name__.replace('_', ' ')}, {len(self.pairs):,} edges"

    def coded(self, sources: NDArray[np.int64], targets: NDArray[np.int64]) -> NDArray[np.int64]:
        """One integer for each edge, which does not depend on its direction."""
        ends = self.ids[sources], self.ids[targets]
        return np.minimum(*ends) << 32 | np.maximum(*ends)

    def places(self, result: Result, table: str) -> NDArray[np.intp]:
        """igraph's id for the edge in each row of a table."""
        rows = result.tables[table]
        return self.codes.searchsorted(self.coded(rows["source"].to_numpy(), rows["target"].to_numpy()))

    def seconds(self, algorithm: str) -> float:
        return self.session.run(algorithm, self.name).job.timings.compute


def run(bench: Bench, session: Session) -> None:
    if not bench.algorithms or "bridges" in bench.algorithms:
        for make, size in (
            (graphs.simple_kronecker, bench.scale - BRIDGES_SMALLER),
            (graphs.grid, bench.grid),
            (graphs.path, bench.grid**2),
        ):
            _bridges(bench, Subject(bench, session, make, size))
    if not bench.algorithms or "k-truss" in bench.algorithms:
        if not (library := os.environ.get("IGRAPH")):
            bench.notes.append("`k-truss` was left out, because IGRAPH does not name igraph's C library.")
            return
        for make, size in (
            (graphs.simple_kronecker, bench.scale - TRUSS_SMALLER),
            (graphs.grid, bench.grid),
            (graphs.triangular_grid, bench.grid),
        ):
            _truss(bench, Subject(bench, session, make, size), library)


def _bridges(bench: Bench, subject: Subject) -> None:
    result = subject.session.client.run("bridges", subject.name)
    rows, bridges = result.to_arrow().sort_by("vertex"), np.sort(subject.places(result, "bridges"))
    subject.session.client.delete_job(result.job)

    def theirs() -> float:
        """Removing the bridges is not timed. The graph is new, as igraph remembers if it is connected."""
        graph = igraph.Graph(len(subject.ids), subject.pairs)
        searching, (edges, points) = timed(lambda: (graph.bridges(), graph.articulation_points()))
        graph.delete_edges(edges)
        labelling, parts = timed(graph.connected_components)
        np.testing.assert_array_equal(bridges, np.sort(edges))
        np.testing.assert_array_equal(np.sort(subject.ids[rows["articulation"].to_numpy()]), np.sort(points))
        same_components(np.array(parts.membership)[subject.ids], rows["component"].to_numpy())
        return searching + labelling

    times = bench.race({"pregel": lambda: subject.seconds("bridges"), "igraph": theirs})
    bench.compare(f"`bridges`, {subject.title}", times["pregel"], "igraph", times["igraph"], 1)


def _truss(bench: Bench, subject: Subject, library: str) -> None:
    result = subject.session.client.run("k-truss", subject.name)
    places = subject.places(result, "edges")
    found = result.tables["edges"]["truss"].to_numpy()[places.argsort()]
    np.testing.assert_array_equal(np.sort(places), np.arange(len(subject.pairs)))
    subject.session.client.delete_job(result.job)

    def theirs() -> float:
        seconds, expected = _trussness(library, subject.pairs, len(subject.ids))
        np.testing.assert_array_equal(found, expected)
        return seconds

    times = bench.race({"pregel": lambda: subject.seconds("k-truss"), "igraph": theirs})
    bench.compare(f"`k-truss`, {subject.title}", times["pregel"], "igraph in C", times["igraph"], 1)


def _trussness(library: str, pairs: NDArray[np.int64], size: int) -> tuple[float, NDArray[np.int64]]:
    """igraph's time, and its answer for each edge."""
    command = [sys.executable, "-I", igraph_trussness.__file__, library, str(size)]
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # as for the other peers
    output = subprocess.check_output(command, input=pairs.tobytes(), env=environment)
    return float(np.frombuffer(output, np.float64, 1)[0]), np.frombuffer(output, np.int64, offset=8)
