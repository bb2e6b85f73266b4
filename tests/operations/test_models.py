"""An operation's options stand in its model alone, and every interface follows from that."""

import inspect
import subprocess
import sys
from dataclasses import dataclass

import pytest

from pregel import BadParameter, PregelClient, VertexProgram, testing
from pregel.operations.models import COLUMN_CHANGES, GRAPH_OPERATIONS

# This adds a field to the model's source as it is imported, and then asks each interface for it.
WITH_A_NEW_OPTION = """
import importlib.machinery, inspect

class Loader(importlib.machinery.SourceFileLoader):
    def get_code(self, name):
        field = 'colour: str = Field(default="red", description="A new option.")'
        source = self.get_source(name).replace('verb = "join"', f'verb = "join"; {field}')
        return compile(source, self.path, "exec")

find = importlib.machinery.PathFinder.find_spec
def find_spec(name, path=None, target=None):
    spec = find(name, path, target)
    if name == "pregel.operations.models.files":
        spec.loader = Loader(name, spec.origin)
    return spec
importlib.machinery.PathFinder.find_spec = find_spec

from fastapi.testclient import TestClient
from typer.testing import CliRunner
from pregel import PregelClient
from pregel.api.app import create_app
from pregel.cli import app
from pregel.jobs.service import Service
from pregel.settings import load

assert inspect.signature(PregelClient.join).parameters["colour"].default == "red"
assert "colour: A new option." in PregelClient.join.__doc__
assert "--colour" in CliRunner().invoke(app, ["join", "--help"]).stdout
server = TestClient(create_app(Service(load())), "http://127.0.0.1")
bodies = server.get("/openapi.json").json()["paths"]["/graphs/{name}/join"]["post"]["requestBody"]["content"]
assert ["colour" in body["schema"]["properties"] for body in bodies.values()] == [True, True]
assert server.get("/operations").json()["join"]["properties"]["colour"]["description"] == "A new option."

with PregelClient(engine="inline") as client:
    client.ingest([(1, 2)], "g")
    print(client.join("g", {"vertex": [1], "a": [2]}, colour="blue").made_from[-1].params["colour"])
"""


@dataclass(frozen=True)
class Stock(VertexProgram[int, int]):
    store: int = 1

    def compute(self, vertex, messages):
        vertex.value = self.store
        vertex.vote_to_halt()


def test_a_new_field_of_a_model_reaches_every_interface():
    done = subprocess.run([sys.executable, "-c", WITH_A_NEW_OPTION], capture_output=True, text=True)
    assert done.stdout == "blue\n", done.stderr


@pytest.mark.parametrize("model", (GRAPH_OPERATIONS | COLUMN_CHANGES).values())
def test_every_option_is_described(model):
    assert inspect.getdoc(model)
    assert [name for name, field in model.model_fields.items() if not field.description] == []


def test_arguments_are_taken_by_position_or_by_name():
    with PregelClient(engine="inline") as client:
        client.ingest(source=[(1, 2), (2, 3), (3, 4)], name="g", replace=None)
        assert client.subgraph("g", "near", None, None, 1, 2, "out").vertices == 3
        assert client.subgraph(graph="g", name="nearer", around=[1]).vertices == 2
        assert client.join("g", {"id": [1], "a": [2]}, "id").vertex_columns == {"a": "integer"}
        with pytest.raises(BadParameter, match="unknown option 'hop': did you mean hops"):
            client.subgraph("g", "far", hop=3)


def test_an_options_name_means_the_option_and_a_parameter_of_that_name_goes_in_params():
    assert testing.run(Stock, [(1, 2)], store=7) == {1: 7, 2: 7}
    with PregelClient(engine="inline") as client:
        client.ingest([(1, 2)], "g")
        with pytest.raises(
            BadParameter, match="store is an option of every job, and also a parameter of Stock"
        ):
            client.run(Stock, store="7")
        client.run(Stock, params={"store": 7}, store="first", compiled=False)
        client.run(Stock(store=8), store="second", compiled=False)
        assert client.vertices("g").to_pydict() == {"vertex": [1, 2], "first": [7, 7], "second": [8, 8]}


def test_a_table_of_vertices_is_never_taken_for_the_edges(either):
    with pytest.raises(BadParameter, match="give either files to read"):
        either.ingest(name="g", vertices={"source": [1], "target": [2]})
    assert either.graphs() == []
