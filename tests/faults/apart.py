"""The whole life of a graph on three nodes that share only a store. `test_apart.py` gives it a network."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import networkx as nx
import numpy as np
import ray

from pregel import PregelClient
from pregel.mapreduce import map_reduce
from tests.faults.snaring import SNARE, assert_right, caught, random_matrix
from tests.interfaces import INBOUND, until, write_dump
from tests.rigs.nodes import HEAD, Nodes, make_bridge
from tests.rigs.store import BUCKET, Store

MATRIX = random_matrix(20_000)


def addresses(job):
    by_id = {node["NodeID"]: node["NodeManagerAddress"] for node in ray.nodes()}
    return [by_id[worker.node] for worker in job.workers]


def has_pending_request():
    """This is what an autoscaler looks for."""
    return "PENDING" in [group["state"] for group in ray.util.placement_group_table().values()]


def a_head_without_cpus_asks_for_nodes_and_waits(client, nodes, folder):
    with ThreadPoolExecutor(1) as thread:
        ingest = thread.submit(client.ingest, write_dump(folder / "wiki.xml"))
        until(lambda: [job for job in client.jobs() if job.progress and "waiting" in job.progress.stage])
        until(has_pending_request)
        nodes.add(3)
        assert ingest.result().vertices == len(INBOUND)
    assert not any(nodes.sees(node, folder / name) for node in nodes.live for name in ("wiki.xml", "home"))
    assert client.run("inbound-count").to_dict() == INBOUND


def every_kind_of_work_reaches_the_nodes(client, store):
    rows = "".join(f"{a},{b}\n" for a, b in zip(*MATRIX.nonzero(), strict=True))
    store.put("inputs/edges.csv", rows.encode())
    client.ingest(f"s3://{BUCKET}/inputs/edges.csv", "random", vertices=[(key,) for key in range(20_000)])
    result = client.run("connected-components", store="part")
    assert len(set(addresses(result.job))) == 3
    components = list(nx.connected_components(nx.from_scipy_sparse_array(MATRIX)))
    assert result.to_dict() == {key: least for keys in components for least in [min(keys)] for key in keys}
    assert client.subgraph("random", "giant", largest_component=True).vertices == max(map(len, components))
    assert client.contract("random", "parts", by="part").vertices == len(components)
    counted = map_reduce(range(100), lambda number: [(number % 3, 1)], lambda _, ones: sum(ones))
    assert dict(counted) == {0: 34, 1: 33, 2: 33}


def a_job_survives(fault, client, folder, undisturbed):
    (snare := folder / "snare").touch()
    job = client.submit("snared", "random", snare=str(snare), checkpoint_every=4)
    before = addresses(caught(client))
    snare.unlink()
    fault(before[-1])
    job = client.result(job).job
    assert (job.resumed_from, sorted(addresses(job))) == (4, sorted(before[:-1])), job
    assert np.array_equal(client.result(job).to_numpy(), undisturbed)
    return job


def a_job_that_wants_more_than_there_is_asks_for_it(nodes):
    with PregelClient(scale_seconds=200) as client:
        job = client.submit("inbound-count", "wiki", workers=3)
        until(has_pending_request)
        nodes.add()
        result = client.result(job)
    assert (result.to_dict(), len(set(addresses(result.job)))) == (INBOUND, 3)


def main():
    make_bridge()
    with tempfile.TemporaryDirectory(dir="/tmp") as name, Store(Path(name, "store"), HEAD) as store:
        folder = Path(name)
        os.environ |= store.env | {"PREGEL_HOME": str(folder / "home"), "PREGEL_PROGRAM_DIR": str(SNARE)}
        with PregelClient(engine="inline", home=folder / "laptop", partitions=6) as laptop:
            laptop.ingest(MATRIX)
            undisturbed = laptop.run("snared", threads=1).to_numpy()
        os.environ["PREGEL_STORAGE"] = f"s3://{BUCKET}/team"
        nodes = Nodes(folder)
        try:
            with PregelClient(partitions=6) as client:
                a_head_without_cpus_asks_for_nodes_and_waits(client, nodes, folder)
                every_kind_of_work_reaches_the_nodes(client, store)
                a_job_survives(nodes.kill, client, folder, undisturbed)
                a_job_that_wants_more_than_there_is_asks_for_it(nodes)
                assert_right(client, a_job_survives(nodes.cut, client, folder, undisturbed), MATRIX)
        finally:
            nodes.close()
    print("the same bits")


if __name__ == "__main__":
    main()
