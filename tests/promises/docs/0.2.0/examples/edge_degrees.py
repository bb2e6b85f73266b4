"""Adds both ends' degrees to each edge: python examples/edge_degrees.py FILE...

Each line holds two keys. The first pass groups edges by vertex, which counts its degree; the second
groups by edge again, which brings the two ends together.
"""

import fileinput
from collections.abc import Iterable, Iterator

from pregel.mapreduce import map_reduce

Edge = tuple[str, str]
End = tuple[int, Edge, int]  # the edge's number, the edge, and 0 for its source or 1 for its target


def ends(numbered: tuple[int, Edge]) -> Iterator[tuple[str, End]]:
    number, edge = numbered
    for side, vertex in enumerate(edge):
        yield vertex, (number, edge, side)


def degrees(touching: tuple[str, list[End]]) -> Iterator[tuple[tuple[int, Edge], tuple[int, int]]]:
    for number, edge, side in touching[1]:
        yield (number, edge), (side, len(touching[1]))


def edge_degrees(edges: Iterable[Edge]) -> Iterator[tuple[str, str, int, int]]:
    by_vertex = map_reduce(enumerate(edges), ends, lambda vertex, touching: touching)
    for (_, edge), both in map_reduce(by_vertex, degrees, lambda edge, found: dict(found)):
        yield *edge, both[0], both[1]


if __name__ == "__main__":
    with fileinput.input(encoding="utf-8-sig") as text:
        rows = (line.split() for line in text)
        for row in edge_degrees((row[0], row[1]) for row in rows if row):
            print(*row, sep="\t")
