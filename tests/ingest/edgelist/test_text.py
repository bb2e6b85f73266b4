import bz2
import csv
import gzip
import io
import random

import networkx as nx
import pyarrow as pa
import pytest

from pregel.errors import BadInput
from pregel.jobs import formats
from pregel.schema.mentions import option
from tests.graph.building import stored_edges
from tests.ingest.dumps import dump, ingested, page

TEXT = {("a", "b"): 1, ("b", "c"): 1}
NUMBERS = {(1, 2): 1, (2, 3): 1}
WEIGHTS = {("a", "b"): 1.5, ("b", "c"): 2}


def edges(tmp_path, *parts, **options):
    parts = [part.encode() if isinstance(part, str) else part for part in parts]
    return stored_edges(ingested(tmp_path, *parts, **options))


READ = {
    "no header": ("a,b\nb,c", TEXT),
    "one edge": ("a,b", {("a", "b"): 1}),
    "header": ("SOURCE;Target\r\na;b\r\nb;c\r\n", TEXT),
    "header in any order": ("id,To,note,From\n1,b,x,a\n2,c,,b\n", TEXT),
    "index column": (",u,v\n0,a,b\n1,b,c\n", TEXT),
    "unknown header over numbers": ("paper,cites\n1,2\n2,3\n", NUMBERS),
    "unknown header over weights": ("x,y,weight\na,b,1.5\nb,c,2\n", WEIGHTS),
    "namelike header": ("node1,node2\na,b\nb,c\n", TEXT),
    "namelike keys": ("node1,node2\nnode3,node4\n", {("node1", "node2"): 1, ("node3", "node4"): 1}),
    "names as later keys": ("a,from\nfrom,to\n", {("a", "from"): 1, ("from", "to"): 1}),
    "snap": ("# Nodes: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", NUMBERS),
    "header as a comment": ("# dst,src\n2,1\n3,2\n", NUMBERS),
    "header with a mark": ("#source target\n1 2\n2 3\n", NUMBERS),
    "title": ("Links from A to B,,\n,,\nsource,target,weight\na,b,1.5\nb,c,2\n,,\n", WEIGHTS),
    "title over spaces": ("Links from A to B\n\n1 2\n2 3\n", NUMBERS),
    "title with a comma": ("Roads, 2024\nfrom;to;weight\na;b;1,5\nb;c;2\n", WEIGHTS),
    "runs of spaces": ("  1   2 \n2\t3\n \n", NUMBERS),
    "quotes among spaces": ('"a b"  "c" \n c "d ""e"""\n', {("a b", "c"): 1, ("c", 'd "e"'): 1}),
    "spaces after commas": ("source, target, weight\na, b, 1.5\nb ,c,2 \n", WEIGHTS),
    "spaces around quotes": ('"a, x", " b"\n c d , e\n', {("a, x", " b"): 1, ("c d", "e"): 1}),
    "decimal commas": ("a;b;1,5\nb;c;2,0\n", WEIGHTS),
    "stated separator": ("sep=;\na,x;b\n", {("a,x", "b"): 1}),
    "commas between tabs": ("Paris, Texas\tRome, Ohio\n", {("Paris, Texas", "Rome, Ohio"): 1}),
    "trailing separators": ("a,b\nb,c,,\n", TEXT),
    "short rows": ("source,target,note\na,b\nb,c,x\n", TEXT),
    "carriage returns": ("source,target\ra,b\rb,c\r", TEXT),
    "doubled carriage returns": ("source,target\r\r\na,b\r\r\nb,c\r\r\n", TEXT),
    "byte-order mark": ('\ufeff"source","target"\r\n"a","b"\r\n"",""\r\n"b","c"\r\n', TEXT),
    "comments": ('%\n## x\na,b\n# it"s, "so\n%% y\nb,c\n#', TEXT),
    "marks in keys": ("#metoo,%C3%81\n%C3%81,C#\n", {("#metoo", "%C3%81"): 1, ("%C3%81", "C#"): 1}),
    "joined files": ("source,target\n1,2\n\ufeffsource,target\n2,3\n", NUMBERS),
    "literal quotes": (
        '"Heroes"\tHeroes\n"Weird Al" Yankovic\t"x\n',
        {('"Heroes"', "Heroes"): 1, ('"Weird Al" Yankovic', '"x'): 1},
    ),
    "inches": ('5" disk,b\n', {('5" disk', "b"): 1}),
    "line ends in a key": ('a,"b\r\n\n# c"\r\nd,e\r\n', {("a", "b\r\n\n# c"): 1, ("d", "e"): 1}),
    "loops and repeats": ("1 1\n1 2\n1 2\n", {(1, 1): 1, (1, 2): 1}),
    "huge ids": (
        f"{2**63 - 1},{-(2**63)}\n9007199254740993,0\n",
        {(2**63 - 1, -(2**63)): 1, (2**53 + 1, 0): 1},
    ),
    "arrows": ("a -> b\nb -> c\n", TEXT),
    "brackets": ("[a],<b>\n{c},graph\n", {("[a]", "<b>"): 1, ("{c}", "graph"): 1}),
    "gzip": (gzip.compress(b"a,b\nb,c\n"), TEXT),
    "bzip2": (bz2.compress(b"a,b\nb,c\n"), TEXT),
    "zstd": (pa.compress(b"a,b\nb,c\n", "zstd", asbytes=True), TEXT),
}


