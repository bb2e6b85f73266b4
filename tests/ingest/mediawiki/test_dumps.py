import bz2
import gzip
import json
import lzma
import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pytest

from pregel.errors import BadInput, UnknownVertex
from pregel.graph.keys import KeyedFolder, Keys
from pregel.ingest.folders import default_name
from pregel.ingest.options import IngestOptions
from pregel.ingest.pipeline import check
from pregel.schema.mentions import option
from pregel.storage import Format, seal
from tests.graph.building import stored_edges
from tests.ingest.dumps import FOOTER, dump, header, ingested, page, revision
from tests.interfaces import ASCII_LOCALE

PAIR = dump(page("A", "[[b]] [[B]]\n[[Gone]]"), page("B", "[[A]]"))
PAIR_EDGES = {("A", "B"): 2, ("B", "A"): 1}


def zstd(content):
    return pa.compress(content, "zstd", asbytes=True)


def titles(graph):
    return Keys(graph).array.to_pylist()


def assert_is_latgalian(graph, data):
    def lines(name):
        return (data / "wiki" / name).read_text(encoding="utf-8").splitlines()

    edges = {tuple(line.split("\t")[:2]) for line in lines("ltgwiki-edges.tsv")}
    assert titles(graph) == sorted(lines("ltgwiki-articles.txt"))
    assert set(stored_edges(graph)) == edges
    assert {(source, target) for target, source in stored_edges(graph, "in")} == edges
    assert (graph.vertices, graph.edges, graph.report["redirects"]) == (903, 2601, 147)


def test_a_whole_wiki_gives_its_graph_on_ray(tmp_path, data, ray_session):
    assert_is_latgalian(ingested(tmp_path, data / "wiki/ltgwiki-pages-articles.xml.bz2", engine="ray"), data)


def test_the_stored_bytes_do_not_depend_on_memory_or_compression(tmp_path, data):
    path = data / "wiki/ltgwiki-pages-articles.xml.bz2"
    graph, plain = ingested(tmp_path, path), bz2.decompress(path.read_bytes())
    assert_is_latgalian(graph, data)
    for content in (plain, gzip.compress(plain, 1), zstd(plain), bz2.compress(plain, 1)):
        other = ingested(tmp_path, content, memory=100_000)
        assert (other.checksums, other.facts) == (graph.checksums, graph.facts)


@pytest.mark.parametrize(
    ("name", "articles", "edges"),
    [
        ("enwiki-2016-sample.xml.bz2", 106, 87),
        ("enwiktionary-multistream.xml.bz2", 274, 352),
        ("dewiktionary-2008.xml", 4, 0),
        ("itwiki-tiny.xml", 1, 0),
        ("enwiki-pear-export.xml", 1, 0),
        ("enwiki-pear-0.3.xml", 1, 0),
        ("enwiki-pair-history.xml", 1, 0),
    ],
)
def test_real_dumps_of_every_schema_are_read(tmp_path, data, name, articles, edges):
    graph = ingested(tmp_path, data / "wiki" / name)
    assert (graph.vertices, graph.edges) == (articles, edges)
    assert option("keep_red_links", True) in graph.report["warnings"][0]


def test_exports_of_one_wiki_join_whatever_their_schema(tmp_path, data):
    names = ["enwiki-pyrus.xml", "enwiki-pear-0.3.xml", "enwiki-pear-export.xml"]
    graph = ingested(tmp_path, *(data / "wiki" / name for name in names))
    assert titles(graph) == ["Pear"]
    assert Keys(graph).find("pyrus") == 0


def test_utf16_is_named_and_read_on_request(tmp_path, data):
    with pytest.raises(BadInput, match=option("encoding", "utf-16")):
        ingested(tmp_path, data / "wiki/bgwiki-shortened.xml.bz2")
    assert "Григориански календар" in titles(
        ingested(tmp_path, data / "wiki/bgwiki-shortened.xml.bz2", encoding="utf-16")
    )


def test_a_real_stub_dump_is_refused(tmp_path, data):
    with pytest.raises(BadInput, match=r"stubs\.xml\.gz is a stub dump"):
        ingested(tmp_path, data / "wiki/stubs.xml.gz")


