"""A job on S3 beside one on the local disk, and a small job beside a long one."""

import os
import tempfile
import time
from pathlib import Path

from benchmarks import graphs
from benchmarks.measuring import cached_kronecker
from benchmarks.racing import Bench, Times, timed
from benchmarks.session import Session
from pregel import PregelClient
from tests.rigs.store import BUCKET, WEED, Store

ITERATIONS = 20
SMALL_SCALE = 16


def beside_a_long_job(bench: Bench, session: Session) -> None:
    client = session.client
    large, small = (session.stored(graphs.kronecker, scale) for scale in (bench.scale, SMALL_SCALE))

    def small_job() -> float:
        return timed(lambda: client.run("pagerank", small, iterations=ITERATIONS).top())[0]

    small_job()
    alone = Times(small_job() for _ in range(3 * bench.repeats))
    long = client.submit("pagerank", large, iterations=10**9)
    while client.job(long).supersteps < 2:
        time.sleep(0.1)
    first, beside = Times([small_job()]), Times(small_job() for _ in range(3 * bench.repeats))
    client.cancel(long)
    bench.compare("A small job beside a long one", beside, "alone", alone, 1 / 3)
    bench.compare("The same, when it must start a second worker", first, "alone", alone, None)


def on_object_storage(bench: Bench) -> None:
    """The server shares the machine's cores with the job."""
    if not WEED.exists():
        bench.notes.append("Object storage was left out: `make seaweedfs` installs its server.")
        return
    with tempfile.TemporaryDirectory(dir=bench.cache) as name, Store(Path(name, "s3").absolute()) as store:
        os.environ |= store.env
        with (
            PregelClient(home=f"{name}/a", engine="ray") as local,
            PregelClient(
                home=f"{name}/b", engine="ray", storage=f"s3://{BUCKET}/b", cache_dir=name
            ) as stored,
        ):
            clients, file = {"local": local, "s3": stored}, cached_kronecker(bench.scale, bench.cache)
            for client in clients.values():  # This starts Ray's workers, and connects them to the store.
                client.ingest(cached_kronecker(SMALL_SCALE, bench.cache))

            def ingest(client: PregelClient) -> float:
                return timed(lambda: client.ingest(file, replace=True))[0]

            ingests = bench.race({"local": lambda: ingest(local), "s3": lambda: ingest(stored)})

            def job(client: PregelClient) -> float:
                return timed(lambda: client.run("pagerank", iterations=ITERATIONS).top())[0]

            assert local.run("pagerank", iterations=2).top() == stored.run("pagerank", iterations=2).top()
            times = bench.race({"local": lambda: job(local), "s3": lambda: job(stored)})
    bench.compare(
        "PageRank on S3, with warm caches", times["s3"], "on the local disk", times["local"], 1 / 1.2
    )
    bench.compare("Ingest into S3", ingests["s3"], "on the local disk", ingests["local"], 0.6)
