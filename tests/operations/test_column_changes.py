"""Dropping and renaming columns."""

import pyarrow as pa
import pytest

from pregel import BadParameter, Conflict

EDGES = {"source": [1, 2], "target": [2, 3], "a": ["p", "q"], "b": [5, 6], "c": [0.5, 1.5]}


@pytest.mark.parametrize("undirected", [False, True])
def test_the_other_columns_keep_their_cells(either, undirected):
    vertices = {"id": [1, 2, 3], "a": [7, 8, 9], "d": [1, 2, 3]}
    first = either.ingest(pa.table(EDGES), "g", edge_columns="*", vertices=vertices, undirected=undirected)
    either.drop_column("g", "a", of="edges")
    either.rename_column("g", "b", "amount")
    either.rename_column("g", "a", "age")
    last = either.drop_column("g", "d")
    assert (last.lineage, last.made_from[-1].operation) == (first.lineage, "drop-column")
    assert either.vertices("g").to_pydict() == {"vertex": [1, 2, 3], "age": [7, 8, 9]}
    either.append("g", pa.table({"source": [3], "target": [4], "amount": [7], "c": [2.5]}))
    expected = {"source": [1, 2, 3], "target": [2, 3, 4], "amount": [5, 6, 7], "c": [0.5, 1.5, 2.5]}
    assert either.edges("g").sort_by("source").to_pydict() == expected
    assert either.run("inbound-count", "g", weight="amount")[4] == 7


def test_a_refused_change_names_its_cause_and_changes_nothing(either):
    graph = either.ingest(pa.table(EDGES), "g", edge_columns="*", vertices={"id": [1], "a": [7]})
    with pytest.raises(BadParameter, match="say whose with of="):
        either.drop_column("g", "a")
    with pytest.raises(BadParameter, match="no column of the vertices 'b'"):
        either.drop_column("g", "b", of="vertices")
    with pytest.raises(Conflict, match="already have a column 'c'"):
        either.rename_column("g", "b", "c")
    for owner, name in ("edges", "weight"), ("edges", "source"), ("vertices", "in_degree"), ("vertices", " "):
        with pytest.raises(BadParameter, match="name"):
            either.rename_column("g", "a", name, of=owner)
    assert either.graph("g").id == graph.id
