"""Operations on a graph with one float column, beside ingesting that graph, and beside igraph."""

import functools
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.graphs import kronecker
from benchmarks.measuring import cached, cached_kronecker, read_edges
from benchmarks.peers import ITERATIONS
from benchmarks.racing import Bench, Times, timed
from benchmarks.session import Session

GROUPS = 1000
IGRAPH_SCALE = 20  # At scale 22 it takes minutes to build its graph.


def run(bench: Bench, session: Session) -> None:
    warnings.filterwarnings("ignore", ".* are stale")
    times = _race(
        bench, session, bench.scale, with_igraph=bench.scale <= IGRAPH_SCALE and "igraph" in bench.peers
    )
    for work in "subgraph", "contract":
        bench.compare(f"`{work}`", times[work], "ingesting the graph", times["ingest"], 1)
    bench.compare("`append` of 1% more edges", times["append"], "ingesting the graph", times["ingest"], 2)
    bench.compare("PageRank's call with `store`", times["store"], "without", times["pagerank"], 1 / 1.2)
    bench.compare("PageRank beside a column", times["pagerank"], "on the bare graph", times["bare"], None)
    if "igraph" in bench.peers:
        scale = min(bench.scale, IGRAPH_SCALE)
        times = times if scale == bench.scale else _race(bench, session, scale, with_igraph=True)
        for work in "subgraph", "contract":
            bench.compare(f"`{work}`, scale {scale}", times[work], "igraph", times[f"igraph {work}"], 1)


def _race(bench: Bench, session: Session, scale: int, with_igraph: bool) -> dict[str, Times]:
    """The filter keeps half the edges, and the contraction sums the column between random groups."""
    client, bare = session.client, cached_kronecker(scale, bench.cache)
    sources, targets = read_edges(bare)
    random, vertices = np.random.default_rng(1), int(max(sources.max(), targets.max())) + 1
    amounts, groups = random.random(len(sources)), random.integers(GROUPS, size=vertices)
    kept = int(np.count_nonzero(amounts >= 0.5))
    pairs = int(np.count_nonzero(np.bincount(groups[sources] * GROUPS + groups[targets])))

    def write(columns: list[Any], path: Path) -> None:
        pq.write_table(pa.table(columns, ["source", "target", "amount"]), path, use_dictionary=False)

    # The new edges lead from new vertices to old ones.
    count = len(sources) // 100
    more = [vertices + np.arange(count) // 10, np.arange(count) * 7919 % vertices, random.random(count)]
    file = cached(
        f"amounts-{scale}.parquet", functools.partial(write, [sources, targets, amounts]), bench.cache
    )
    extra = cached(f"more-amounts-{scale}.parquet", functools.partial(write, more), bench.cache)

    def made(edges: int, method: Any, /, *arguments: Any, **options: Any) -> float:
        seconds, graph = timed(lambda: method(*arguments, **options))
        assert graph.edges == edges
        return seconds

    def ingest() -> float:
        seconds = made(len(sources), client.ingest, file, "amounts", edge_columns="amount", replace=True)
        client.join("amounts", pa.table({"vertex": np.arange(vertices), "group": groups}))
        return seconds

    def rank(graph: str, **options: Any) -> float:
        session.run("pagerank", graph, iterations=0)  # Each contender finds its graph verified and mapped.
        return session.run("pagerank", graph, iterations=ITERATIONS, **options).wall

    part = functools.partial
    contenders = {
        "ingest": ingest,
        "subgraph": part(made, kept, client.subgraph, "amounts", "made", edges="amount >= 0.5", replace=True),
        "contract": part(
            made, pairs, client.contract, "amounts", "made", "group", {"amount": "sum"}, replace=True
        ),
    }
    if with_igraph:
        contenders |= _igraph(sources, targets, amounts, groups, kept, pairs)
    if scale == bench.scale:
        contenders |= {
            "bare": part(rank, session.stored(kronecker, scale)),
            "pagerank": part(rank, "amounts"),
            "store": part(rank, "amounts", store="rank"),
            "append": part(made, len(sources) + count, client.append, "amounts", extra),
        }
    times = bench.race(contenders)
    client.delete_graph("amounts"), client.delete_graph("made")
    return times


def _igraph(sources: Any, targets: Any, amounts: Any, groups: Any, kept: int, pairs: int) -> dict[str, Any]:
    """Its graph is in memory beforehand, numpy evaluates the filter, and its copy to contract is free."""
    import igraph

    graph = igraph.Graph(len(groups), np.column_stack([sources, targets]), directed=True)
    graph.es["amount"] = amounts.tolist()

    def subgraph() -> float:
        seconds, made = timed(lambda: graph.subgraph_edges(np.flatnonzero(amounts >= 0.5).tolist(), False))
        assert made.ecount() == kept
        return seconds

    def contract() -> float:
        copy, mapping = graph.copy(), groups.tolist()
        seconds, _ = timed(lambda: (copy.contract_vertices(mapping), copy.simplify(True, False, "sum")))
        assert copy.ecount() == pairs
        return seconds

    return {"igraph subgraph": subgraph, "igraph contract": contract}
