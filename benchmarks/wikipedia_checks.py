"""Checks the answers for `generated_wiki` by going through its pages again. It uses nothing of pregel's.

Articles are numbered from 0 in the order of their pages. PageRank is checked as the GAP benchmark suite
checks it: one more update must leave the ranks where they are.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import generated_wiki as wiki
from benchmarks.generated_wiki import ARTICLES, CATEGORY_PAGES, GROUP, NOWHERE, REDIRECTS, compiled

DAMPING, TOLERANCE = 0.85, 1e-6

_MOST_TITLE_BYTES = 32
# These share a cache line, since a link's target decides where each is read.
_TALLY = np.dtype([("inbound", "i4"), ("last_source", "i4"), ("parent", "i8"), ("inflow", "f8")], align=True)


class Checker:
    """Each check returns a line about what it found to be right, and raises AssertionError otherwise."""

    def __init__(self, groups: int) -> None:
        self._groups = groups
        self._pages = _pages_of(groups, range(ARTICLES))
        titles = _titles(self._pages)
        self._by_title = pc.sort_indices(titles).to_numpy().astype(np.int64)
        self._sorted_titles = titles.take(self._by_title)

    def check_answers(self, inbound: Path, pagerank: Path, components: Path) -> str:
        count = len(self._pages)
        ranks = self._by_article(pagerank, "pagerank").to_numpy()
        tallies = np.zeros(count, _TALLY)
        tallies["last_source"], tallies["parent"] = NOWHERE, np.arange(count)
        sunk = _follow_links(self._groups, ranks, tallies)

        counts = self._by_article(inbound, "inbound_count").to_numpy()
        np.testing.assert_array_equal(counts, tallies["inbound"], "inbound counts")

        updated = DAMPING * tallies["inflow"] + (1 - DAMPING + DAMPING * sunk) / count
        change = np.abs(updated - ranks).sum()
        assert change < TOLERANCE, f"one more update changes the ranks by {change}"

        # A component is named by the first of its titles.
        roots, firsts = tallies["parent"], np.full(count, count)
        np.minimum.at(firsts, roots[self._by_title], np.arange(count))
        labels = self._by_article(components, "component")
        assert labels.equals(self._sorted_titles.take(firsts[roots])), "the components differ"
        return (
            f"the inbound counts of {count:,} articles ({counts.sum():,} edges), "
            f"{np.count_nonzero(firsts < count):,} components, and ranks within {change / (1 - DAMPING):.1g} "
            "of the fixed point, summed over all articles"
        )

    def check_page_columns(self, vertices: Path) -> str:
        """The file has a row for each vertex, in the order of their keys."""
        names = _titles(_pages_of(self._groups, range(GROUP - CATEGORY_PAGES, GROUP)))
        order = pc.sort_indices(names).to_numpy()
        names, places, done, members = names.take(order), np.argsort(order), 0, 0
        for batch in pq.ParquetFile(vertices, pre_buffer=False, buffer_size=1 << 20).iter_batches():
            titles = self._sorted_titles.slice(done, len(batch))
            assert batch["vertex"].cast(titles.type).equals(titles), "the vertices differ"
            ids, lengths, counts, expected = _page_columns(
                self._pages[self._by_title[done : done + len(batch)]], self._groups, places
            )
            np.testing.assert_array_equal(batch["page_id"], ids, "page ids")
            np.testing.assert_array_equal(batch["length"], lengths, "lengths")
            np.testing.assert_array_equal(pc.list_value_length(batch["categories"]), counts, "categories")
            found = batch["categories"].flatten().cast(names.type)
            assert found.equals(names.take(expected)), "the categories differ"
            done, members = done + len(batch), members + len(found)
        assert done == len(self._pages), f"there are {done:,} vertices"
        return f"every article's id, length and categories ({members:,} in all)"

    def _by_article(self, result: Path, column: str) -> pa.Array:
        table = pq.read_table(result)
        titles, cells = (_whole(table[name]) for name in ("vertex", column))
        order = pc.sort_indices(titles)
        assert titles.take(order).equals(self._sorted_titles), f"{result} has other vertices"
        rows = np.empty(len(order), np.int64)
        rows[self._by_title] = order
        return cells.take(rows)


def _whole(cells: pa.ChunkedArray) -> pa.Array:
    return (cells.cast(pa.large_string()) if cells.type == pa.string() else cells).combine_chunks()


def _pages_of(groups: int, places: range) -> np.ndarray:
    return (GROUP * np.arange(groups)[:, None] + np.array(places)).ravel()


def _titles(pages: np.ndarray) -> pa.Array:
    text, ends = np.empty(_MOST_TITLE_BYTES * len(pages), np.uint8), np.zeros(len(pages) + 1, np.int64)
    _spell_all(pages, text, ends)
    return pa.LargeStringArray.from_buffers(len(pages), pa.py_buffer(ends), pa.py_buffer(text))


@compiled
def _spell_all(pages, text, ends):
    for row in range(len(pages)):
        ends[row + 1] = wiki.spell(pages[row], text, ends[row])


@compiled
def _article(title, groups):
    """Where a link to the title arrives. A chain that is longer than a group's redirects is a loop."""
    if title < groups * GROUP:
        for _ in range(REDIRECTS + 1):
            if not wiki.is_redirect(title):
                return title // GROUP * ARTICLES + title % GROUP if wiki.is_article(title) else NOWHERE
            title = wiki.redirect_target(title)
    return NOWHERE


