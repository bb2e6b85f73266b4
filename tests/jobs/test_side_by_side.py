import datetime

import networkx as nx
import pytest

import pregel
from pregel import PregelClient
from pregel.engine.coordinator import job as coordinator
from pregel.jobs import admission, engine_choice
from pregel.jobs.admission import Demand
from pregel.process import resources
from pregel.schema.records import Job, now
from tests.interfaces import ENDLESS, INBOUND, PROGRAMS, serving, started, under_way, until, write_dump

pytestmark = pytest.mark.slow


@pytest.fixture
def client(monkeypatch, tmp_path):
    """The graph `large` counts as such, and `wiki` as small."""
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    monkeypatch.setenv("PREGEL_PROGRAM_DIR", str(PROGRAMS))
    monkeypatch.setattr(engine_choice, "SMALL_GRAPH_SIZE", 20)
    with PregelClient() as client:
        client.ingest(nx.path_graph(30), "large")
        client.ingest(write_dump(tmp_path / "wiki.xml"))
        yield client


def entry(id, *need, algorithm="pagerank", **more):
    job = Job(id=id, algorithm=algorithm, graph="g", graph_id="1", params={}, created=now())
    return job, Demand(*need, **more)


@pytest.mark.parametrize(
    ("job", "running", "ahead", "cause"),
    [
        (entry("new", False), [entry("a", False)], [], "cores, which job a has"),
        (entry("new", False, None, 2), [entry("a", False, None, 2)], [], None),
        (entry("new", False, 3, 2), [entry("a", False, None, 2)], [], "cores, which job a has"),
        (
            entry("new", False, 1, 1),
            [entry("a", False, 1, 1)],
            [entry("b", False)],
            "job b, which is ahead of it",
        ),
        (entry("new", False, 9, 9), [entry("a", True)], [], None),
        (entry("new", True), [entry("a", False)], [entry("b", False)], None),
        (entry("new", True), [entry("a", True)] * 8, [], "cores, which other small jobs have"),
        (entry("new", False, algorithm="ingest"), [entry("a", False)], [], None),
        (
            entry("new", True, writes={"g"}),
            [],
            [entry("b", False, writes={"g"})],
            "job b, which also writes the graph 'g'",
        ),
    ],
)
def test_what_a_job_waits_for_on_two_nodes_of_four_cores(job, running, ahead, cause):
    assert admission.reason_to_wait(job, running, ahead, [4, 4], None) == cause


@pytest.mark.parametrize("engine", ["inline", "ray"])
def test_a_small_job_passes_a_large_one_and_another_large_one_says_why_it_waits(client, cli, engine):
    with PregelClient(engine=engine) as own:
        first = own.submit("tally", "large", **ENDLESS)
        under_way(own)
        second = own.submit("inbound-count", "large")
        assert own.run("inbound-count", "wiki").to_dict() == INBOUND
        assert own.ingest([(1, 2)], "beside").edges == 1
        assert client.job(second).waiting_for == f"cores, which job {first.id} has"
        assert f"waiting for cores, which job {first.id}" in cli("jobs").stdout
        own.cancel(first)
        assert own.result(second).to_dict() == dict(nx.path_graph(30).degree)
        assert own.job(second).waiting_for is None


def test_a_job_waits_for_memory_that_another_holds(client, monkeypatch):
    monkeypatch.setattr(coordinator, "memory_needs", lambda *_: [6_000_000])
    with PregelClient(job_memory="10MB") as own:
        first = own.submit("tally", **ENDLESS)
        under_way(own)
        second = own.submit("inbound-count")
        cause = until(lambda: own.job(second).waiting_for)
        assert cause == "memory: it needs 6.0 MB, and other jobs have 6.0 MB"
        own.cancel(first)
        assert own.result(second).to_dict() == INBOUND


def test_of_two_running_servers_one_takes_over_a_dead_commands_job(client, caplog):
    caplog.set_level("INFO", "pregel.jobs")
    with serving(), serving():
        with started(
            "run", "tally", "-p", "rounds=100", "-p", "pause=0.02", "--checkpoint-every", 2
        ) as process:
            job = under_way(client, 5)
            process.kill()
        until(lambda: client.job(job).final)
    assert {key: row.heard / 100 for key, row in client.result(job).items()} == INBOUND
    assert caplog.messages.count(f"job {job.id} running") == 1
    assert not [line for line in caplog.messages if "stranded" in line]


def test_pruning_goes_by_age_and_a_dry_run_deletes_nothing(client, home, cli):
    old, version = client.run("inbound-count").job, client.graph("wiki").id
    with PregelClient() as closing:
        left = closing.submit("tally", **ENDLESS)
    client.ingest([(1, 2)], "wiki", replace=True)
    boundary = now()
    running = client.submit("tally", **ENDLESS)
    young = client.run("inbound-count").job
    assert cli("prune", "--older-than", "1w").stdout == "nothing is that old\n"
    assert f"would delete job {old.id}" in cli("prune", "--older-than", "0s", "--dry-run").stdout
    planned = client.prune(now() - boundary, dry_run=True)
    assert (planned.jobs, planned.graph_versions) == ([left.id, old.id], [version])
    assert client.result(old).to_dict() == INBOUND
    assert client.prune(now() - boundary).jobs == planned.jobs
    assert {folder.name for folder in (home / "jobs").iterdir()} == {running.id, young.id}
    assert {folder.name for folder in (home / "graphs").iterdir()} == {graph.id for graph in client.graphs()}
    with serving() as url, PregelClient(url) as remote:
        assert remote.prune(datetime.timedelta(0)).jobs == [young.id]
        with pytest.raises(pregel.BadParameter, match="as in 30d"):
            remote.prune("30")


def test_a_large_job_gets_every_core_although_a_small_one_has_reserved_some(client):
    with PregelClient(engine="ray") as own:
        own.submit("tally", "wiki", **ENDLESS, threads=1)
        under_way(own)
        (worker,) = own.run("inbound-count", "large").job.workers
        assert worker.threads == resources.local_cpus()
