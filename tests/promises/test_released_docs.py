"""Programs that follow a release's docs keep working, so each release's examples run on today's code.

A folder in docs/ has the code blocks of one release's pages, with its examples/ and configs/. It is never
changed. `python -m tests.promises.test_released_docs COMMIT` writes one, since a clone may have no history.
"""

import io
import math
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import networkx as nx
import pytest

from pregel import PregelClient
from tests.algorithms.graphs import labelled
from tests.doc_examples import BLOCK, follow
from tests.interfaces import ROOT

RELEASES = Path(__file__).with_name("docs")
EXAMPLES = RELEASES / "0.2.0" / "examples"
CLUBS = nx.disjoint_union(nx.Graph(nx.karate_club_graph().edges), nx.path_graph(3))

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "page", sorted(RELEASES.glob("*/*.md")), ids=lambda page: f"{page.parent.name}/{page.name}"
)
def test_a_released_page_can_be_followed(page, tmp_path):
    follow(page, tmp_path, root=page.parent)


# The pages run hits.py and payments.py. The tests below run the other examples.


def rows_of(example, **params):
    with PregelClient(engine="inline", partitions=3) as client:
        result = client.run(EXAMPLES / example, client.ingest(CLUBS), **params)
        assert result.job.warnings == []
        return result.to_dict()


def test_friends_of_friends():
    expected = {
        key: sum(len(nx.common_neighbors(CLUBS, key, other)) >= 2 for other in nx.non_neighbors(CLUBS, key))
        for key in CLUBS
    }
    assert rows_of("friends_of_friends.py") == expected


def test_gas_pagerank():
    expected = {key: rank * len(CLUBS) for key, rank in nx.pagerank(CLUBS, tol=1e-13, max_iter=1000).items()}
    assert rows_of("gas_pagerank.py", tolerance=1e-9) == pytest.approx(expected)


def test_greedy_coloring():
    colors = rows_of("greedy_coloring.py")
    assert all(colors[key] <= degree for key, degree in CLUBS.degree)
    assert all(colors[a] != colors[b] for a, b in CLUBS.edges)


def test_partition_components():
    assert rows_of("partition_components.py") == labelled(nx.connected_components(CLUBS))


def test_peeling():
    assert rows_of("peeling.py") == nx.core_number(CLUBS)


@pytest.mark.parametrize(
    ("example", "expected"),
    [
        ("word_count.py", ["a 2", "b 1", "c 1"]),
        ("edge_degrees.py", ["a b 2 1", "a c 2 1"]),
        ("tf_idf.py", ["a 1 0.0", "a 2 0.0", f"b 1 {math.log(2) / 2}", f"c 2 {math.log(2) / 2}"]),
    ],
)
def test_a_map_reduce_script(example, expected, tmp_path):
    (tmp_path / "lines.txt").write_text("a b\na c\n")
    output = subprocess.check_output([sys.executable, EXAMPLES / example, tmp_path / "lines.txt"], text=True)
    assert sorted(output.replace("\t", " ").splitlines()) == expected


def record_release(commit):
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
        files = {Path(member.name): tree.extractfile(member).read() for member in tree if member.isfile()}
    folder = RELEASES / tomllib.loads(files[Path("pyproject.toml")].decode())["project"]["version"]
    folder.mkdir(parents=True)
    for path, content in files.items():
        if path.parts[0] in ("examples", "configs"):
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(content)
        elif path.suffix == ".md" and path.parts[0] in ("README.md", "docs"):
            blocks = [block[0] for block in BLOCK.finditer(content.decode())]
            if blocks:
                name = "-".join(path.parts).removeprefix("docs-")
                (folder / name).write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record_release(sys.argv[1])
