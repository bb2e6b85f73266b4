import gzip
import random

import numpy as np
import pytest

from pregel import BadInput, PregelClient
from pregel.graph.keys import Keys
from pregel.ingest.mediawiki.sql import scan_rows
from tests.graph.building import stored_edges
from tests.ingest.dumps import dump, ingested, page
from tests.ingest.mediawiki.sql_dumps import table, tables, write

A, B, ODD, LONE = (0, "Ash tree"), (0, "Zürich"), (0, 'It\'s ("a"),(b\\'), (0, "Lone")
FIRST, SECOND, LOOP, OUT, FAR, TALK = (0, "R1"), (0, "R2"), (0, "Loop"), (0, "Out"), (0, "Far"), (1, "Lone")
PAGES = [A, B, ODD, LONE, FIRST, SECOND, LOOP, OUT, FAR, TALK]
REDIRECTS = {FIRST: SECOND, SECOND: B, LOOP: LOOP, OUT: TALK, FAR: (0, "Lone", "de")}
LINKS = [(A, own) for own in (B, FIRST, ODD, LOOP, OUT, FAR, TALK, (0, "Red"))]
LINKS += [(B, SECOND), (ODD, A), (TALK, A), (TALK, (0, "Unseen"))]
EDGES = {(A[1], B[1]): 1, (A[1], ODD[1]): 1, (ODD[1], A[1]): 1}
CATEGORIES = [(A, "Trees of Europe"), (A, "Plants"), (TALK, "Talk")]


def wiki(**style):
    return tables(PAGES, REDIRECTS, LINKS, CATEGORIES, **style)


@pytest.mark.parametrize("between", [",", ",\n", ",\r\n  "], ids=["one line", "row to a line", "indented"])
@pytest.mark.parametrize(("layout", "step"), [("ids", 1), ("ids", 10**12), ("titles", 1)])
def test_tables_give_the_graph_of_articles(tmp_path, layout, step, between):
    graph = ingested(tmp_path, write(tmp_path / "sql", wiki(layout=layout, step=step, between=between)))
    assert (graph.vertices, stored_edges(graph), graph.weighted) == (4, EDGES, False)
    counts = {
        "pages": 10,
        "articles": 4,
        "redirects": 5,
        "other_pages": 1,
        "red_links": 1,
        "looping_links": 1,
    }
    counts |= {"self_links": 1, "repeats": 1, "other_links": 3, "links": 7, "warnings": []}
    assert counts.items() <= graph.report.items()
    keys = Keys(graph)
    assert (keys.key(keys.find("r1")), keys.base_url) == ("Zürich", "https://xx.wikipedia.org/wiki/")


def test_only_the_red_links_of_articles_are_kept(tmp_path):
    graph = ingested(tmp_path, write(tmp_path / "sql", wiki()), keep_red_links=True)
    assert (graph.vertices, stored_edges(graph)) == (5, EDGES | {(A[1], "Red"): 1})


@pytest.mark.parametrize(
    ("layout", "pack", "engine"), [("ids", bytes, "ray"), ("titles", gzip.compress, "inline")]
)
def test_a_large_wiki_is_joined_across_splits_and_blocks(tmp_path, layout, pack, engine, ray_session):
    chance = random.Random(1)
    pages = [(chance.choice([0, 0, 0, 2]), f"Page {number}") for number in range(12_000)]
    redirects = {own: chance.choice(pages[2000:]) for own in pages[:2000]}
    links = {(chance.choice(pages[2000:]), chance.choice(pages)) for _ in range(60_000)}
    ends = {(source, redirects.get(to, to) if to[0] == 0 else to) for source, to in links}
    expected = {(source[1], to[1]): 1 for source, to in ends if source[0] == to[0] == 0 and source != to}
    folder = write(
        tmp_path / "sql", tables(pages, redirects, sorted(links), layout=layout, between=",\n"), pack=pack
    )
    assert stored_edges(ingested(tmp_path, folder, memory=1 << 20, engine=engine)) == expected


@pytest.mark.parametrize("layout", ["ids", "titles"])
def test_page_columns_come_from_the_tables(tmp_path, layout):
    with PregelClient(engine="inline") as client:
        graph = client.ingest(
            write(tmp_path / "sql", wiki(layout=layout)), page_columns=True, keep_red_links=True
        )
        rows = {row.pop("vertex"): row for row in client.vertices(graph).to_pylist()}
    assert rows["Ash tree"] == {"page_id": 1, "length": 80, "categories": ["Plants", "Trees of Europe"]}
    assert rows["Lone"] == {"page_id": 4, "length": 40, "categories": []}
    assert set(rows["Red"].values()) == {None}


