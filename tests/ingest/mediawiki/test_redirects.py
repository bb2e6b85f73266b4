"""Redirects are followed across many partitions, ranges and tasks, and agree with following them by hand."""

import random

import pytest

from pregel.graph.building import numbering
from pregel.graph.keys import Keys
from pregel.ingest.mediawiki import id_index
from pregel.mapreduce import runner
from tests.graph.building import stored_edges
from tests.ingest.dumps import dump, ingested, page
from tests.ingest.mediawiki.sql_dumps import tables, write

chance = random.Random(3)
ARTICLES = [f"Article {number}" for number in range(300)]
# A chain of 900 ends at an article, one of 100 runs into a loop, and the rest lead anywhere, even nowhere.
REDIRECTS = {f"Chain {number}": f"Chain {number + 1}" for number in range(900)} | {"Chain 900": ARTICLES[0]}
REDIRECTS |= {f"Loop {number}": f"Loop {number + 1}" for number in range(100)} | {"Loop 100": "Loop 93"}
ALIASES = [f"Alias {number}" for number in range(600)]
REDIRECTS |= {alias: chance.choice([*ARTICLES, *ALIASES, "Red", "Loop 5"]) for alias in ALIASES}
LINKS = {article: chance.sample([*ARTICLES, *REDIRECTS], 8) for article in ARTICLES}


def end_of(title):
    """None for a loop."""
    seen = set()
    while title in REDIRECTS and title not in seen:
        seen.add(title)
        title = REDIRECTS[title]
    return None if title in seen else title


def as_xml(_):
    pages = [page(title, " ".join(f"[[{own}]]" for own in links)) for title, links in LINKS.items()]
    return dump(*pages, *(page(title, redirect=target) for title, target in REDIRECTS.items()))


def as_tables(folder):
    pages = [(0, title) for title in [*ARTICLES, *REDIRECTS]]
    redirects = {(0, title): (0, target) for title, target in REDIRECTS.items()}
    links = [((0, title), (0, own)) for title in LINKS for own in LINKS[title]]
    return write(folder / "sql", tables(pages, redirects, links, step=3, per_insert=50))


@pytest.mark.parametrize("written", [as_xml, as_tables])
def test_long_chains_and_loops_end_where_they_should(tmp_path, monkeypatch, written):
    monkeypatch.setattr(numbering, "KEYS_PER_RANGE", 1)
    monkeypatch.setattr(runner, "_MAX_REDUCERS", 2)
    monkeypatch.setattr(runner, "_REDUCERS_PER_CPU", 0)
    monkeypatch.setattr(id_index.IdIndex, "of", lambda table, _: id_index.IdIndex(table, 5))
    graph = ingested(tmp_path, written(tmp_path), memory=100_000)
    ends = [(title, end_of(own)) for title in LINKS for own in LINKS[title]]
    assert set(stored_edges(graph)) == {(title, end) for title, end in ends if end in LINKS and end != title}
    assert graph.report["looping_links"] == sum(end is None for _, end in ends)
    assert graph.report["red_links"] == sum(end == "Red" for _, end in ends)
    keys, aliases = Keys(graph), [title for title in REDIRECTS if end_of(title) in LINKS]
    assert [keys.key(keys.find(title)) for title in aliases] == list(map(end_of, aliases))
