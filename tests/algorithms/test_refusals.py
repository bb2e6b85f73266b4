"""A built-in's refusal is a message about a parameter, and no crash."""

import math
import re
from dataclasses import dataclass

import httpx
import networkx as nx
import pyarrow as pa
import pytest

from pregel import BadParameter, PregelClient, VertexProgram
from tests.algorithms.test_every_one import DESCRIBED, PARAMS
from tests.interfaces import serving

pytestmark = pytest.mark.slow

COLUMNS = {"label-spreading": {"labels": {1: "one"}}, "modularity": {"community": {1: 1}}}


def with_lengths(client, last, column="length"):
    table = pa.table({"source": [1, 2, 1], "target": [2, 3, 3], column: [5.0, 5.0, last]})
    return client.ingest(table, name="roads", columns=["source", "target"], edge_columns=[column])


@pytest.mark.parametrize("name", [own.name for own in DESCRIBED if "weight" in own.parameters["properties"]])
def test_every_algorithm_refuses_a_null_weight(name):
    params = (PARAMS | COLUMNS).get(name, {})
    with PregelClient(engine="inline") as client:
        with_lengths(client, None)
        with pytest.raises(
            BadParameter, match=f"^{name}: weight: the edge from 1 to 3 .* length IS NOT NULL$"
        ):
            client.run(name, weight="length", **params)


@pytest.mark.parametrize(
    ("last", "column"), [(None, "length"), (math.nan, "order"), (math.inf, 'in "km"'), (-1.0, "length")]
)
def test_the_filter_in_the_message_leaves_the_edge_out(either, last, column):
    with_lengths(either, last, column)
    with pytest.raises(BadParameter, match="the edge from 1 to 3") as refused:
        either.run("sssp", source=1, weight=column)
    assert refused.value.parameter == "weight"
    either.subgraph("roads", name="known", edges=str(refused.value).partition("filter: ")[2])
    assert either.run("sssp", "known", source=1, weight=column)[3].distance == 10


def test_a_sum_does_not_hide_a_negative_weight():
    with PregelClient(engine="inline") as client:
        client.ingest([("a", "b", 5.0), ("b", "a", -1.0)])
        with pytest.raises(
            BadParameter, match=r"^leiden: weighted: the edge from 'b' to 'a' .* weight >= 0$"
        ):
            client.run("leiden", weighted=True)
        assert client.run("leiden").job.summary["communities"] == 1


def test_every_interface_names_the_parameter(cli):
    with PregelClient(engine="inline") as client:
        client.ingest(nx.complete_graph(20), name="clique")
    answer = cli("run", "katz", "-p", "alpha=0.5", "--engine", "inline")
    assert answer.exit_code == 2
    assert re.search(r"^error: katz: alpha: ", answer.stderr, re.MULTILINE)
    assert "line" not in answer.stderr
    with serving(engine="inline") as url, httpx.Client(base_url=url) as server:
        job = server.post("/jobs", json={"algorithm": "katz", "params": {"alpha": 0.5}}).json()
        job = server.get(f"/jobs/{job['id']}?wait=100", timeout=200).json()
        assert (job["error_type"], job["error_parameter"]) == ("BadParameter", "alpha")
        query = {"algorithm": "harmonic", "params": {"samples": 2, "source": 1}}
        assert server.post("/jobs", json=query).json()["parameter"] == "samples"


@dataclass(frozen=True)
class AtMost(VertexProgram[int, int]):
    degree: int = 1

    def compute(self, vertex, messages):
        if vertex.out_degree > self.degree:
            raise BadParameter("a vertex has more edges", parameter="degree")
        vertex.vote_to_halt()


def test_a_compiled_program_can_refuse():
    with PregelClient(engine="inline") as client:
        client.ingest(nx.star_graph(3))
        assert client.run(AtMost(3)).job.compiled
        with pytest.raises(BadParameter, match=r": degree: a vertex has more edges$"):
            client.run(AtMost(2))
