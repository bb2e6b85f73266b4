"""analysis_0_2_0/home was written by release 0.2.0 from the files beside it, and is never changed.

It has a graph with columns in its third version, graphs that were derived from that, results, and an
interrupted job of each model. `python -m tests.promises.test_analysis FOLDER` is how it was written.
"""

import collections
import csv
import datetime
import os
import shutil
import sqlite3
import sys
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

from pregel import PregelClient, PregelWarning
from tests.interfaces import under_way

pytestmark = pytest.mark.slow

FROZEN = Path(__file__).with_name("analysis_0_2_0")

# Each has a program and its options, in the order of their submission.
INTERRUPTED = {
    "arrays": ("programs.py:Arrays", {}),
    "priorities": ("programs.py:Priorities", {"source": "A05", "amount": "amount"}),
    "mutations": ("programs.py:Mutations", {"risk": "risk", "save_graph": "linked"}),
    "gather-apply-scatter": ("programs.py:Gathering", {}),
    "asynchronous": ("programs.py:Gathering", {"asynchronous": True}),
    "partitions": ("programs.py:Partitions", {}),
    "built-in": ("pagerank", {"weight": "amount", "iterations": 2000, "store": "rank"}),
}


def rows_of(name):
    with (FROZEN / name).open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


@pytest.fixture
def pay():
    graph = nx.DiGraph()
    for key, country, risk in rows_of("accounts.csv"):
        graph.add_node(key, country=country, **({"risk": float(risk)} if risk else {}))
    for source, target, amount, day in rows_of("payments.csv") + rows_of("later.csv"):
        graph.add_edge(source, target, amount=int(amount), day=datetime.date.fromisoformat(day))
    nx.set_node_attributes(graph, dict(graph.in_degree), "payers")
    return graph


@pytest.fixture
def client(home):
    """The programs' file is no longer where it was, so jobs resume from the copies that they stored."""
    shutil.copytree(FROZEN / "home", home)
    with PregelClient(engine="inline") as client:
        yield client


def linked(graph):
    keys, more = sorted(graph), nx.DiGraph(graph)
    more.add_edges_from((key, keys[(at + n) % len(keys)]) for at, key in enumerate(keys) for n in range(1, 6))
    return more


def right_rows(name, graph):
    keys = sorted(graph)
    match name:
        case "arrays":
            return {key: sorted(nx.ego_graph(graph.reverse(), key, 5)) for key in keys}
        case "priorities":
            totals = nx.single_source_dijkstra_path_length(graph, "A05", weight="amount")
            return {key: totals.get(key, -1) + 1 for key in keys}
        case "mutations":
            more = linked(graph)
            risks = {key: sum(graph.nodes[own].get("risk", 0) for own in more.pred[key]) for key in keys}
            return {key: (more.out_degree(key), more.out_degree(keys[0]), risks[key]) for key in keys}
        case "gather-apply-scatter" | "asynchronous":
            return {key: min({key} | nx.ancestors(graph, key)) for key in keys}
        case "partitions":
            walks = np.linalg.matrix_power(nx.to_numpy_array(graph, keys), 5).sum(axis=0)
            return dict(zip(keys, walks, strict=True))
    return pytest.approx(nx.pagerank(graph, weight="amount", tol=1e-15, max_iter=1000))


def test_the_graph_opens_with_its_columns_and_its_history(client, pay):
    assert nx.utils.graphs_equal(client.to_networkx("pay"), pay)
    steps = [step.operation for step in client.graph("pay").made_from]
    assert steps == ["ingest", "append", "inbound-count"]


def test_the_derived_graphs_open_whole(client, pay):
    big = pay.copy()
    big.remove_edges_from([(a, b) for a, b, amount in pay.edges(data="amount") if amount < 10])
    assert nx.utils.graphs_equal(client.to_networkx("big"), big)
    amounts = collections.Counter()
    for a, b, amount in pay.edges(data="amount"):
        amounts[pay.nodes[a]["country"], pay.nodes[b]["country"]] += amount
    assert nx.get_edge_attributes(client.to_networkx("countries"), "amount") == amounts


def test_the_results_open_whole(client, pay):
    counts, arrays = (client.result(job) for job in client.jobs()[:-3:-1])
    assert counts.top(len(pay)) == sorted(pay.in_degree, key=lambda row: (-row[1], row[0]))
    assert arrays.to_dict() == right_rows("arrays", pay)


def test_the_graph_takes_more_work(client, pay):
    client.join("pay", [(key, key.lower()) for key in pay])
    assert client.run("inbound-count", "pay", weight="amount").to_dict() == dict(
        pay.in_degree(weight="amount")
    )


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a job resumes on the Python that began it")
@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("name", [name for name in INTERRUPTED if name != "built-in"])
def test_an_interrupted_job_goes_on_from_its_checkpoint(client, pay, name, workers):
    job = dict(zip(reversed(INTERRUPTED), client.jobs(), strict=False))[name]
    assert (job.status, job.supersteps > 1) == ("interrupted", True)
    with warnings.catch_warnings(action="error", category=PregelWarning):
        result = client.result(client.resume(job, workers=workers))
    assert result.job.resumed_from == job.supersteps < result.job.supersteps
    assert result.to_dict() == right_rows(name, pay)
    if name == "mutations":
        assert sorted(client.to_networkx("linked").edges) == sorted(linked(pay).edges)


def test_a_built_in_whose_code_has_changed_starts_again(client, pay):
    with pytest.warns(PregelWarning, match="started again"):
        result = client.result(client.resume(client.jobs()[0]))
    assert result.to_dict() == right_rows("built-in", pay)
    assert nx.get_node_attributes(client.to_networkx("pay"), "rank") == right_rows("built-in", pay)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    settings = {"home": "home", "engine": "inline", "partitions": 3}
    with PregelClient(**settings) as writer:
        writer.ingest("payments.csv", "pay", edge_columns="*", vertices="accounts.csv")
        writer.append("pay", "later.csv")
        writer.run("inbound-count", store="payers")
        writer.run("programs.py:Arrays")
        writer.subgraph("pay", "big", edges="amount >= 10")
        writer.contract("pay", "countries", by="country", aggregate={"amount": "sum"})
    os.environ["SECONDS_PER_SUPERSTEP"] = "0.5"
    for program, options in INTERRUPTED.values():
        with PregelClient(**settings) as writer:
            writer.submit(program, "pay", workers=2, **options)
            under_way(writer, 1 + (program == "pagerank"))
    Path("home/pregel.reserve").unlink()
    shutil.rmtree("home/owners")
    sqlite3.connect("home/pregel.db").execute("VACUUM").connection.close()
