"""What the coordinator and the workers of a search tell each other.

The search goes in **rounds** of a second or so. In each, a worker gets some segments, searches them until
the time is up, and says how far it came. So a worker keeps nothing between rounds that could be lost.
"""

from typing import NamedTuple

import pyarrow as pa

from pregel.engine.plan import Query
from pregel.storage import Location

Cursor = tuple[int, ...]
"""A position for each step, without zeros at the end. Cursors compare as the matches are ordered."""


class SearchAssignment(NamedTuple):
    query: Query
    graph: Location
    folder: Location  # the result's
    threads: int
    memory: int  # in bytes


class Loaded(NamedTuple):
    """It is the same on every worker."""

    first_edges: int  # how many positions the first step has
    fingerprint: str
    schema: pa.Schema  # of the rows as they are stored


class Segment(NamedTuple):
    """The matches from a cursor on, until the first step reaches the position `stop`."""

    cursor: Cursor
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.cursor[0]


class Span(NamedTuple):
    """Consecutive rows of the answer, in one batch of a file."""

    cursor: Cursor  # where the search stood before it found them
    file: str
    batch: int
    first_row: int
    rows: int


class Round(NamedTuple):
    segments: list[Segment]  # in order
    seconds: float
    limit: int | None  # No more than this many of the segments' first matches are needed.
    only_counts: bool


class Findings(NamedTuple):
    unfinished: list[Segment]
    matches: int
    spans: list[Span]
    bytes: int
    seconds: float
