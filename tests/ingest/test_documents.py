"""The formats that describe a whole graph. The files are model-written, after each format's specification."""

import json

import networkx as nx
import pytest

from pregel import BadInput, PregelClient
from tests.ingest.files import rows, written

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=1) as client:
        yield client


def gexf(graph, body):
    return f'<gexf xmlns="http://gexf.net/1.3"><graph {graph}>{body}</graph></gexf>'


def node_link(nodes, links, **more):
    return json.dumps({**more, "nodes": nodes, "links": [{"source": u, "target": v} for u, v in links]})


READ = {
    "pajek below prose": ("From a survey\n\n*Vertices 2\n*Arcs\n1 2\n", [[1, 2]]),
    "gml from igraph": (
        'graph [ node [ id 1 age NaN label "is NaN" ] node [ id 2 age Inf label "z" ] '
        "edge [ source 1 target 2 ] ]",
        [["is NaN", "z"]],
    ),
    "pajek signs": ("*Vertices 3\n*Arcslist\n1 -2 3\n", [[1, 2], [1, 3]]),
    "pajek from zero": ("*Vertices 2\n0 a\n1 b\\c\n*Arcs\n0 1\n", [["a", "b\\c"]]),
    "pajek relations": (
        '*Vertices 2\n*Arcs :1 "likes"\n1 2 3\n*Arcs :2 "owes"\n2 1 4\n',
        [[1, 2, 3, "likes"], [2, 1, 4, "owes"]],
    ),
    "pajek wrapped matrix": ("*Vertices 2\n*Matrix\n0\n1.5\n0 0\n", [[1, 2, 1.5]]),
    "graphml keys with only an id": (
        '<graphml><key id="k"><default>x</default></key><graph edgedefault="directed">'
        '<edge id="e" source="a" target="b"/><edge id="e" source="a" target="b"/></graph></graphml>',
        [["a", "b", "x"], ["a", "b", "x"]],
    ),
    "gexf mixed": (
        gexf("", '<edges><edge source="a" target="b"/><edge source="b" target="c" type="directed"/></edges>'),
        [["a", "b"], ["b", "a"], ["b", "c"]],
    ),
    "gexf edges inside a node": (
        gexf(
            'defaultedgetype="directed"',
            '<nodes><node id="a"><edges><edge source="b" target="c" start="2"/></edges></node></nodes>',
        ),
        [["b", "c", 2]],
    ),
    "dot subgraphs": (
        "digraph { a -> {b -> c} -> d:port }",
        [["a", "b"], ["a", "c"], ["b", "c"], ["b", "d"], ["c", "d"]],
    ),
    "dot defaults": (
        'digraph { a -> b; subgraph s { edge [weight=2]; "b":n -> "c: \\"d\\"" } a -> e [weight=-0.5] }',
        [["a", "b", 1], ["a", "e", -0.5], ["b", 'c: "d"', 2]],
    ),
    "dot strict": ("/* c */ strict graph g\n{ -1 -- 2; 2 -- -1 [name=x] }", [[-1, 2, "x"]]),
    "ids before positions": (node_link([{"id": 1}, {"id": 0}, {"id": 2}], [(0, 2)]), [[0, 2]]),
    "positions": (node_link([{"name": "a", "group": 1}, {"name": "b", "group": 0}], [(0, 1)]), [["a", "b"]]),
    "names": (node_link([{"title": "a"}, {"title": "b"}], [("b", "a")], directed=True, x=1), [["b", "a"]]),
    "vis.js": ('{"edges": [{"to": 1, "from": 2, "cost": "3"}]}', [[2, 1, 3]]),
    "cytoscape": (json.dumps(nx.cytoscape_data(nx.DiGraph([("a", "b")]))), [["a", "b"]]),
}


@pytest.mark.parametrize(("text", "edges"), READ.values(), ids=READ)
def test_a_document_gives_its_edges(text, edges, tmp_path, client):
    assert rows(client, client.ingest(written(tmp_path, {"g": text}))) == edges


REFUSED = {
    "entities": ('<!DOCTYPE graphml [<!ENTITY a "b">]><graphml><graph/></graphml>', "entities"),
    "pajek end": ("*Vertices 2\n*Arcs\n1 3\n", "the end '3'"),
    "pajek matrix": ("*Vertices 2\n*Matrix\n0 1\n", "2 entries"),
    "dot syntax": ("digraph { a -> b }\n}", "cannot be read as dot.*line:2"),
    "dot depth": ("digraph " + "{" * 30 + "}" * 30, "limit"),
    "unknown end": (node_link([{"id": "a"}], [(5, 6)]), "the end '5'"),
    "missing end": ('{"links": [{"source": 1, "target": 2}, {"source": 1}]}', "link 2 lacks 'target'"),
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_document_is_refused_with_its_cause(text, cause, tmp_path, client):
    with pytest.raises(BadInput, match=cause):
        client.ingest(written(tmp_path, {"g": text}))


@pytest.mark.parametrize(("kind", "name"), [(nx.Graph, "links"), (nx.MultiDiGraph, "edges")])
def test_networkx_s_node_link_data_comes_back(kind, name, tmp_path, client):
    graph = kind([("é", "b", {"weight": 2.5}), ("é", "b", {"weight": 1.0})])
    graph.add_node("c", town="York")
    file = written(tmp_path, {"g.json": json.dumps(nx.node_link_data(graph, edges=name))})
    read = client.to_networkx(client.ingest(file))
    assert (type(read), read.nodes["c"]) == (kind, {"town": "York"})
    assert sorted(own for *_, own in read.edges(data="weight")) == sorted(
        own for *_, own in graph.edges(data="weight")
    )


def test_a_pajek_project_s_partitions_and_vectors_are_columns(tmp_path, client):
    text = "*Network n\n*Vertices 2\n1 O'Elm\n2 b\n*Arcs\n1 2\n*Partition side\n*Vertices 2\n7\n8\n"
    graph = client.ingest(written(tmp_path, {"g.paj": text + "*Vector size\n*Vertices 2\n0.5\n1.5\n"}))
    assert client.vertices(graph).to_pylist() == [
        {"vertex": "O'Elm", "side": 7, "size": 0.5},
        {"vertex": "b", "side": 8, "size": 1.5},
    ]
