"""`leiden` with the constant Potts model beside igraph's Leiden, at several resolutions."""

import statistics

import igraph
import numpy as np
from numpy.typing import NDArray

from benchmarks.communities import lfr, small_graphs
from benchmarks.racing import Bench, timed
from benchmarks.session import Session

RESOLUTIONS = (0.001, 0.01, 0.1)
PLANTED_VERTICES = 100_000  # at the full scale of 22


def run(bench: Bench, session: Session) -> None:
    """The speed target is for the large graph. On small ones, the supersteps cost more than the edges."""
    planted = session.stored(lfr, max(PLANTED_VERTICES << bench.scale >> 22, 5000), undirected=True)
    rows = []
    for title, name, target in [*((*own, None) for own in small_graphs(session)), ("LFR", planted, 1)]:
        network = _simple_graph(session, name)
        work = f"{title}, {network.ecount():,} edges"
        ratios = [_race(bench, session, name, network, work, own, target) for own in RESOLUTIONS]
        rows.append([work, *(f"{ratio:.3f}{'' if ratio >= 0.99 else ', missed'}" for ratio in ratios)])
    bench.table(["Our quality over igraph's", *(f"Resolution {own}" for own in RESOLUTIONS)], rows)


def _simple_graph(session: Session, name: str) -> igraph.Graph:
    """The vertices are in the order of the keys. Loops are left out, since every partition has them."""
    keys, edges = session.client.vertices(name)["vertex"].to_numpy(), session.client.edges(name)
    ids = {key: id for id, key in enumerate(sorted(keys))}
    ends = [[ids[key] for key in edges[end].to_numpy()] for end in ("source", "target")]
    return igraph.Graph(len(keys), np.column_stack(ends)).simplify()


def _race(
    bench: Bench,
    session: Session,
    name: str,
    network: igraph.Graph,
    work: str,
    resolution: float,
    target: float | None,
) -> float:
    """Returns our mean quality over igraph's. igraph gets the ids sorted by degree."""
    by_degree = network.permute_vertices(np.argsort(np.negative(network.degree()), kind="stable").tolist())
    our_edges, their_edges = np.array(network.get_edgelist()), np.array(by_degree.get_edgelist())
    our_quality: list[float] = []
    their_quality: list[float] = []

    def ours() -> float:
        options = {"objective": "cpm", "resolution": resolution, "seed": len(our_quality)}
        result = session.client.run("leiden", name, **options)
        names = result.to_arrow().sort_by("vertex")["community"].to_numpy()
        our_quality.append(_quality(our_edges, np.unique(names, return_inverse=True)[1], resolution))
        session.client.delete_job(result.job)
        return result.job.timings.compute

    def theirs() -> float:
        seconds, found = timed(lambda: by_degree.community_leiden("CPM", resolution=resolution))
        their_quality.append(_quality(their_edges, np.array(found.membership), resolution))
        return seconds

    times = bench.race({"ours": ours, "theirs": theirs})
    bench.compare(
        f"`leiden`, `cpm` at {resolution}, {work}", times["ours"], "igraph", times["theirs"], target
    )
    return statistics.mean(our_quality) / statistics.mean(their_quality)


def _quality(edges: NDArray[np.int64], labels: NDArray[np.int64], resolution: float) -> float:
    sizes, inside = np.bincount(labels), np.count_nonzero(labels[edges[:, 0]] == labels[edges[:, 1]])
    return float(inside - resolution * (sizes * (sizes - 1) // 2).sum())