@pytest.mark.parametrize(
    "content",
    [
        b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- <page> -->' + PAIR.replace(b"\n", b"\r\n"),
        PAIR.replace(b"<page>", b"<page id='1'>").replace(b"</ns>", b"</ns><new><title>X</title></new>"),
        PAIR.replace(b"[[A]]", b"<![CDATA[<b>&[[A]]]]><!-- [[B]] -->").replace(b"[[b", b"&#91;&#x5B;b"),
        PAIR.replace(b"</text>", b"</text><content><text>[[A]] [[B]]</text></content>"),
        PAIR.replace(b"<ns>0</ns>", b""),
        gzip.compress(PAIR[:400]) + gzip.compress(PAIR[400:]),
        zstd(PAIR[:400]) + zstd(PAIR[400:]),
        bz2.compress(PAIR[:400]) + bz2.compress(b"") + bz2.compress(PAIR[400:]),
    ],
    ids=["windows", "unknown elements", "cdata", "other slots", "no ns", "gzip", "zstd", "bzip2"],
)
def test_other_spellings_of_a_dump_give_the_same_graph(tmp_path, content):
    assert stored_edges(ingested(tmp_path, content)) == PAIR_EDGES


def test_redirects_are_followed_to_their_end_and_the_report_adds_up(tmp_path):
    chain = [page(f"R{n}", redirect=f"R{n + 1}") for n in range(40)] + [page("R40", "#redirect [[b]]")]
    loops = [page("L1", redirect="L2"), page("L2", redirect="L1"), page("Into", redirect="L1")]
    others = [
        page("Dead", redirect="Gone"),
        page("Out", redirect="Category:C"),
        page("Talk:A", "[[A]]", ns=1),
    ]
    text = "[[R0]] [[B]] [[L1]] [[Into]] [[Dead]] [[Red]] [[Out]] [[Talk:A]] [[de:A]] [[A]]"
    content = dump(
        page("A", text), page("B", "[[R7]]"), page("Unused", redirect="Nil"), *chain, *loops, *others
    )
    graph = ingested(tmp_path, content)
    assert stored_edges(graph) == {("A", "B"): 2}
    expected = {"pages": 50, "articles": 2, "redirects": 47, "other_pages": 1, "links": 8, "red_links": 2}
    expected |= {"looping_links": 2, "self_links": 2, "repeats": 1, "other_links": 3, "warnings": []}
    assert {name: graph.report[name] for name in expected} == expected
    assert titles(ingested(tmp_path, content, keep_red_links=True)) == ["A", "B", "Gone", "Red"]


def test_an_article_wins_over_a_prefix_from_the_word_lists(tmp_path):
    graph = ingested(tmp_path, dump(page("A", "[[MOS:Dates]] [[MOS:Other]]"), page("MOS:Dates")))
    assert stored_edges(graph) == {("A", "MOS:Dates"): 1}
    assert graph.report["red_links"] == 0


def test_only_the_newest_revision_counts_wherever_it_stands(tmp_path):
    history = (
        revision("[[Old]]", 2019, 9) + revision("[[New]]", 2021, 3) + revision("[[Same second]]", 2021, 2)
    )
    graph = ingested(tmp_path, dump(page("A", revisions=history)), keep_red_links=True)
    assert stored_edges(graph) == {("A", "New"): 1}


def test_a_page_given_twice_counts_once_and_its_newest_copy_wins(tmp_path):
    older = dump(page("A", "[[Stale]]", year=2001), page("B", redirect="A", year=2001))
    graph = ingested(tmp_path, PAIR, older, PAIR, keep_red_links=True)
    assert graph.checksums == ingested(tmp_path, PAIR, keep_red_links=True).checksums
    assert stored_edges(graph) == PAIR_EDGES | {("A", "Gone"): 1}
    assert graph.report["duplicate_pages"] == 4


@pytest.mark.parametrize("order", [1, -1])
def test_of_a_pages_copies_the_time_decides_and_then_the_revision(tmp_path, order):
    """An imported revision has a high id and an old time."""
    copies = revision("[[Imported]]", 2019, 9), revision("[[New]]", 2021, 3), revision("[[Tied]]", 2021, 2)
    graph = ingested(
        tmp_path, *(dump(page("A", revisions=own)) for own in copies[::order]), keep_red_links=True
    )
    assert stored_edges(graph) == {("A", "New"): 1}


def test_a_folder_stands_for_its_parts(tmp_path):
    folder = tmp_path / "enwiki.parts"
    folder.mkdir()
    (folder / "1.xml").write_bytes(dump(page("1", "[[2]]")))
    (folder / "2.xml").write_bytes(gzip.compress(dump(page("2", "[[1]]"))))
    (folder / ".DS_Store").write_bytes(b"\0")
    assert stored_edges(ingested(tmp_path, folder, undirected=True)) == {("1", "2"): 2, ("2", "1"): 2}
    assert default_name([folder]) == "enwiki"


