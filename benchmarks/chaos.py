"""Kills a part of a cluster at a random moment of each of many jobs, and checks every answer.

    make seaweedfs; unshare --map-root-user --net .venv/bin/python -m benchmarks.chaos [KILLS] [SEED]

A server coordinates three nodes that share no files, and keeps everything in S3. What is killed is a worker,
a node, the server or the store, each as often as the others. Every answer must have the bits of an
undisturbed run on one thread, which networkx or DuckDB confirms.

Much of the time goes into waiting for the store to start again, so runs with other seeds can share a machine.
"""

import collections
import contextlib
import itertools
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import httpx
import networkx as nx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import pregel
from benchmarks.graphs import kronecker, tidy
from benchmarks.listed_messages import ROUNDS
from benchmarks.summed_arrays import PRODUCTS
from pregel import PregelClient
from tests.rigs.nodes import HEAD, Nodes, make_bridge
from tests.rigs.store import BUCKET, Store

EXAMPLES = Path(__file__).parents[1] / "examples"
PATIENCE_SECONDS = 600
TAIL = 150  # a path hung on the graph, so that components and k-core take many supersteps
VICTIMS = "worker", "node", "server", "store"
WORKERS_AND_THREADS = (1, 1), (1, 2), (2, 1), (3, 2)
LONG = "pagerank", "removals", "on_edge and priority", "gather-apply-scatter"  # These checkpoint less often.
IN_A_CALL = "ray::ActorProcess.", "ray::_attempt"  # Ray names a process after the call that it is in.

# The search for these rings is long, since their sum is known only at the end, but it keeps few of them.
RING = "(a)-[w]->(b)-[x]->(c)-[y]->(d)-[z]->(a)"
LIGHT = "a < b AND a < c AND a < d AND w.weight + x.weight + y.weight + z.weight = 100"
LIGHT_RINGS = """
    WITH half AS (
        SELECT w.source AS first, w.target AS middle, x.target AS last, w.weight + x.weight AS weight
        FROM edges w JOIN edges x ON w.target = x.source WHERE w.weight + x.weight < 100
    )
    SELECT there.first AS a, there.middle AS b, back.first AS c, back.middle AS d
    FROM half there JOIN half back
    ON there.last = back.first AND back.last = there.first AND there.weight = 100 - back.weight
    WHERE a < b AND a < c AND a < d AND b <> d ORDER BY ALL"""


class Job(NamedTuple):
    program: str  # or the pattern to match
    params: dict[str, Any]
    is_right: Callable[[Any], bool]  # It takes the matches, a result's tables, or else its dict.
    shapes: Sequence[tuple[int, int]] = WORKERS_AND_THREADS[1::2]


