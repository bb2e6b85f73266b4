"""Gives articles the columns `page_id`, `length` and `categories`, from tables that the mappers leave.

PAGES has each page's `title`, `id` and `length`. From a dump of text it also has the `time` and `revision`,
and a list of `categories`. From SQL those are in MEMBERS, which has a page's `id` and a category's `title`,
or else a `target`, to which CATEGORIES gives a `title`.

Each join goes by buckets of its ids, and the columns are put together by ranges of vertices. There are as
many of both as the mappers wrote files, so a task holds about as many rows as a mapper did.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import edges_at_once
from pregel.graph.building.encoding import dictionary_encode
from pregel.graph.columns import TEXT
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys
from pregel.graph.searching import positions
from pregel.graph.spooling import concatenated
from pregel.graph.stored import StoredGraph
from pregel.mapreduce.merging import Bucket
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files, read_bucket, write_buckets, write_grouped
from pregel.storage import Location

PAGES, MEMBERS, CATEGORIES = "pages", "members", "categories"

_NUMBERS = ("id", "target", "length")  # Mappers narrow these where they can.
_NO_MEMBERS = pa.record_batch({"vertex": pa.array([], pa.int32()), "title": pa.array([], TEXT)})


class _Shuffle(NamedTuple):
    """What all the tasks share."""

    scratch: Scratch
    vertices: int
    buckets: int

    def range(self, bucket: int) -> range:
        width = -(-self.vertices // self.buckets)
        return range(min(bucket * width, self.vertices), min((bucket + 1) * width, self.vertices))

    def write(self, kind: str, task: int, rows: pa.RecordBatch, by: str) -> None:
        """Rows go to the range of their vertex, or else to the remainder of an id."""
        values = rows[by].to_numpy()
        buckets = values // len(self.range(0)) if by == "vertex" else values % self.buckets
        columns = dict(zip(rows.schema.names, rows.columns, strict=True))
        write_grouped(self.scratch.file(kind, task), columns, buckets, self.buckets)


def attach_page_columns(draft: Draft, runner: Runner, scratch: Scratch) -> Draft:
    pages, members, categories = map(scratch.files, (PAGES, MEMBERS, CATEGORIES))
    vertices = StoredGraph(draft.folder).vertices
    count = max(
        len(pages) + len(members), len(categories), vertices // edges_at_once(runner.memory_budget, 0)
    )
    shuffle = _Shuffle(scratch, vertices, count)

    def run(stage: str, function: Callable[..., Any], inputs: Sequence[Sequence[Any]]) -> list[Any]:
        return runner.run(stage, function, [(shuffle, task, *given) for task, given in enumerate(inputs)])

    def buckets(kind: str, tasks: int) -> list[Bucket]:
        return scratch.buckets(runner, kind, range(tasks), count)

    def grouped(files: list[Location], kind: str, by: str) -> list[Bucket]:
        run("Shuffling categories", _group, [(file, kind, by) for file in files])
        return buckets(kind, len(files))

    def join(left: list[Bucket], right: list[Bucket], on: str, kind: str) -> tuple[list[Bucket], bool]:
        inputs = [(*both, on, kind) for both in zip(left, right, strict=True)]
        named = run("Joining categories", _join, inputs)
        _delete([*left, *right])
        return buckets(kind, count), all(named)

    run("Matching pages", _match, [(file, draft.folder, bool(members)) for file in pages])
    articles, named = buckets("articles", len(pages)), list[Bucket]()
    if members:
        ids = buckets("article-ids", len(pages))
        named, has_titles = join(grouped(members, "members-by-id", "id"), ids, "id", "memberships")
        if not has_titles and categories:
            named, _ = join(named, grouped(categories, "names", "target"), "target", "named-memberships")
        elif not has_titles:
            named = []
    run("Listing categories", _assemble, [(part, *named[at : at + 1]) for at, part in enumerate(articles)])
    _delete([*articles, *named])
    return runner.run("Storing page columns", _store, [(shuffle, draft)])[0]


def _delete(buckets: Sequence[Bucket]) -> None:
    delete_files({file for bucket in buckets for file in bucket.files})


def _read(bucket: Bucket) -> pa.RecordBatch:
    return pa.concat_batches([_widened(batch) for batch in bucket.batches()])


def _widened(rows: pa.RecordBatch) -> pa.RecordBatch:
    return rows.cast(
        pa.schema(field.with_type(pa.int64()) if field.name in _NUMBERS else field for field in rows.schema)
    )


def _match(shuffle: _Shuffle, task: int, file: Location, graph: Location, has_members: bool) -> None:
    """Finds the vertex of each page that is one."""
    pages = _widened(read_bucket(file))
    vertices = positions(pages["title"], Keys(StoredGraph(graph)).array).astype(np.int32)
    articles = pages.drop_columns("title").append_column("vertex", pa.array(vertices)).filter(vertices >= 0)
    shuffle.write("articles", task, articles, "vertex")
    if has_members:
        shuffle.write("article-ids", task, articles.select(["id", "vertex"]), "id")


def _group(shuffle: _Shuffle, task: int, file: Location, kind: str, by: str) -> None:
    shuffle.write(kind, task, _widened(read_bucket(file)), by)


def _join(shuffle: _Shuffle, task: int, members: Bucket, table: Bucket, on: str, kind: str) -> bool:
    """Replaces a column of the members with the table's other one. Returns whether they now have titles.

    Members that the table lacks are dropped. In the first join, those are all pages that are no articles.
    """
    left, right = _read(members), _read(table)
    rows = pc.index_in(left[on], right[on])
    (name,) = set(right.schema.names) - {on}
    found = right[name].take(rows.drop_null())
    joined = left.drop_columns(on).filter(rows.is_valid()).append_column(name, found)
    has_titles = "title" in joined.schema.names
    shuffle.write(kind, task, joined, "vertex" if has_titles else "target")
    return has_titles


def _assemble(shuffle: _Shuffle, task: int, articles: Bucket, named: Bucket | None = None) -> None:
    """Writes the columns of a range of vertices. The vertex of a red link has nulls."""
    pages, span = _read(articles), shuffle.range(task)
    if "time" in pages.schema.names:  # Of several copies of a page, the newest is found first.
        pages = pages.sort_by([("time", "descending"), ("revision", "descending")])
    pages = pages.take(pc.index_in(np.arange(span.start, span.stop, dtype=np.int32), pages["vertex"]))
    if "categories" in pages.schema.names:
        places, titles = pc.list_parent_indices(pages["categories"]).to_numpy(), pages["categories"].flatten()
    else:
        members = _read(named) if named else _NO_MEMBERS
        places, titles = members["vertex"].to_numpy() - span.start, members["title"]
    columns = {
        "page_id": pages["id"],
        "length": pages["length"] if "length" in pages.schema.names else pa.nulls(len(span), pa.int64()),
        "categories": _sorted_sets(places, titles, pages["vertex"].is_null()),
    }
    write_buckets(shuffle.scratch.file("page-columns", task), [pa.record_batch(columns)])


def _sorted_sets(places: Any, titles: pa.Array, is_null: pa.Array) -> pa.Array:
    """For each place, the list of its distinct titles in order. Only distinct titles are compared as text."""
    distinct, (rows,) = dictionary_encode([titles])
    order = pc.sort_indices(distinct).to_numpy()
    ranks = np.argsort(order)[rows]
    pairs = np.sort(places.astype(np.int64) << 32 | ranks)
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    offsets = np.searchsorted(pairs >> 32, np.arange(len(is_null) + 1))
    return pa.LargeListArray.from_arrays(offsets, distinct.take(order[pairs & 0xFFFFFFFF]), mask=is_null)


def _store(shuffle: _Shuffle, draft: Draft) -> Draft:
    """The ranges and their concatenation are mapped files, so this task holds no column in memory."""
    ranges = [read_bucket(shuffle.scratch.file("page-columns", task)) for task in range(shuffle.buckets)]
    for name in ranges[0].schema.names:
        draft.put_vertex_column(name, concatenated([batch[name] for batch in ranges], shuffle.scratch.folder))
    return draft
