"""A user's program that inherits from a built-in, and so changes when the built-in does."""

from dataclasses import dataclass

from pregel.algorithms.bfs import BFS


@dataclass(frozen=True)
class FarthestFirst(BFS):
    order_by = "-distance"
