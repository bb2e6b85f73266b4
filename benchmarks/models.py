"""Edge functions, priorities, neighbourhoods, arrays and gather-apply-scatter, each beside its best rival.

The graphs here are undirected, and weigh from 1 to 255, as those that GAP makes for itself do.
"""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import graphs
from benchmarks.gap import Gap
from benchmarks.id_orders import IdOrder, id_orders
from benchmarks.measuring import cached, cached_graph, read_edges
from benchmarks.peers import ITERATIONS, matrix_of
from benchmarks.racing import Bench, Times, timed
from benchmarks.session import Session
from benchmarks.summed_arrays import PRODUCTS, WIDTH, SumArrays

GAS_PAGERANK = str(Path(__file__).parents[1] / "examples" / "gas_pagerank.py")
DELTAS = {"kronecker": (1, 2, 4, 16), "grid": (128, 512, 2048, 8192)}  # GAP is timed with the best of these


def run(bench: Bench, session: Session) -> None:
    contest, scale = _Contest(bench, session), bench.scale - 2
    if bench.gap:
        contest.shortest_paths(graphs.kronecker, scale, 0.33)
        contest.shortest_paths(graphs.grid, bench.grid, 0.25)
        contest.triangles(scale)
        contest.uniform_pagerank(bench.scale)
    contest.clique(2 * bench.grid)
    contest.weighted_pagerank(scale)
    contest.gather_apply_scatter(bench.scale)
    contest.arrays(scale)
    contest.star(10 * bench.grid**2)