def test_titles_are_found_as_links_are_even_after_the_graph_is_gone(tmp_path):
    graph = ingested(
        tmp_path, dump(page("Austria"), page("United States"), page("USA", redirect="United States"))
    )
    (tmp_path / "result").mkdir()
    seal(tmp_path / "result", Format("result", 1), graph.link_keys(tmp_path / "result"), {})
    shutil.rmtree(graph.folder)
    keys = Keys(KeyedFolder(tmp_path / "result", Format("result", 1)))
    assert [keys.find(title) for title in ("United States", "united_States#Name", "USA", "uSA")] == [1] * 4
    assert keys.base_url == "https://en.wikipedia.org/wiki/"
    with pytest.raises(UnknownVertex, match="did you mean 'United States'"):
        keys.find("Untied states")


REFUSED = {
    "cut in a page": (PAIR[:-40], "cut short"),
    "cut between pages": (PAIR.removesuffix(FOOTER.encode()), "cut short"),
    "cut in the header": (PAIR[:120], "cut short"),
    "cut at a stream's end": (
        bz2.compress(header().encode()) + bz2.compress(page("A").encode()),
        "cut short",
    ),
    "cut bzip2": (bz2.compress(PAIR)[:-3], "cut short"),
    "cut gzip": (gzip.compress(PAIR)[:-3], "cannot be unpacked"),
    "cut zstd": (zstd(PAIR)[:-3], "cannot be unpacked"),
    "lost tag": (PAIR.replace(b"</revision>", b"", 1), "corrupt"),
    "zeros": (PAIR.replace(b"Gone", b"\0\0\0\0"), "corrupt"),
    "bare ampersand": (PAIR.replace(b"Gone", b"R&D"), "corrupt"),
    "latin-1": (PAIR.replace(b"Gone", b"Caf\xe9"), "not UTF-8"),
    "stub": (dump(page("A", revisions='<revision><text id="7" /></revision>')), "stub dump"),
    "joined": (PAIR + PAIR, "several dumps"),
    "html": (b"<!DOCTYPE html><html><title>404</title></html>", "HTML page"),
    "cut xz": (lzma.compress(PAIR)[:-3], "cut short"),
    "damaged second xz stream": (lzma.compress(PAIR) + b"?" + lzma.compress(b"\n"), "cannot be unpacked"),
    "7z": (b"7z\xbc\xaf\x27\x1c", "7z archive"),
    "empty": (b"", "is empty"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_part_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=rf"part1\.xml.* {cause}"):
        ingested(tmp_path, PAIR, content)
    assert not list(tmp_path.rglob("manifest.json"))


def test_parts_of_different_wikis_are_refused(tmp_path):
    with pytest.raises(BadInput, match="different wikis"):
        ingested(tmp_path, PAIR, dump(page("C"), language="de", database="dewiki"))


def test_a_dump_without_articles_is_refused(tmp_path):
    for content in (dump(), dump(page("Talk:A", "[[A]]", ns=1))):
        with pytest.raises(BadInput, match="no articles"):
            ingested(tmp_path, content)


def test_a_missing_file_is_refused_before_any_work(tmp_path):
    with pytest.raises(BadInput, match=r"nothing\.xml does not exist"):
        check([tmp_path / "nothing.xml"], IngestOptions())


def test_a_refused_dump_leaves_the_old_graph_whole(tmp_path, cli, monkeypatch):
    monkeypatch.setenv("PREGEL_ENGINE", "inline")
    path = tmp_path / "wiki.xml"
    path.write_bytes(PAIR)
    assert cli("ingest", path).exit_code == 0
    before = cli("graphs", "--json").stdout
    path.write_bytes(PAIR[:-40])
    refused = cli("ingest", path, "--replace")
    assert (refused.exit_code, cli("graphs", "--json").stdout) == (1, before)
    assert "cut short" in refused.stderr


def test_a_dump_is_read_alike_in_an_ascii_locale(tmp_path):
    path = tmp_path / "wiki.xml"
    path.write_bytes(dump(page("Ärger", "[[žurka]]"), page("Žurka", "[[ärger]]")))
    ascii_only = ASCII_LOCALE | {"PREGEL_ENGINE": "inline"}
    command = [sys.executable, "-m", "pregel", "ingest", path, "--json"]
    run = subprocess.run(command, env=os.environ | ascii_only, capture_output=True, check=True)
    assert json.loads(run.stdout)["edges"] == 2
