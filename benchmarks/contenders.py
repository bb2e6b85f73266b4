"""What a user of each library would run to rank the vertices of a text edge list, in a process of its own.

`python -m benchmarks.contenders NAME FILE THREADS` prints the top vertex as soon as it is known. On the warm
graph it then times PageRank, components and BFS from vertex 0, and prints those as JSON, unless a further
argument is `first`. Each library is imported where it is used, so that it pays only for its own start.
"""

import contextlib
import functools
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks.racing import timed

DAMPING, ITERATIONS = 0.85, 20

Steps = Iterator[tuple[float, int | str]]
"""Seconds of compute, each with an answer: the top vertex twice, then counts of components and of reach."""


def pregel(file: str, threads: int, engine: str | None = None) -> Steps:
    """Without an engine, every setting but the home has its default."""
    from pregel import PregelClient

    settings = {"engine": engine, "threads": threads} if engine else {}
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home, **settings) as client:
        client.ingest(file)
        for _ in range(2):
            ranks = client.run("pagerank", iterations=ITERATIONS, damping=DAMPING)
            yield ranks.job.timings.compute, ranks.top(1)[0][0]
        job = client.run("connected-components").job
        yield job.timings.compute, job.summary["components"]
        hops = client.run("bfs", source=0)
        yield hops.job.timings.compute, len(hops) - hops.to_arrow()["distance"].null_count


def graphx(file: str, threads: int) -> Steps:
    """pyspark has no interface to GraphX, so this calls its Scala through pyspark's bridge to the JVM."""
    import psutil
    from pyspark import SparkConf, SparkContext

    settings = {
        "spark.driver.memory": f"{psutil.virtual_memory().total // 2 >> 20}m",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:+UseTransparentHugePages",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.shuffle.compress": "false",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    with SparkContext(f"local[{threads}]", "graphx", conf=SparkConf().setAll(settings.items())) as spark:
        jvm, scala = spark._jvm, spark._jvm.scala
        library, tag = jvm.org.apache.spark.graphx, scala.reflect.ClassTag.Int()
        memory = jvm.org.apache.spark.storage.StorageLevel.MEMORY_ONLY()
        graph = library.GraphLoader.edgeListFile(spark._jsc.sc(), file, False, threads, memory, memory)

        def computed(algorithm: Callable[[], Any]) -> tuple[float, Any]:
            """Spark is lazy, so the vertices are counted within the time."""
            seconds, (vertices, _) = timed(lambda: (own := algorithm().vertices(), own.count()))
            return seconds, jvm.org.apache.spark.api.java.JavaPairRDD.fromJavaRDD(vertices.toJavaRDD())

        for _ in range(2):
            seconds, ranks = computed(
                lambda: library.lib.PageRank.run(graph, ITERATIONS, 1 - DAMPING, tag, tag)
            )
            highest = ranks.values().max(jvm.java.util.Comparator.naturalOrder())
            yield seconds, ranks.values().zip(ranks.keys()).lookup(highest)[0]
        seconds, labels = computed(lambda: library.lib.ConnectedComponents.run(graph, tag, tag))
        yield seconds, labels.values().distinct().count()

        # GraphX finds the paths that lead to a vertex, so it gets the graph reversed beforehand.
        (backwards := graph.reverse().cache()).triplets().count()
        source = scala.jdk.javaapi.CollectionConverters.asScala(labels.keys().takeOrdered(1)).toSeq()
        seconds, hops = computed(lambda: library.lib.ShortestPaths.run(backwards, source, tag))
        yield seconds, sum(count for found, count in hops.values().countByValue().items() if found.nonEmpty())


def networkit(file: str, threads: int) -> Steps:
    import networkit as nk

    nk.engineering.setLogLevel("ERROR")
    nk.setNumberOfThreads(threads)
    graph = nk.graphio.EdgeListReader(" ", 0, directed=True).read(file)
    for _ in range(2):
        solver = nk.centrality.PageRank(
            graph, DAMPING, 0, distributeSinks=nk.centrality.SinkHandling.DistributeSinks
        )
        solver.maxIterations = ITERATIONS
        yield timed(solver.run)[0], solver.ranking()[0][0]
    seconds, found = timed(nk.components.WeaklyConnectedComponents(graph).run)
    yield seconds, found.numberOfComponents()
    seconds, search = timed(nk.distance.BFS(graph, 0, storePaths=False).run)
    yield seconds, sum(hops < graph.numberOfNodes() for hops in search.getDistances())


def igraph(file: str, threads: int) -> Steps:
    """Its PageRank is a solver that runs to a fixed tolerance."""
    import igraph as ig

    graph = ig.Graph.Read_Edgelist(file)
    for _ in range(2):
        seconds, ranks = timed(lambda: graph.pagerank(damping=DAMPING))
        yield seconds, ranks.index(max(ranks))
    seconds, found = timed(lambda: graph.connected_components("weak"))
    yield seconds, len(found)
    seconds, (order, *_) = timed(lambda: graph.bfs(0))
    yield seconds, len(order)


def scipy(file: str, threads: int, text_keys: bool = False) -> Steps:
    """Arrow reads the file, and numbers any text keys."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv
    from scipy.sparse import csr_array

    key_type = "string" if text_keys else "int32"
    types = csv.ConvertOptions(column_types={"source": key_type, "target": key_type})
    edges = csv.read_csv(
        file, csv.ReadOptions(column_names=["source", "target"]), csv.ParseOptions(delimiter=" "), types
    )
    if text_keys:
        ends = pa.chunked_array([*edges[0].chunks, *edges[1].chunks]).dictionary_encode()
        keys = ends.chunks[-1].dictionary
        sources, targets = np.split(np.concatenate([chunk.indices for chunk in ends.chunks]), 2)
    else:
        sources, targets = (column.to_numpy() for column in edges.columns)
    size = max(sources.max(), targets.max()) + 1
    inbound = csr_array((np.ones(len(sources)), (targets, sources)), (size, size))
    degrees = np.bincount(sources, minlength=size)

    def iterate() -> int | str:
        ranks, shares, sinks = (
            np.full(size, 1 / size),
            1 / np.maximum(degrees, 1),
            np.flatnonzero(degrees == 0),
        )
        for _ in range(ITERATIONS):
            ranks = (
                DAMPING * (inbound @ (ranks * shares)) + (1 - DAMPING + DAMPING * ranks[sinks].sum()) / size
            )
        return keys[ranks.argmax()].as_py() if text_keys else int(ranks.argmax())

    yield timed(iterate)
    yield timed(iterate)
    from scipy.sparse import csgraph

    yield timed(lambda: int(csgraph.connected_components(inbound, connection="weak")[0]))
    outbound = inbound.T.tocsr()
    yield timed(lambda: len(csgraph.breadth_first_order(outbound, 0)[0]))


CONTENDERS: dict[str, Callable[[str, int], Steps]] = {
    "pregel": pregel,
    "pregel, on Ray": functools.partial(pregel, engine="ray"),
    "GraphX": graphx,
    "NetworKit": networkit,
    "igraph": igraph,
    "scipy": scipy,
    "scipy, text keys": functools.partial(scipy, text_keys=True),
}

if __name__ == "__main__":
    with contextlib.closing(CONTENDERS[sys.argv[1]](sys.argv[2], int(sys.argv[3]))) as steps:
        print(next(steps)[1], flush=True)
        if sys.argv[4:] != ["first"]:
            print(json.dumps(list(steps)))
