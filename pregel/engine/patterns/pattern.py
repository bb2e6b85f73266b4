"""A pattern as the parser returns it: a small graph whose vertices are numbered as they first appear."""

from typing import NamedTuple

MAX_VERTICES = 8
MAX_EDGES = 64  # Those after NOT count too.

LESS, EQUAL, GREATER = 1, 2, 4  # the outcomes of comparing two values, as bits


class PatternEdge(NamedTuple):
    name: str | None
    source: int
    target: int  # It equals `source` in a loop.
    is_directed: bool  # If not, the edge may also go from `target` to `source`.


class Pattern(NamedTuple):
    """`edges` connects all the vertices. No two names of vertices or edges differ only in case."""

    vertices: tuple[str | None, ...]  # each one's name
    edges: tuple[PatternEdge, ...]
    absent: tuple[PatternEdge, ...] = ()  # the edges after NOT, which have no names
