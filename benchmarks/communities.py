"""The quality of `leiden` and `louvain` beside networkx and igraph, and their speed on a large graph."""

import functools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igraph
import networkit as nk
import networkx as nx
import numpy as np

from benchmarks import graphs, peers
from benchmarks.measuring import cached_graph, read_edges
from benchmarks.racing import Bench, timed
from benchmarks.session import Session

REAL = {
    "Wikispeedia": "graphs/wikispeedia-links.tsv",
    "Gnutella": "graphs/p2p-Gnutella08.txt",
    "Latgalian": "wiki/ltgwiki-*.xml*",
}


def lfr(vertices: int) -> graphs.Edges:
    """Lancichinetti, Fortunato and Radicchi's graph, with 20 edges a vertex, 40% of them between groups."""
    nk.setSeed(1, False)
    generator = nk.generators.LFRGenerator(vertices)
    generator.generatePowerlawDegreeSequence(40, 400, -2)
    generator.generatePowerlawCommunitySizeSequence(400, 2000, -1)
    generator.setMu(0.4)
    ends = np.fromiter(generator.generate().iterEdges(), (np.int64, 2)).T
    return graphs.tidy(ends.min(axis=0), ends.max(axis=0))


def run(bench: Bench, session: Session) -> None:
    peers.use_threads(session.threads)
    rows = []
    for title, name in small_graphs(session):
        view = nx.Graph(session.client.to_networkx(name).edges())
        view.remove_edges_from(list(nx.selfloop_edges(view)))
        theirs = np.mean(
            [
                nx.community.modularity(view, nx.community.louvain_communities(view, seed=seed))
                for seed in range(3)
            ]
        )
        ours = (session.run(algorithm, name).job.summary["modularity"] for algorithm in ("leiden", "louvain"))
        rows.append([title, f"{theirs:.4f}", *(f"{own / theirs:.3f}" for own in ours)])
    bench.table(["Graph", "networkx's modularity", "`leiden` over that", "`louvain` over that"], rows)
    _race(bench, session, 500_000 >> 22 - bench.scale)


def small_graphs(session: Session) -> Iterator[tuple[str, str]]:
    data = os.environ.get("PREGEL_TEST_DATA")
    for title, pattern in REAL.items():
        for file in sorted(Path(data).glob(pattern))[:1] if data else ():
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "most links")  # A small wiki has many red links.
                session.client.ingest(file, name=title, replace=True)
            yield title, title
    yield "LFR", session.stored(lfr, 5000, undirected=True)


def _race(bench: Bench, session: Session, vertices: int) -> None:
    """Peers get the ids sorted by degree."""
    name, edges = (
        session.stored(lfr, vertices, undirected=True),
        read_edges(cached_graph(lfr, vertices, bench.cache)),
    )
    ids = np.argsort(np.argsort(-np.bincount(np.concatenate(edges)), kind="stable"))
    sources, targets = graphs.tidy(ids[edges[0]], ids[edges[1]])
    theirs, other = (
        igraph.Graph(len(ids), np.column_stack([sources, targets])),
        nk.GraphFromCoo((sources, targets), len(ids)),
    )
    quality = {}

    def ours() -> float:
        job = session.run("leiden", name).job
        quality["pregel's `leiden`"] = job.summary["modularity"]
        return job.timings.compute

    def rival(title: str, find: Callable[[], Any], modularity: Callable[[Any], float]) -> float:
        seconds, found = timed(find)
        quality[title] = modularity(found)
        return seconds

    rivals = {
        "igraph's Leiden": (lambda: theirs.community_leiden("modularity"), lambda found: found.modularity),
        "NetworKit's PLM": (
            lambda: nk.community.PLM(other).run().getPartition(),
            lambda found: nk.community.Modularity().getQuality(found, other),
        ),
    }
    times = bench.race(
        {"ours": ours} | {title: functools.partial(rival, title, *own) for title, own in rivals.items()}
    )
    for title, target in zip(rivals, (1, 0.8), strict=True):
        bench.compare(f"`leiden`, {len(sources):,} edges", times["ours"], title, times[title], target)
    bench.table(["On that graph", "Modularity"], [[title, f"{own:.4f}"] for title, own in quality.items()])