@pytest.mark.parametrize(("layout", "step"), [("ids", 1), ("ids", 10**7), ("titles", 1)])
def test_categories_are_joined_across_buckets_and_ranges(tmp_path, layout, step):
    chance = random.Random(1)
    pages = [(chance.choice([0, 0, 2]), f"Page {number}") for number in range(2000)]
    members = [(chance.choice(pages), f"Kind é{chance.randrange(300)}") for _ in range(9000)]
    made = tables(pages, {pages[0]: pages[1]}, [(pages[1], pages[2])], members, layout, step)
    expected = {page[1]: (step * id, set()) for id, page in enumerate(pages[1:], 2) if page[0] == 0}
    for (space, title), name in members:
        if space == 0 and title in expected:
            expected[title][1].add(name)
    with PregelClient(engine="inline", ingest_memory="100KB") as client:
        rows = client.vertices(
            client.ingest(write(tmp_path / "sql", made, pack=bytes), page_columns=True)
        ).to_pylist()
    assert {row["vertex"]: (row["page_id"], row["categories"]) for row in rows} == {
        title: (id, sorted(names)) for title, (id, names) in expected.items()
    }


@pytest.mark.parametrize("emptied", ["categorylinks", "linktarget"])
def test_an_empty_table_leaves_articles_without_categories(tmp_path, emptied):
    made = wiki() | {emptied: tables([], {}, [])[emptied]}
    with PregelClient(engine="inline") as client:
        graph = client.ingest(write(tmp_path / "sql", made), page_columns=True)
        assert client.vertices(graph)["categories"].to_pylist() == [[]] * 4


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_page_columns_come_from_the_newest_text(tmp_path, line_end):
    text = "[[category:trees_of é|key]]\n[[Category:En:Plants]] [[:Category:Linked]] <!--[[Category:Not]]-->"
    pages = page("A", text + "[[Category: Trees of é]]"), page("A", "[[Category:Old]]", year=2001), page("B")
    content = dump(*(own.replace("</ns>", f"</ns><id>{id}</id>") for id, own in enumerate(pages, 5)))
    (tmp_path / "dump.xml").write_bytes(content.replace(b"\n", line_end))
    with PregelClient(engine="inline") as client:
        rows = client.vertices(client.ingest(tmp_path / "dump.xml", page_columns=True)).to_pylist()
    assert [list(row.values()) for row in rows] == [
        ["A", 5, len(text.encode()) + 25, ["En:Plants", "Trees of é"]],
        ["B", 7, 0, []],
    ]


def cut(content, before):
    return content[: content.index(before)]


FAULTS = {
    "missing": (
        lambda made: made.pop("linktarget"),
        "table linktarget is missing.*xxwiki-20260101-linktarget",
    ),
    "two missing": (
        lambda made: (made.pop("page"), made.pop("redirect")),
        "tables page and redirect are missing",
    ),
    "other wiki": (lambda made: made.update(page=wiki(wiki="yywiki")["page"]), "different wikis.*yywiki"),
    "in a row": (lambda made: made.update(page=cut(made["page"], b"rich")), "page.sql.gz is cut short"),
    "at a line": (lambda made: made.update(page=cut(made["page"], b"/*!40000")), "page.sql.gz is cut short"),
    "short row": (
        lambda made: made.update(page=made["page"].replace(b",NULL", b"", 1)),
        "no row with the 7 columns",
    ),
    "joined": (lambda made: made.update(page=made["page"] + made["redirect"]), "several tables|corrupt"),
    "no column": (lambda made: made.update(page=table("page", "page_id", [])), "no column page_namespace"),
}


@pytest.mark.parametrize(("spoil", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_faulty_set_of_tables_is_refused_with_the_cause(tmp_path, spoil, cause):
    spoil(made := wiki())
    with pytest.raises(BadInput, match=cause):
        ingested(tmp_path, write(tmp_path / "sql", made))


def test_tables_of_different_dates_are_named(tmp_path):
    made = wiki()
    write(tmp_path / "sql", {"page": made.pop("page")}, "xxwiki-20260201")
    with pytest.raises(BadInput, match=r"different dates \(20260101 and 20260201\)"):
        ingested(tmp_path, write(tmp_path / "sql", made))


def test_real_tables_are_read(tmp_path, data):
    folder = data / "wiki" / "sql"
    graph = ingested(tmp_path, *folder.glob("rmwiki-*"))
    assert (graph.vertices, stored_edges(graph)) == (2, {("Obergesteln", "Turitg"): 1})
    with pytest.raises(BadInput, match="table redirect is missing"):
        ingested(tmp_path, *folder.glob("itwikibooks-*"))
    text = gzip.decompress((folder / "aawiki-20260101-categorylinks.sql.gz").read_bytes())
    rows = scan_rows(np.frombuffer(bytearray(text), np.uint8), "abcdefg", "ag", "b")
    assert (rows.numbers.shape[1], rows.is_open) == (text.count(b"),(") + 1, False)
    assert (rows.numbers[:, 1].tolist(), rows.titles[1].as_py()) == ([1343, 212], "SJ\nSJ")
