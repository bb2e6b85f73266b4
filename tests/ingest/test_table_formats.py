"""Workbooks, JSON, triples and files that count their rows."""

import datetime
import json

import openpyxl
import pytest

from pregel import BadInput, PregelClient
from pregel.ingest.options import IngestOptions
from pregel.ingest.preview import preview
from tests.ingest.files import rows, written

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

EDGES = [["source", "target"], ["a", "b"]]
VERTICES = [["account", "zip"], ["a", "01067"], ["b", "10115"]]


@pytest.fixture
def client():
    with PregelClient(engine="inline", partitions=1) as client:
        yield client


def workbook(folder, **sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_a_sheet_is_judged_as_any_table(tmp_path, client):
    day = datetime.date(2031, 1, 2)
    cells = [
        ["Payments"],
        [],
        ["Date", "Payer", "Payee", "Amount"],
        [day, 1, 2, 1.234],
        [day, 2, 3, "#DIV/0!"],
    ]
    graph = client.ingest(file := workbook(tmp_path, Paid=[[None, *row] for row in cells]))
    assert rows(client, graph) == [[1, 2, day, 1.234], [2, 3, day, None]]
    assert (graph.report["format"], graph.report["sheet"]) == ("workbook", "Paid")
    shown = preview(file, True, IngestOptions())
    assert (shown.format, shown.names, shown.chosen) == ("workbook", cells[2], [1, 2])
    assert preview(file, False, IngestOptions()).format == "workbook"


def test_one_workbook_gives_the_edges_and_the_vertices(tmp_path, client):
    file = workbook(tmp_path, Accounts=VERTICES, Paid=EDGES)
    expected = [{"vertex": "a", "zip": "01067"}, {"vertex": "b", "zip": "10115"}]
    assert client.vertices(client.ingest(file, vertices=file)).to_pylist() == expected
    assert client.vertices(client.join(client.ingest(file, "plain"), file)).to_pylist() == expected


def test_the_user_chooses_among_sheets_that_are_alike(tmp_path, cli, client):
    file = workbook(tmp_path, Edges=EDGES, May=[EDGES[0], ["b", "a"]], Old=VERTICES[:2], New=VERTICES)
    assert "--sheet Edges or --sheet May" in cli("ingest", file).stderr
    assert cli("ingest", file, "--sheet", "may").exit_code == 0
    assert "--vertex-sheet New" in cli("join", "book", file).stderr
    assert cli("join", "book", file, "--vertex-sheet", "New").exit_code == 0
    assert rows(client, "book") == [["b", "a"]]


def test_a_bad_sheet_is_refused_with_its_row_or_its_size(tmp_path, client):
    with pytest.raises(BadInput, match="line 5: the target is empty"):
        client.ingest(workbook(tmp_path, Paid=[[], [], *EDGES, ["c"]]))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "wide.xlsx")
    with pytest.raises(BadInput, match="column XFD"):
        client.ingest(tmp_path / "wide.xlsx")


def triple(*names):
    return " ".join(f"<x:{name}>" for name in names) + " .\n"


READ = {
    "objects.json": (
        '[{"who": "a", "whom": "b", "n": 1}, {"who": "b", "whom": "a"}]',
        [["a", "b", 1], ["b", "a", None]],
    ),
    "mixed.json": (
        '[{"from": 1, "to": "a", "weight": "1.5"}, {"from": "a", "to": 2, "weight": 2}]',
        [["1", "a", 1.5], ["a", "2", 2]],
    ),
    "lists.json": ("[[1, 2, 0.5], [2, 3, 1]]", [[1, 2, 0.5], [2, 3, 1]]),
    "header.json": ('[["to", "from"], ["#a", "b,\\"c"]]', [['b,"c', "#a"]]),
    "links.ttl": (
        "# started\n" + triple("a", "p", "\\u00E9|") + "_:n <x:p> <x:a> . # c\n",
        [["_:n", "x:a"], ["x:a", "x:é|"]],
    ),
    "spaces.sif": ("a pp b c\nd\nb pd a\n", [["a", "b", "pp"], ["a", "c", "pp"], ["b", "a", "pd"]]),
    "tabs.sif": ("a b\tpp\tc d\t\r\nlone one\r\n", [["a b", "c d", "pp"]]),
    "header.sif": ("source\tinteraction\ttarget\na\tpp\tb\n", [["a", "b", "pp"]]),
    "twice.txt": ("# Undirected graph\n# Nodes: 2 Edges: 3\n1 2\n2 2\n", [[1, 2], [2, 2]]),
    "more.txt": ("# Directed graph\n# Nodes: 2 Edges: 1\n1 2\n2 1\n", [[1, 2], [2, 1]]),
}


@pytest.mark.parametrize("name", READ)
def test_a_file_gives_its_edges(name, tmp_path, client):
    text, edges = READ[name]
    assert rows(client, client.ingest(written(tmp_path, {name: text}))) == edges


REFUSED = {
    "cut.json": ('[{"source": 1, "target": 2}, {"sou', "cannot be read as JSON"),
    "cut.nt": (triple("a", "p", "b") + "\n<x:a> <x:p> <x:", "line 3: the row is not N-Triples"),
    "pair.sif": ("a pp b\nb c\n", "line 2: the row has two fields"),
    "half.txt": ("# Directed graph\n# Nodes: 3 Edges: 4\n1 2\n2 3\n", "declares 4 edges and has 2"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(name, tmp_path, client):
    text, cause = REFUSED[name]
    with pytest.raises(BadInput, match=cause):
        client.ingest(written(tmp_path, {name: text}))


def test_a_json_array_is_a_table_of_vertices(tmp_path, client):
    file = written(tmp_path, {"v.json": '[{"age": 3, "who": "a"}, {"who": "b"}]'})
    graph = client.ingest([("a", "b")], "g", vertices=file)
    assert client.vertices(graph)["age"].to_pylist() == [3, None]


def test_a_second_predicate_far_down_makes_a_column(tmp_path, client):
    text = "".join(triple(n, "p", "a") for n in range(5000)) + triple("a", "q", "b")
    graph = client.ingest(written(tmp_path, {"g.nt": text}))
    assert (graph.vertices, graph.edges, rows(client, graph)[-1]) == (5002, 5001, ["x:a", "x:b", "x:q"])


def test_a_field_that_first_appears_far_down_is_kept(tmp_path, client):
    early = '{"source": 1, "target": 2}'.ljust(1000) + "\n"
    late = json.dumps({"source": 2, "target": 3, "note": "late", "tags": ["x"]})
    graph = client.ingest(written(tmp_path, {"e.jsonl": early * 1100 + late}))
    assert rows(client, graph)[-2:] == [[1, 2, None, None], [2, 3, "late", '["x"]']]


def test_files_with_a_predicate_each_keep_it(tmp_path, client):
    folder = written(tmp_path, {"g/1.nt": triple("a", "p", "b"), "g/2.nt": triple("a", "q", "b")})
    assert rows(client, client.ingest(folder)) == [["x:a", "x:b", "x:p"], ["x:a", "x:b", "x:q"]]
