"""`compiled=False` runs a job as plain Python in the thread that asked for it."""

import json
import sys
import threading
from dataclasses import dataclass

import networkx as nx
import pytest

from pregel import BadParameter, JobFailed, PartitionProgram, PregelClient, Sum, VertexProgram
from tests.interfaces import serving

GRAPH = nx.gnm_random_graph(12, 30, seed=1, directed=True)
DEGREES = dict(GRAPH.in_degree)
threads_seen = set()


@dataclass(frozen=True)
class InDegree(VertexProgram[int, int]):
    trouble: str = ""
    edges = Sum(int)

    def compute(self, vertex, messages):
        threads_seen.add(threading.get_ident())
        if vertex.superstep == 0:
            vertex.send_to_neighbors(1)
        elif self.trouble:
            raise {"interrupt": KeyboardInterrupt, "error": ValueError}[self.trouble]("on purpose")
        vertex.value = sum(messages)
        self.edges.add(vertex.value)
        vertex.vote_to_halt()

    def coordinate(self, step):
        step.summary["edges"] = self.edges.value

    def summarize(self, rows):
        threads_seen.add(threading.get_ident())
        return {}


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=2) as client:
        client.ingest(GRAPH, "graph")
        yield client


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("workers", [None, 2])
def test_a_tracer_sees_the_authors_own_code_whatever_the_engine(client, workers):
    traced, earlier = [], sys.gettrace()
    threads_seen.clear()
    with PregelClient(engine="ray", threads=2) as on_ray:
        sys.settrace(lambda frame, *_: traced.append(frame.f_code))
        try:
            result = on_ray.run(InDegree, compiled=False, workers=workers, checkpoint_every=1)
        finally:
            sys.settrace(earlier)
        assert result.to_dict() == DEGREES
    assert {id(InDegree.compute.__code__), id(InDegree.coordinate.__code__)} <= set(map(id, traced))
    assert threads_seen == {threading.get_ident()}
    job = client.job(result.job)
    assert (job.status, job.compiled, job.engine, job.warnings) == ("succeeded", False, "inline", [])
    assert job.summary["edges"] == GRAPH.number_of_edges()
    assert len(client.supersteps(job)) == 2


def test_a_partition_program_runs_in_the_calling_thread(client):
    class Where(PartitionProgram):
        def compute(self, partition, messages):
            partition.vote_to_halt()

        def output(self, partition):
            return {"thread": [threading.get_ident()] * len(partition.ids)}

    assert set(client.run(Where, compiled=False).to_dict().values()) == {threading.get_ident()}


def test_a_submitted_job_has_ended_on_return(client):
    assert client.submit(InDegree, compiled=False, store="degree").status == "succeeded"
    assert "degree" in client.graph().vertex_columns


def test_an_error_fails_the_job_and_names_its_line(client):
    with pytest.raises(JobFailed, match=r"ValueError: on purpose.*test_calling_thread.py, line"):
        client.run(InDegree, trouble="error", compiled=False)
    assert client.jobs()[0].status == "failed"


def test_ctrl_c_cancels_the_job_and_the_client_goes_on(client):
    with pytest.raises(KeyboardInterrupt):
        client.run(InDegree, trouble="interrupt", compiled=False)
    assert client.jobs()[0].status == "cancelled"
    assert client.run(InDegree, compiled=False).to_dict() == DEGREES


def test_it_waits_for_its_turn(client):
    with PregelClient(engine="inline", max_running=1) as narrow:
        before = narrow.submit(InDegree)
        result = narrow.run(InDegree, compiled=False)
        assert narrow.job(before).finished <= result.job.finished
        assert result.to_dict() == DEGREES


def test_the_option_is_a_boolean(client):
    with pytest.raises(BadParameter, match="compiled"):
        client.run(InDegree, compiled="no")


def test_a_server_refuses(client):
    with serving(engine="inline") as url, PregelClient(url) as remote:
        for program in ("pagerank", InDegree):
            with pytest.raises(BadParameter, match=r"calling thread.*compiled=False"):
                remote.run(program, compiled=False)
        assert remote.jobs() == []


def test_the_command_runs_a_file(client, cli):
    done = cli("run", f"{__file__}:InDegree", "--no-compiled", "--json")
    record = json.loads(done.stdout)
    assert (record["compiled"], record["warnings"]) == (False, [])
    assert client.result(record["id"]).to_dict() == DEGREES
