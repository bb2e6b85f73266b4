"""An append equals one ingest of both inputs."""

import random

import pandas as pd
import pytest

from pregel import BadInput
from tests.ingest.files import rows, written

CELLS = {
    "zip": ["10115", "01067", "80331", ""],
    "amount": ["1", "2.5", "#DIV/0!", "30"],
    "day": ["31.01.2025", "01.02.2025", ""],
}


@pytest.mark.parametrize("seed", range(8))
def test_an_append_equals_one_ingest(client, tmp_path, seed):
    chance = random.Random(seed)
    keys = chance.choice([["1", "2", "3"], ["1", "007", "a"]])

    def cells():
        return ",".join(map(chance.choice, CELLS.values()))

    def table(name, first, lines):
        header = chance.choice([str, str.title] if name.startswith("new") else [str])(",".join(CELLS))
        return written(tmp_path, {f"{name}.csv": "\n".join([f"{first},{header}", *lines])})

    edges = [f"{chance.choice(keys)},{chance.choice(keys)},{cells()}" for _ in range(5)]
    edges[0], cut = f"{keys[0]},{keys[1]},{cells()}", chance.randint(1, 5)
    vertices = [f"{key},{cells()}" for key in keys]
    ends = "source,target"
    client.ingest(table("all", ends, edges), "whole", vertices=table("all-v", "id", vertices))
    client.ingest(table("old", ends, edges[:cut]), "parts", vertices=table("old-v", "id", vertices[:1]))
    client.append("parts", table("new", ends, edges[cut:]), vertices=table("new-v", "id", vertices[1:]))
    assert client.edges("parts") == client.edges("whole")
    assert client.vertices("parts") == client.vertices("whole")


def test_an_empty_batch_changes_nothing(client, tmp_path):
    client.ingest(
        written(tmp_path, {"g.csv": "a,b,km,day\n1,2,0.5,x\n"}), columns="a,b,km", edge_columns="day"
    )
    files = [written(tmp_path, {name: text}) for name, text in [("0.csv", ""), ("1.csv", "a,b,km,day\n")]]
    for batch in *files, pd.DataFrame(), pd.DataFrame(columns=["a", "b", "km"]), []:
        assert rows(client, client.append("g", batch)) == [[1, 2, 0.5, "x"]]


def test_a_new_row_updates_its_vertex(client):
    client.ingest([(1, 2)], "g", vertices={"id": [1, 2], "n": [5, 6], "m": [7, 8]})
    client.append("g", [], vertices={"id": [1, 2], "N": [9, None]})
    assert client.vertices("g").to_pydict() == {"vertex": [1, 2], "n": [9, 6], "m": [7, 8]}


def test_a_weighted_graph_refuses_rows_without_weights(client):
    client.ingest([(1, 2, 0.5)], "given", repeats="sum")
    with pytest.raises(BadInput, match="the new rows have none"):
        client.append("given", [(1, 2)])
    client.ingest([(1, 2)], "counted", repeats="sum")
    assert rows(client, client.append("counted", [(1, 2)])) == [[1, 2, 2]]