@compiled
def _root(tallies, article):
    while tallies[article].parent != article:
        tallies[article].parent = tallies[tallies[article].parent].parent
        article = tallies[article].parent
    return article


@compiled
def _follow_links(groups, ranks, tallies):
    """Counts each edge, joins its ends and sends rank along it. Returns the total rank of the sinks."""
    targets, octaves, sunk = np.empty(wiki.MOST_ROWS, np.int64), wiki.octaves_of(groups), 0.0
    for source in range(len(ranks)):
        count = wiki.links(source // ARTICLES * GROUP + source % ARTICLES, groups, octaves, targets)
        for link in range(count):
            targets[link] = _article(targets[link], groups)
        degree = 0
        for link in range(count):
            target = targets[link]
            if target != NOWHERE and target != source and tallies[target].last_source != source:
                tallies[target].last_source, targets[degree] = source, target
                degree += 1
        sunk += 0.0 if degree else ranks[source]
        root = _root(tallies, source)
        for link in range(degree):
            tally = tallies[targets[link]]
            tally.inbound += 1
            tally.inflow += ranks[source] / degree
            if tally.parent != root:
                other = _root(tallies, targets[link])
                tallies[max(root, other)].parent = root = min(root, other)
    for article in range(len(ranks)):
        tallies[article].parent = _root(tallies, article)
    return sunk


@compiled
def _page_columns(pages, groups, places):
    """The pages' ids, lengths and numbers of categories, and those categories by their places in order."""
    ids, lengths, counts = np.empty_like(pages), np.empty_like(pages), np.empty_like(pages)
    titles, octaves, found = np.empty(wiki.MOST_ROWS, np.int64), wiki.octaves_of(groups), [0][:0]
    for row, page in enumerate(pages):
        own, before = titles[: wiki.categories(page, groups, octaves, titles)], len(found)
        for index, title in enumerate(own):
            own[index] = places[title // GROUP * CATEGORY_PAGES + title % GROUP - (GROUP - CATEGORY_PAGES)]
        for place in np.sort(own):
            if len(found) == before or found[-1] != place:
                found.append(place)
        ids[row], lengths[row], counts[row] = wiki.page_id(page), wiki.length(page), len(found) - before
    return ids, lengths, counts, np.array(found)