@pytest.mark.parametrize(("content", "expected"), READ.values(), ids=READ)
def test_a_list_is_read_as_it_was_meant(tmp_path, content, expected):
    assert edges(tmp_path, content) == expected


REFUSED = {
    "one field": ("# c\na,b\n\nc\nd,e\n", "line 4: the row has one field"),
    "one column": ("1\n2\n", "line 1: the row has one field"),
    "one field first": ("a\na,b\n", "line 1: the row has one field"),
    "empty key": ("a,b\n,c\n", "line 2: the source is empty"),
    "empty key between tabs": (
        "1\t2\t3\n1\t\t5\n2\t3\t4\n",
        "line 2: the (target is empty|weight is missing)",
    ),
    "no weight": ("a,b,1\nb,c\n", "line 2: the weight is missing"),
    "empty weight": ("a,b,\nc,d,1\n", "line 1: the weight is missing"),
    "nan": ("a,b,NaN\nc,d,1\n", "line 1: the weight 'NaN' is not a finite"),
    "overflow": ("source,target,weight\na,b,1e999\n", "line 2: the weight '1e999' is not a finite"),
    "word": ('a,"b\nc",1\nb,c,heavy\n', "line 3: the weight 'heavy'"),
    "grouped": ('a,b,"1,234"\n', "the comma in the weight '1,234'"),
    "grouped by points": ("a;b;15\nb;c;1.234\n", "group thousands"),
    "bare separator": ("source,target\nWashington, D.C.,b\n", "line 2: the row has 3 fields"),
    "two separators": ("a,b;c\nd,e;f\n", "could be ';' or ','"),
    "after a quote": ('a,b\n"Weird Al" Yankovic,c\n', "line 2: a field goes on after its closing quote"),
    "open quote": ('a,b\nb,"c\nc,d\n', "line 2: a quote opens a field"),
    "latin-1": (b"a,b\nb,caf\xe9\n", f"line 2: the text is not UTF-8.*{option('encoding', 'cp1252')}"),
    "utf-16": ("a,b\n".encode("utf-16"), option("encoding", "utf-16")),
    "no edges": ("source,target\n# none\n", "has no edges"),
    "wide": ("a," * 20_000, "line 1: the row has over 16,384 fields"),
    "cut gzip": (gzip.compress(b"a,b\n")[:-3], "cannot be unpacked"),
    "dot": ("digraph G {\n a -> b;\n", "cut short"),
    "json": ('{"a": ["b"], "b": []}', "JSON"),
    "json lines": ('["a", "b"]\n["b", "c"]\n', "JSON"),
    "workbook": (b"PK\x03\x04\x14\0[Content_Types].xml", "workbook.*as CSV"),
    "zip": (b"PK\x03\x04\x14\0edges.csv", "zip archive"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_list_is_refused_with_its_name_line_and_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=rf"part0\.xml.*{cause}"):
        edges(tmp_path, content)


@pytest.mark.parametrize("key", ["007", "1e5", "+7", "-0", "0x7", "7.0", "NaN", "NA", "null", str(2**63)])
def test_a_key_that_is_no_canonical_integer_makes_all_keys_text(tmp_path, key):
    assert edges(tmp_path, "7,0\n", f"{key},7\n") == {("7", "0"): 1, (key, "7"): 1}


def test_rows_with_weights_are_merged_only_on_request(tmp_path):
    content = "a,b,1\nb,a,4\na,b,1\n"
    assert ingested(tmp_path, content.encode()).edges == 3
    for repeats, weight in {"sum": 6, "min": 1, "max": 4}.items():
        assert edges(tmp_path, content, undirected=True, repeats=repeats)["b", "a"] == weight


def test_columns_are_chosen_by_name_or_number(tmp_path):
    assert edges(tmp_path, "Miles,B,A\n1.5,b,a\n2,c,b\n", columns="a,b,miles") == WEIGHTS
    assert edges(tmp_path, "1.5,b,a\n2,c,b,x\n", columns="3,2,1") == WEIGHTS
    assert edges(tmp_path, "1 2 1700000000\n2 3\n", columns="1,2") == NUMBERS
    with pytest.raises(BadInput, match=r"there is no column 'z'.*'source', 'target'"):
        edges(tmp_path, "source,target\na,b\n", columns="source,z")


def test_each_file_has_its_own_dialect_and_encoding_is_for_all(tmp_path):
    parts = [text.encode("utf-16") for text in ("to;from\né;a\n", "source\ttarget\n", "b é 2\n")]
    assert edges(tmp_path, *parts, encoding="utf-16") == {("a", "é"): 1, ("b", "é"): 2}


def test_options_of_the_other_kind_of_input_are_refused(tmp_path):
    with pytest.raises(BadInput, match=f"{option('keep_red_links')} is for dumps"):
        edges(tmp_path, "a,b\n", keep_red_links=True)
    with pytest.raises(BadInput, match=f"{option('columns')} is for edge lists"):
        edges(tmp_path, dump(page("A")), columns="1,2")


def test_the_report_says_how_the_file_was_read(tmp_path):
    report = ingested(tmp_path, b"Roads\n# c\nx;y;miles\n1;1;5\n1;2;5\n1;2;5\n").report
    expected = {"separator": "semicolon", "titles": ["Roads"], "header": ["x", "y", "miles"], "comments": 1}
    expected |= {"columns": ["x", "y"], "keys": "integers", "rows": 3, "repeats": 0, "self_loops": 1}
    expected |= {"evidence": "they are the first two columns", "warnings": []}
    assert {name: report[name] for name in expected} == expected


def awkward_edges(seed, count, letters):
    chance = random.Random(seed)
    keys = ["".join(chance.choices(letters, k=chance.randint(1, 6))) for _ in range(count // 2)]
    return {(chance.choice(keys), chance.choice(keys)): chance.random() for _ in range(count)}


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
@pytest.mark.parametrize("letters", ['ab,;\t "#é', 'ab,;\t "#\r\n'])
def test_what_the_csv_module_quotes_comes_back_across_input_splits(tmp_path, separator, letters):
    expected = awkward_edges(1, 20_000, letters)
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("source", "target", "weight"), *((*ends, w) for ends, w in expected.items())])
    assert edges(tmp_path, text.getvalue(), memory=1 << 20) == expected


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_an_exported_list_comes_back(tmp_path, suffix):
    expected = awkward_edges(2, 500, ["a b", "a\tb", *',;"#%\n7'])
    table = pa.table(
        list(zip(*((*ends, w) for ends, w in expected.items()), strict=True)), ["source", "target", "weight"]
    )
    assert (
        edges(tmp_path, b"".join(formats.encode(table.schema, table.to_batches(), suffix, True))) == expected
    )


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda data: bz2.compress(data, 1)])
def test_a_fault_far_down_has_its_true_line(tmp_path, pack):
    chance = random.Random(3)
    lines = [chance.choice(["# c", "", *[f"{chance.getrandbits(60)},{n}"] * 4]) for n in range(60_000)]
    lines[55_554] = "7"
    with pytest.raises(BadInput, match="line 55555: the row has one field"):
        edges(tmp_path, pack("\r\n".join(lines).encode()), memory=1 << 20)


def test_one_text_key_far_down_makes_all_keys_text(tmp_path):
    pairs = [(str(n), str(n + 1)) for n in range(60_000)] + [("007", "7")]
    assert edges(tmp_path, "\n".join(map(" ".join, pairs)), memory=1 << 20) == dict.fromkeys(pairs, 1)


@pytest.mark.parametrize(
    ("name", "key", "vertices", "count"),
    [("wikispeedia-links.tsv", str, 4592, 119_882), ("p2p-Gnutella08.txt", int, 6301, 20_777)],
)
def test_real_lists_give_their_graphs_on_ray(tmp_path, data, ray_session, name, key, vertices, count):
    graph = ingested(tmp_path, data / "graphs" / name, engine="ray")
    assert (graph.vertices, graph.edges, graph.report["warnings"]) == (vertices, count, [])
    expected = nx.read_edgelist(data / "graphs" / name, create_using=nx.DiGraph, nodetype=key)
    assert set(stored_edges(graph)) == set(expected.edges)