def jobs_on(graph: nx.DiGraph, edges: pa.Table) -> dict[str, Job]:
    """The first four run on every shape of workers. The rest use, between them, each part of each model."""
    simple, source = nx.Graph(graph), max(graph, key=graph.out_degree)
    ranks = nx.pagerank(graph, weight=None, tol=1e-16, max_iter=1000)
    components = {vertex: min(part) for part in nx.weakly_connected_components(graph) for vertex in part}
    strong = {vertex: min(part) for part in nx.strongly_connected_components(graph) for vertex in part}
    distances = nx.single_source_dijkstra_path_length(graph, source)
    links = nx.to_scipy_sparse_array(graph, sorted(graph), weight=None)
    sums = np.arange(len(graph), dtype=float)
    for _ in range(PRODUCTS):
        sums = np.where(links.sum(axis=0), links.T @ sums, sums)
    either = nx.to_scipy_sparse_array(simple, sorted(graph), weight=None)
    shared = (either @ either).toarray() * (either.toarray() + np.eye(len(graph)) == 0)

    def are_ranks(found: dict[int, float]) -> bool:
        total = sum(found.values())
        return max(abs(rank / total - ranks[vertex]) for vertex, rank in found.items()) < 1e-12

    def are_good_communities(found: dict[int, int]) -> bool:
        ours, theirs = nx.utils.groups(found).values(), nx.community.louvain_communities(simple, None, seed=1)
        quality, wanted = (nx.community.modularity(simple, own, weight=None) for own in (ours, theirs))
        return quality >= 0.97 * wanted and all(nx.is_connected(simple.subgraph(own)) for own in ours)

    def has_each_edge_once_a_round(tables: dict[str, pa.Table]) -> bool:
        rows = sorted(zip(*tables["deliveries"].to_pydict().values(), strict=True))
        return rows == [(round, *edge) for round in range(1, ROUNDS + 1) for edge in sorted(graph.edges)]

    def are_light_rings(found: pa.Table) -> bool:
        expected = duckdb.connect().register("edges", edges).sql(LIGHT_RINGS).fetchall()
        return bool(expected) and sorted(zip(*found.to_pydict().values(), strict=True)) == expected

    return {
        "match": Job(RING, {"where": LIGHT}, are_light_rings, WORKERS_AND_THREADS),
        "pagerank": Job("pagerank", {"iterations": 200}, are_ranks, WORKERS_AND_THREADS),
        "steps and Sets": Job("strongly-connected-components", {}, strong.__eq__, WORKERS_AND_THREADS),
        "removals": Job("peeling", {}, nx.core_number(simple).__eq__, WORKERS_AND_THREADS),
        "on_edge and priority": Job(
            "sssp",
            {"source": source},
            lambda found: all(found[v].distance == distances.get(v) for v in graph),
        ),
        "edges_of and Sums": Job("triangle-count", {}, nx.triangles(simple).__eq__),
        "arrays": Job(
            "summed-arrays", {}, lambda found: np.allclose([found[v] for v in sorted(graph)], sums)
        ),
        "add_edge": Job(
            "friends-of-friends", {}, lambda found: found == dict(enumerate((shared >= 2).sum(axis=1)))
        ),
        "gather-apply-scatter": Job("gas-pagerank", {"tolerance": 1e-13}, are_ranks),
        "asynchronous": Job(
            "greedy-coloring", {}, lambda found: all(found[a] != found[b] for a, b in graph.edges)
        ),
        "contraction": Job("leiden", {}, are_good_communities),
        "Table": Job("listed-messages", {}, has_each_edge_once_a_round),
        "partitions": Job("partition-components", {}, components.__eq__),
    }


class Cluster:
    """The store, the nodes and the server. Each is started again after it has been killed."""

    def __init__(self, folder: Path, held: contextlib.ExitStack) -> None:
        make_bridge()
        shutil.copytree(EXAMPLES, folder / "programs")
        for name in "summed_arrays.py", "listed_messages.py":
            shutil.copy(Path(__file__).with_name(name), folder / "programs")
        self._store = held.enter_context(Store(folder / "store", HEAD))
        settings = {
            "home": folder / "home",
            "storage": f"s3://{BUCKET}/chaos",
            "program_dir": folder / "programs",
        }
        settings |= {"partitions": 3, "storage_seconds": 120, "max_recoveries": 10}
        os.environ |= self._store.env | {f"PREGEL_{name.upper()}": str(own) for name, own in settings.items()}
        self._nodes = held.enter_context(contextlib.closing(Nodes(folder)))
        self._nodes.add(3)
        self.records = PregelClient()  # It only reads, and can do so while the server is dead.
        self._log = held.enter_context((folder / "server.log").open("w"))
        self.client = PregelClient("localhost:8000")
        self._serve()
        held.callback(lambda: self._server.kill())

    def kill(self, victim: str, job: pregel.Job, dice: random.Random) -> bool:
        """False if there is nothing of that kind to kill just now."""
        if victim == "worker":
            # A name alone would miss a lone worker: each poll that it answers resets its name.
            serving, family = (
                {worker.pid for worker in job.workers},
                psutil.Process().children(recursive=True),
            )
            for process in dice.sample(family, len(family)):
                with contextlib.suppress(psutil.Error):
                    if process.pid in serving or " ".join(process.cmdline()).startswith(IN_A_CALL):
                        process.kill()
                        return True
            return False
        if victim == "node":
            pids = {worker.pid for worker in job.workers}
            used = [
                address
                for address, node in self._nodes.live.items()
                if pids & {own.pid for own in psutil.Process(node.pid).children(recursive=True)}
            ]
            self._nodes.kill(dice.choice(used or list(self._nodes.live)))
            self._nodes.add()
        elif victim == "store":
            self._store.kill()
            self._store.start()
        else:
            self._server.kill()
            self._server.wait()
            self._serve()
        return True

    def _serve(self) -> None:
        self._server = subprocess.Popen([sys.executable, "-m", "pregel", "serve"], stderr=self._log)
        while self._server.poll() is None:
            with contextlib.suppress(pregel.ServerError):
                self.client.graphs()
                return
        raise RuntimeError(Path(self._log.name).read_text())


