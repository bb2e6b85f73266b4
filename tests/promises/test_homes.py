"""Each folder in homes/ was written by the release that names it, and is never changed.

It holds examples/demo-wiki.xml as `demo`, a finished inbound-count, and a PageRank that was interrupted.
`python -m tests.promises.test_homes` writes one for this release.
"""

import json
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import networkx
import pytest

from pregel import DamagedData, PregelClient, PregelWarning
from tests.doors import ROOT, under_way

HOMES = Path(__file__).with_name("homes")
ITERATIONS = 300


@pytest.fixture(params=sorted(HOMES.glob("*")), ids=lambda folder: folder.name)
def client(request, home):
    shutil.copytree(request.param, home)
    with PregelClient(engine="inline") as client:
        yield client


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("fresh")) as client:
        return client.to_networkx(client.ingest(ROOT / "examples/demo-wiki.xml"))


def test_the_graph_and_the_result_open_whole(client, graph):
    assert networkx.utils.graphs_equal(client.to_networkx("demo"), graph)
    assert client.result(client.jobs()[1]).to_dict() == dict(graph.in_degree)
    assert client.run("inbound-count", "demo").to_dict() == dict(graph.in_degree)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a job resumes on the Python that began it")
def test_the_interrupted_job_resumes_or_says_that_it_starts_again(client, graph):
    """PageRank's code has changed since 0.1.0. `test_in_flight` has that release's checkpoints resumed."""
    job = client.jobs()[0]
    assert job.status == "interrupted"
    with pytest.warns(PregelWarning, match="started again"):
        result = client.result(client.resume(job, workers=1))
    assert (result.job.resumed_from, result.job.supersteps) == (None, ITERATIONS + 1)
    assert result.to_dict() == pytest.approx(networkx.pagerank(graph, weight=None, tol=1e-15, max_iter=1000))


def test_newer_files_are_refused_and_left_alone(client, home):
    (manifest,) = home.glob("graphs/*/manifest.json")
    newer = json.dumps(json.loads(manifest.read_text()) | {"format": 999})
    manifest.write_text(newer)
    with pytest.raises(DamagedData, match=r"format 999.*upgrade pregel"):
        client.run("inbound-count")
    assert manifest.read_text() == newer


if __name__ == "__main__":
    folder = HOMES / version("pregel")
    folder.mkdir(parents=True)
    with PregelClient(home=folder, partitions=2) as writer:
        writer.ingest(ROOT / "examples/demo-wiki.xml", "demo")
        writer.run("inbound-count")
        writer.submit("pagerank", iterations=ITERATIONS)
        under_way(writer)
    (folder / "pregel.reserve").unlink()
