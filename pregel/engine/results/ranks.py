"""The ranks of a sorted result's rows. Rows that tie share a rank, as in 1, 2, 2, 4."""

import bisect
import functools
from typing import Any

from pregel.engine.results.stored import StoredResult
from pregel.schema.exploring import Rank, Ranks


def ranks(result: StoredResult, offset: int, limit: int) -> Ranks:
    """A row has no rank if the result is not sorted, or if the row lacks the value that it is sorted by."""
    names = [name.removeprefix("-") for name in result.order_by]
    rows = range(len(result))
    page = rows[offset : offset + limit]
    if not names or names[0] == "vertex":
        return Ranks(items=[None] * len(page), ranked=None)

    @functools.cache
    def sorted_by(position: int) -> tuple[Any, ...]:
        (row,) = result.page(position, 1).to_pylist()
        return tuple(_comparable(row[name]) for name in names)

    def rank(position: int) -> Rank | None:
        if (own := sorted_by(position))[0] is None:
            return None
        # Rows that tie are adjacent, so two binary searches find the ends of their run.
        first = bisect.bisect_left(rows, True, key=lambda row: row >= position or sorted_by(row) == own)
        end = bisect.bisect_left(rows, True, key=lambda row: row > position and sorted_by(row) != own)
        return Rank(rank=first + 1, ties=end - first - 1)

    ranked = bisect.bisect_left(rows, True, key=lambda row: sorted_by(row)[0] is None)
    return Ranks(items=list(map(rank, page)), ranked=ranked)


def _comparable(cell: Any) -> Any:
    """A list is sorted by its first item. NaN, which equals nothing, counts as no value."""
    if isinstance(cell, list):
        cell = cell[0] if cell else None
    return cell if cell == cell else None