class _Contest:
    def __init__(self, bench: Bench, session: Session) -> None:
        self._bench, self._session = bench, session

    def shortest_paths(self, make: Callable[[int], graphs.Edges], size: int, target: float) -> None:
        file = self._weighted(make, size)
        source = 0 if make is graphs.grid else int(np.random.default_rng(1).choice(read_edges(file)[0]))
        distances = self._session.run("sssp", file.stem, source=source).column
        trials = {
            f"{name}, delta {delta}": functools.partial(gap.sssp, distances, source, delta)
            for (name, gap), delta in itertools.product(self._gaps(file, True).items(), DELTAS[make.__name__])
        }
        self._beside_best(
            f"sssp, {make.__name__} {size}",
            self._ours("sssp", file.stem, source=source),
            "GAP",
            trials,
            target,
        )

    def triangles(self, scale: int) -> None:
        file = self._weighted(graphs.kronecker, scale)
        total = self._session.run("triangle-count", file.stem).job.summary["triangles"]
        trials = {
            name: functools.partial(gap.triangles, total) for name, gap in self._gaps(file, False).items()
        }
        self._beside_best(
            f"Triangles, kronecker {scale}", self._ours("triangle-count", file.stem), "GAP", trials, 1
        )

    def clique(self, size: int) -> None:
        file = self._weighted(graphs.clique, size)
        ours, upper = self._session.run("triangle-count", file.stem).column, matrix_of(*read_edges(file))
        whole = upper + upper.T

        def product() -> float:
            """The product with one triangle of the matrix does half the work of its square."""
            seconds, triangles = timed(lambda: ((whole @ upper) * whole).sum(axis=1))
            np.testing.assert_array_equal(triangles, ours)
            return seconds

        self._beside_best(
            f"Triangles, clique of {size}",
            self._ours("triangle-count", file.stem),
            "scipy",
            {"matrix product": product},
            1,
        )

    def uniform_pagerank(self, scale: int) -> None:
        """With no hubs, sorting the ids by degree gains GAP nothing."""
        assert self._bench.gap
        file = cached_graph(graphs.uniform, scale, self._bench.cache)
        graph = self._session.ingested(file)
        ranks = self._session.run("pagerank", graph, iterations=ITERATIONS).column
        gap = Gap(self._bench.gap, id_orders(file)[0], self._session.threads, True, False)
        ours = self._ours("pagerank", graph, iterations=ITERATIONS)
        trials: dict[str, Callable[[], float]] = {"huge pages": functools.partial(gap.pagerank, ranks)}
        self._beside_best(f"PageRank, uniform {scale}", ours, "GAP", trials, 1.5)

    def weighted_pagerank(self, scale: int) -> None:
        graph = self._weighted(graphs.kronecker, scale).stem
        plain, weighted = (
            self._ours("pagerank", graph, iterations=ITERATIONS, weighted=own) for own in (False, True)
        )
        self._beside_best(
            f"Weighted PageRank, kronecker {scale}", weighted, "pregel", {"unweighted": plain}, 0.7
        )

    def gather_apply_scatter(self, scale: int) -> None:
        """A tolerance below zero keeps every vertex awake."""
        graph = self._session.stored(graphs.kronecker, scale)
        rounds = self._ours(GAS_PAGERANK, graph, tolerance=-1, max_supersteps=ITERATIONS)
        built_in = self._ours("pagerank", graph, iterations=ITERATIONS)
        self._beside_best(
            "PageRank by gather-apply-scatter", rounds, "pregel", {"built in": built_in}, 1 / 1.3
        )

    def arrays(self, scale: int) -> None:
        file = self._weighted(graphs.kronecker, scale)
        ours = self._session.run(SumArrays(), file.stem).column

        def products(order: IdOrder, matrix: Any) -> float:
            start = np.argsort(order.ids).astype(float).repeat(WIDTH).reshape(-1, WIDTH)
            seconds, dense = timed(
                lambda: functools.reduce(lambda so_far, _: matrix @ so_far, range(PRODUCTS), start)
            )
            np.testing.assert_allclose(dense[order.ids, -1], ours, rtol=1e-9)
            return seconds

        halves = {order.name: (order, matrix_of(*order.edges())) for order in id_orders(file)}
        trials = {
            name: functools.partial(products, order, half + half.T) for name, (order, half) in halves.items()
        }
        self._beside_best(
            f"Summing {WIDTH} floats, kronecker {scale}",
            self._ours(SumArrays(), file.stem),
            "scipy",
            trials,
            1,
        )

    def star(self, leaves: int) -> None:
        graph = self._weighted(graphs.star, leaves).stem
        one, two = (
            self._ours(GAS_PAGERANK, graph, tolerance=-1, max_supersteps=5, threads=count) for count in (1, 2)
        )
        self._beside_best(
            f"Gathering on a star of {leaves:,}, two threads", two, "pregel", {"one thread": one}, 1.5
        )

    def _weighted(self, make: Callable[[int], graphs.Edges], size: int) -> Path:
        """A file with each edge once, which has been ingested under its own name."""

        def write(path: Path) -> None:
            edges = make(size)
            edges = graphs.tidy(np.minimum(*edges), np.maximum(*edges))
            weights = np.random.default_rng(1).integers(1, 256, len(edges[0]))
            pq.write_table(pa.table([*edges, weights], ["source", "target", "weight"]), path)

        file = cached(f"{make.__name__}-{size}-weighted.parquet", write, self._bench.cache)
        self._session.ingested(file, undirected=True)
        return file

    def _ours(self, program: Any, graph: str, **options: Any) -> Callable[[], float]:
        def compute() -> float:
            return self._session.run(program, graph, **options).job.timings.compute

        compute()
        return compute

    def _gaps(self, file: Path, weighted: bool) -> dict[str, Gap]:
        """A grid's own ids keep neighbours close together, which suits GAP better than sorting them."""
        assert self._bench.gap
        names = {"shuffled": "as given"}
        return {
            names.get(order.name, order.name): Gap(
                self._bench.gap, order, self._session.threads, True, True, weighted
            )
            for order in id_orders(file)
        }

    def _beside_best(
        self,
        work: str,
        ours: Callable[[], float],
        rival: str,
        trials: dict[str, Callable[[], float]],
        target: float,
    ) -> None:
        times: dict[str, Times] = self._bench.race({"ours": ours} | trials, list(trials))
        best = min(trials, key=lambda variant: times[variant].median)
        self._bench.compare(work, times["ours"], f"{rival} ({best})", times[best], target)