def main(kills: int = 500, seed: int = 1) -> None:
    sources, targets = kronecker(12, seed)
    tail = np.arange(TAIL) + sources.max()
    sources, targets = tidy(np.r_[sources, tail], np.r_[targets, tail + 1])
    weights = np.random.default_rng(seed).integers(1, 256, len(sources))
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(zip(sources.tolist(), targets.tolist(), weights.tolist(), strict=True))
    edges = pa.table({"source": sources, "target": targets, "weight": weights})
    jobs = jobs_on(graph, edges)
    cases = [("ingest", 0, 0), *((name, *shape) for name, job in jobs.items() for shape in job.shapes)]
    dice, right, moments = random.Random(seed), collections.Counter[str](), collections.Counter[str]()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as held:
        cluster = Cluster(Path(folder), held)
        client, records = cluster.client, cluster.records
        pq.write_table(edges, file := Path(folder, "edges.parquet"))

        def submit(name: str, workers: int, threads: int) -> pregel.Job:
            if name == "ingest":
                form = {"files": {"file": (file.name, file.read_bytes())}, "data": {"replace": True}}
                return records.job(
                    httpx.post("http://localhost:8000/graphs", timeout=60, **form).json()["id"]
                )
            options = {"workers": workers, "threads": threads} | jobs[name].params
            if name == "match":
                return client.submit_match(client.graph(), RING, checkpoint_seconds=0.1, **options)
            return client.submit(jobs[name].program, checkpoint_every=49 if name in LONG else 7, **options)

        def answer(job: pregel.Job) -> Any:
            job = records.job(job, PATIENCE_SECONDS)
            assert job.status == "succeeded", f"a lost answer: {job}"
            if job.makes_graph:
                return sorted(client.to_networkx().edges)
            if job.is_match:
                return client.matches(job).to_arrow()
            result = client.result(job)
            return dict(result.tables) or result.to_dict()

        undisturbed = {name: answer(submit(name, 1, 1)) for name in ["ingest", *jobs]}
        assert undisturbed["ingest"] == sorted(graph.edges)
        for name, own in jobs.items():
            assert own.is_right(undisturbed[name]), name

        # A kill falls within the time that the case last took undisturbed. The first run of a case only
        # measures that, as does any run that ends before its kill.
        seconds = dict.fromkeys(cases, math.inf)
        dice.shuffle(cases)
        for case, victim in itertools.islice(itertools.cycle(itertools.product(cases, VICTIMS)), kills):
            killed = False
            while not killed:
                job = submit(*case)
                job = records.job(job, min(dice.uniform(0, seconds[case]), PATIENCE_SECONDS))
                while job.active and not (killed := cluster.kill(victim, job, dice)):
                    job = records.job(job, 0.01)
                if not killed and job.finished:
                    seconds[case] = (job.finished - job.created).total_seconds()
                assert answer(job) == undisturbed[case[0]], f"a wrong answer from {case}"
            right[victim] += 1
            moments["after a superstep" if job.supersteps else "before any"] += 1
            print(f"{right.total()}: the {victim} of {case}", file=sys.stderr, flush=True)
        recoveries = sum(job.recoveries for job in records.jobs())
    print(f"{kills} kills, {right.total()} right answers ({dict(right)}), {recoveries} rollbacks of jobs")
    print(f"The kills came {dict(moments)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
