"""One step of a node2vec walk, by rejection sampling as in KnightKing (Yang and others, 2019).

The edges back to the previous vertex are drawn with their exact chance, so no `p` causes a rejection. An
extreme `q` can cause many. After as many trials as the shorter of the two vertices' lists has items, the step
is drawn directly, by going through that list. Both ways give the same distribution.

`targets` are the vertex's sorted targets, and `weights` their cumulative weights, or empty if each weighs 1.
`near` are the sorted targets of the previous vertex.
"""

import math
from typing import NamedTuple

from pregel import Array

from .draws import uniform
from .sorted_arrays import contains, first_at_least


class Bias(NamedTuple):
    """The factors of an edge's weight, by where it leads."""

    back: float  # to the previous vertex
    near: float  # to a target of the previous vertex
    far: float


def edges_to(targets: Array[int], target: int) -> tuple[int, int]:
    """The range of places of the parallel edges to one target."""
    first = first_at_least(targets, target)
    if first == len(targets) or targets[first] != target:
        return first, first
    if first + 1 == len(targets) or targets[first + 1] != target:
        return first, first + 1
    return first, first_at_least(targets, target + 1)


def weight_before(weights: Array[float], place: int) -> float:
    return float(weights[place - 1]) if len(weights) and place else float(place)


def weight_between(weights: Array[float], first: int, end: int) -> float:
    return weight_before(weights, end) - weight_before(weights, first)


def place_between(weights: Array[float], first: int, end: int, chance: float) -> int:
    """Draws by weight from a range of places, which must have some weight."""
    if not len(weights):
        return first + int(chance * (end - first))
    point = weight_before(weights, first) + chance * weight_between(weights, first, end)
    last = end - 1
    total = weights[last]  # If rounding has taken the point this far, an edge without weight must not win.
    while first < last:
        middle = (first + last) >> 1
        if weights[middle] > point or weights[middle] == total:
            last = middle
        else:
            first = middle + 1
    return first


def biased_place(
    targets: Array[int], weights: Array[float], previous: int, near: Array[int], bias: Bias, seed: int
) -> int:
    """The place of the edge to take, or `len(targets)` if none has a chance."""
    first, end = edges_to(targets, previous)
    ceiling = max(bias.near, bias.far)
    back = bias.back * weight_between(weights, first, end)
    below = back + ceiling * weight_before(weights, first)
    total = below + ceiling * weight_between(weights, end, len(targets))
    for trial in range(min(len(targets), len(near))):
        point = total * uniform(seed, trial, 0)
        if point >= total:
            break
        if point < back:
            return first
        low, high = (0, first) if point < below else (end, len(targets))
        place = place_between(weights, low, high, uniform(seed, trial, 1))
        height = ceiling * uniform(seed, trial, 3)
        if height < min(bias.near, bias.far):
            return place
        if height < (bias.near if contains(near, targets[place]) else bias.far):
            return place
    total = add_up(targets, weights, previous, near, bias, math.inf)[0]
    _, low, high = add_up(targets, weights, previous, near, bias, total * uniform(seed, 0, 4))
    return place_between(weights, low, high, uniform(seed, 0, 5)) if total else len(targets)


def add_up(
    targets: Array[int], weights: Array[float], previous: int, near: Array[int], bias: Bias, limit: float
) -> tuple[float, int, int]:
    """Adds up the biased weights, a range of equal factors at a time, until the sum exceeds `limit`.

    Returns the sum, and the last range that added to it.
    """
    total, done, low, high = 0.0, 0, 0, 0
    shorter, checked = (near if len(near) < len(targets) else targets), 0
    while done < len(targets) and total <= limit:
        target = targets[done]
        while checked < len(shorter) and shorter[checked] < target:
            checked += 1
        # The targets before `following` are neither the previous vertex nor near it.
        following = shorter[checked] if checked < len(shorter) else targets[-1] + 1
        if target <= previous < following:
            following = previous
        if target < following:
            end, factor = first_at_least(targets, following), bias.far
        else:
            end = edges_to(targets, target)[1]
            factor = bias.back if target == previous else bias.near if contains(near, target) else bias.far
        if share := factor * weight_between(weights, done, end):
            total, low, high = total + share, done, end
        done = end
    return total, low, high
