import json
import os

import networkx as nx
import pytest

from pregel import ClusterError, DamagedData
from pregel.engine.plan import Suspended
from tests.engine.running import PEELING, Run, run, store

JOBS = {
    "pagerank": {"iterations": 4},
    "connected-components": {},
    "strongly-connected-components": {},
    "bfs": {"source": 0},
    "sssp": {"source": 0},
    "label-propagation": {"iterations": 3},
    "clustering-coefficient": {},
    "k-core": {},
    PEELING: {},
}


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    graph = nx.gnm_random_graph(120, 330, seed=3, directed=True)
    graph.add_edges_from([(0, 0), (5, 5), *nx.path_graph(range(119, 131)).edges])
    return store(tmp_path_factory.mktemp("graph"), graph)


def stop(_):
    raise Suspended


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", JOBS, ids=os.path.basename)
def test_a_job_resumed_at_every_barrier_on_other_workers_gives_the_same_bits(graph, tmp_path, algorithm):
    whole = run(graph, algorithm, JOBS[algorithm])
    for superstep in range(whole.outcome.supersteps - 1):
        job = Run(
            graph, algorithm, JOBS[algorithm], folder=tmp_path, workers=superstep % 3 + 1, checkpoint_every=1
        )
        job.at = {superstep: stop}
        with pytest.raises(Suspended):
            job.go()
        assert (job.resumed_from or 0, job.records[0][:4]) == (superstep, whole.records[superstep][:4])
        assert len(list(job.plan.checkpoints.iterdir())) <= 2
    last = run(graph, algorithm, JOBS[algorithm], folder=tmp_path)
    assert (last.table, last.outcome[:3]) == (whole.table, whole.outcome[:3])
    assert not last.plan.checkpoints.exists()


def interrupted(graph, folder):
    job = Run(
        graph, "pagerank", {"iterations": 9}, folder=folder, workers=2, checkpoint_every=3, at={7: stop}
    )
    with pytest.raises(Suspended):
        job.go()
    return sorted(job.plan.checkpoints.iterdir())


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)


@pytest.mark.parametrize("name", ["0001.npz", "manifest.json"])
@pytest.mark.parametrize(
    "damage", [flip_a_bit, lambda file: file.write_bytes(file.read_bytes()[:99]), lambda file: file.unlink()]
)
@pytest.mark.parametrize(("damaged", "resumed_from"), [(1, 3), (2, None)])
def test_a_damaged_checkpoint_gives_way_to_the_older_one(
    graph, tmp_path, name, damage, damaged, resumed_from
):
    for folder in interrupted(graph, tmp_path)[-damaged:]:
        damage(folder / name)
    done = run(graph, "pagerank", {"iterations": 9}, folder=tmp_path)
    assert done.resumed_from == resumed_from
    assert done.table == run(graph, "pagerank", {"iterations": 9}).table


def test_a_checkpoint_of_a_newer_format_is_refused_and_kept(graph, tmp_path):
    manifest = interrupted(graph, tmp_path)[-1] / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(DamagedData, match="upgrade"):
        run(graph, "pagerank", {"iterations": 9}, folder=tmp_path)
    assert manifest.exists()


def test_checkpoints_also_come_by_the_clock(graph):
    done = run(graph, "pagerank", {"iterations": 3}, checkpoint_seconds=1e-9)
    assert [record.checkpoint for record in done.records] == [True] * 4


def test_a_job_that_cannot_fit_is_refused_with_the_numbers(graph):
    with pytest.raises(ClusterError, match=r"needs about \d+\.\d KB .* and job_memory allows 1\.0 KB"):
        run(graph, "pagerank", settings={"job_memory": "1kB"})
