"""Gives articles the columns `page_id`, `length` and `categories`, from tables that the mappers leave.

PAGES has each page's `title`, `id` and `length`. From a dump of text it also has the `time` and `revision`,
and a list of `categories`. From SQL those are in MEMBERS, which has a page's `id` and a category's `title`,
or else a `target`, which is an `id` in CATEGORIES.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.graph.building.blocks import Scratch
from pregel.graph.columns import TEXT, as_column
from pregel.graph.draft import Draft
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.mapreduce.shuffle import read_bucket

PAGES, MEMBERS, CATEGORIES = "pages", "members", "categories"


def attach_page_columns(draft: Draft, scratch: Scratch) -> Draft:
    keys, pages = Keys(StoredGraph(draft.folder)).array, _read(scratch, PAGES)
    assert pages is not None
    if "time" in pages.column_names:  # Of several copies of a page, the newest is found first.
        pages = pages.sort_by([("time", "descending"), ("revision", "descending")])
    pages = pages.take(pc.index_in(keys, pages["title"].combine_chunks()))
    ids = pages["id"].combine_chunks()
    if "categories" in pages.column_names:
        lists = pages["categories"].combine_chunks()
        members = pa.table({"vertex": pc.list_parent_indices(lists), "title": lists.flatten()})
    else:
        members = _members(scratch, ids)
    # A name that is given twice counts once.
    members = members.drop_null().group_by(["vertex", "title"], use_threads=False).aggregate([])
    members = members.sort_by([("vertex", "ascending"), ("title", "ascending")])
    offsets = np.searchsorted(members["vertex"].to_numpy(), np.arange(len(keys) + 1))
    is_red = pages["title"].combine_chunks().is_null()
    categories = pa.LargeListArray.from_arrays(offsets, members["title"].combine_chunks(), mask=is_red)
    lengths = pages["length"] if "length" in pages.column_names else pa.nulls(len(keys), pa.int64())
    for name, cells in (("page_id", ids), ("length", lengths), ("categories", categories)):
        draft.put_vertex_column(name, as_column(name, cells, lists=True))
    return draft


def _members(scratch: Scratch, page_ids: pa.Array) -> pa.Table:
    members, categories = _read(scratch, MEMBERS), _read(scratch, CATEGORIES)
    if members is None or (categories is None and "target" in members.column_names):
        return pa.table({"vertex": pa.array([], pa.int32()), "title": pa.array([], TEXT)})
    if categories is not None and "target" in members.column_names:
        titles = categories["title"].take(pc.index_in(members["target"], categories["id"].combine_chunks()))
    else:
        titles = members["title"]
    return pa.table({"vertex": pc.index_in(members["id"], page_ids), "title": titles})


def _read(scratch: Scratch, kind: str) -> pa.Table | None:
    files = scratch.files(kind)
    return pa.Table.from_batches(map(read_bucket, files)) if files else None
