"""Each folder in homes/ was written by the release that names it, and is never changed.

It holds examples/demo-wiki.xml as `demo`, a finished inbound-count, and a PageRank that was interrupted.
`python -m tests.promises.test_homes` writes one for this release.
"""

import json
import shutil
import sqlite3
import sys
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import networkx
import pytest

from pregel import DamagedData, PregelClient, PregelWarning
from tests.ingest.mediawiki import slow_reader, slow_titles
from tests.interfaces import ROOT, under_way

HOMES = Path(__file__).with_name("homes")
ITERATIONS = 300


@pytest.fixture(params=sorted(HOMES.glob("*")), ids=lambda folder: folder.name)
def client(request, home):
    shutil.copytree(request.param, home)
    with PregelClient(engine="inline") as client:
        yield client


@pytest.fixture(scope="module")
def graph():
    """The demo's graph, read without pregel. A link weighs as much as it has mentions."""
    texts, redirects = {}, {}
    for page in ElementTree.parse(ROOT / "examples/demo-wiki.xml").iterfind("{*}page[{*}ns='0']"):
        if (redirect := page.find("{*}redirect")) is None:
            texts[page.findtext("{*}title")] = page.findtext("{*}revision/{*}text")
        else:
            redirects[page.findtext("{*}title")] = redirect.get("title")
    graph = networkx.empty_graph(texts, networkx.DiGraph)
    for title, text in texts.items():
        mentions = Counter(
            redirects.get(own, own) for own in map(slow_titles.title, slow_reader.targets(text))
        )
        graph.add_weighted_edges_from(
            (title, own, mentions[own]) for own in texts.keys() & set(mentions) - {title}
        )
    return graph


def test_the_graph_and_the_result_open_whole(client, graph):
    assert networkx.utils.graphs_equal(client.to_networkx("demo"), graph)
    assert client.result(client.jobs()[1]).to_dict() == dict(graph.in_degree)
    assert client.run("inbound-count", "demo").to_dict() == dict(graph.in_degree)


@pytest.mark.xfail(
    sys.version_info[:2] != (3, 11), run=False, reason="a job resumes on the Python that began it"
)
def test_the_interrupted_job_says_that_it_starts_again(client, graph):
    """PageRank's code has changed since each release. `test_in_flight` has older checkpoints resumed."""
    job = client.jobs()[0]
    assert job.status == "interrupted"
    with pytest.warns(PregelWarning, match="started again"):
        result = client.result(client.resume(job, workers=1))
    assert result.job.resumed_from is None
    assert result.job.supersteps == ITERATIONS + 1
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
    with PregelClient(home=folder, partitions=2, engine="ray", workers=2) as writer:
        writer.ingest(ROOT / "examples/demo-wiki.xml", "demo")
        writer.run("inbound-count")
        writer.submit("pagerank", iterations=ITERATIONS)
        under_way(writer)
    (folder / "pregel.reserve").unlink()
    shutil.rmtree(folder / "owners")
    sqlite3.connect(folder / "pregel.db").execute("VACUUM").connection.close()
