"""What a newcomer tries, and the manual does not spell out."""

import tomllib

import numpy as np
import pytest

from pregel import BadInput, BadParameter, PregelClient
from tests.interfaces import ROOT


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    with PregelClient() as client:
        edges = [{"source": n, "target": n + 1, "amount": n} for n in range(12)]
        client.ingest(edges, "pay", edge_columns="*", vertices=[{"id": n, "risk": n % 2} for n in range(13)])
        yield client


def test_the_version_is_the_packages(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"pregel {version}\n"


@pytest.mark.parametrize("command", [["groups", "pay"], ["contract", "pay", "small"]])
def test_a_second_aggregate_of_a_column_does_not_silently_replace_the_first(client, cli, command):
    done = cli(*command, "--by", "risk", "--aggregate", "risk=sum", "--aggregate", "risk=max")
    assert (done.exit_code, "'risk' has two" in done.stderr) == (2, True)


def test_a_column_of_the_wrong_side_is_called_that(client):
    for owners, call in [
        ("edges", lambda: client.groups("pay", "amount")),
        ("edges", lambda: client.vertices("pay", "amount > 1")),
        ("edges", lambda: client.run("pagerank", personalization="amount")),
        ("vertices", lambda: client.subgraph("pay", "risky", edges="risk > 0")),
        ("vertices", lambda: client.run("pagerank", weight="risk")),
    ]:
        with pytest.raises(BadParameter, match=f"belongs to the {owners}"):
            call()


def test_rows_of_nulls_are_counted_and_not_printed(client, cli):
    *_, first, second, rest = cli("run", "bfs", "-p", "source=11").stdout.splitlines()
    assert (first.split(), second.split()) == (["11", "0", "null"], ["12", "1", "11"])
    assert rest == "(the next 8 rows are null)"


def test_a_mapping_of_columns_can_be_joined(client):
    client.join("pay", {"vertex": range(13), "cluster": np.arange(13) // 5, "point": np.ones((13, 2))})
    assert client.vertices("pay", "vertex = 12").to_pylist() == [
        {"vertex": 12, "risk": 0, "cluster": 2, "point": [1.0, 1.0]}
    ]
    for mapping, cause in [({0: 5, 1: 6}, "columns such as"), ({"vertex": [1, 2], "a": [3]}, "same length")]:
        with pytest.raises(BadInput, match=cause):
            client.join("pay", mapping)
