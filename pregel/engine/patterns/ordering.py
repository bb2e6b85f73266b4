"""Chooses the order in which a search binds the pattern's vertices."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pregel.engine.patterns.pattern import Pattern


class Factor(NamedTuple):
    """Once all these vertices are bound, something multiplies the number of partial matches by this."""

    vertices: frozenset[int]
    factor: float


def binding_order(pattern: Pattern, factors: Sequence[Factor]) -> tuple[int, ...]:
    """The connected order with the fewest partial matches in all. Of equal ones, it is the first as written.

    How many partial matches a set of vertices has does not depend on their order. So the best order of each
    set extends that of a smaller one, and there are at most 255 sets.
    """
    pairs = [{edge.source, edge.target} for edge in pattern.edges]
    best: dict[frozenset[int], tuple[float, tuple[int, ...]]] = {frozenset(): (0.0, ())}
    for _ in pattern.vertices:
        larger: dict[frozenset[int], tuple[float, tuple[int, ...]]] = {}
        for bound, (cost, order) in best.items():
            for vertex in set(range(len(pattern.vertices))) - bound:
                if order and not any({vertex, earlier} in pairs for earlier in order):
                    continue
                more = bound | {vertex}
                matches = math.prod(factor for vertices, factor in factors if vertices <= more)
                # Rounding keeps the last bits of a product from breaking a tie.
                choice = float(f"{cost + matches:.6g}"), (*order, vertex)
                larger[more] = min(choice, larger.get(more, choice))
        best = larger
    return min(best.values())[1]
