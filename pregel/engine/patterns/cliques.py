"""Counts cliques of four or more vertices, 64 candidates at a time.

It follows kClist (Danisch, Balalau and Sozio, 2018). Each vertex lists only its neighbors of higher degree,
which are few. The edges among one vertex's neighbors then fit in a small matrix of bits, and the vertices
that can extend a clique are the AND of its members' rows.

The cursor has the first edge's position, and then for each further vertex its place among those neighbors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.buffers import Ints, inlined, kernel, subroutine, unsigned
from pregel.compiler.primitives import bit_count, lowest_bit
from pregel.engine.memory import MemoryBudget
from pregel.engine.patterns.flat_plan import NONE, FlatPlan, owner_of


class CliqueState(NamedTuple):
    """What one thread writes."""

    root: Ints  # its only item is the slot whose neighbors the matrix is for
    places: NDArray[np.uint32]  # by slot: while the matrix is filled, one more than a neighbor's place
    matrix: Ints  # a row of words for each neighbor
    candidates: Ints  # a row of words for each depth
    found: Ints  # the places that one row of the matrix is to get


def new_state(plan: FlatPlan, budget: MemoryBudget) -> CliqueState:
    slots, longest = plan.offsets.shape[1] - 1, int(np.diff(plan.offsets[0]).max(initial=0))
    places, words = budget.for_edges(slots, np.uint32), longest // 64 + 1
    places.fill(0)
    matrix = budget.allocate(longest * words).reshape(longest, words)
    candidates = np.empty((len(plan.steps), words), np.int64)
    return CliqueState(np.full(1, NONE), places, matrix, candidates, np.empty(longest + 1, np.int64))


@kernel
def count_cliques(plan: FlatPlan, state: CliqueState, cursor: Ints, stop: int, work: int) -> int:
    """Like `search.search` when that only counts. The plan has one step for each vertex but the first."""
    offsets, matrix, candidates = plan.offsets[0], state.matrix, state.candidates
    last, root, count = len(plan.steps) - 2, 0, 0
    while cursor[0] < stop:
        root = owner_of(offsets, cursor[0], root)
        begin, degree = offsets[root], offsets[root + 1] - offsets[root]
        if state.root[0] != root:
            work -= _fill_matrix(plan, state, root)
        words = (degree + 63) >> 6
        for word in range(words):
            candidates[0, word] = matrix[cursor[0] - begin, word]
        depth = 1
        while depth:
            place = _next_bit(candidates[depth - 1], words, cursor[depth])
            if place == NONE or depth == last:
                if depth == last:
                    count += _count_edges(matrix, candidates[depth - 1], words)
                    work -= degree
                cursor[depth] = 0
                depth -= 1
                cursor[depth] += 1
                if work <= 0:
                    return count
                continue
            for word in range(words):
                candidates[depth, word] = candidates[depth - 1, word] & matrix[place, word]
            cursor[depth] = place
            depth += 1
    return count


@subroutine
def _fill_matrix(plan: FlatPlan, state: CliqueState, root: int) -> int:
    """Returns how many edges that read."""
    offsets, neighbors, places, found = plan.offsets[0], plan.neighbors, state.places, state.found
    own, work = neighbors[offsets[root] : offsets[root + 1]], 0
    for place in range(len(own)):
        places[own[place]] = place + 1
    for place in range(len(own)):
        begin, end, hits = offsets[own[place]], offsets[own[place] + 1], 0
        for position in range(unsigned(begin), unsigned(end)):
            found[unsigned(hits)] = other = places[neighbors[position]]
            hits += other != 0
        row = state.matrix[place]
        row[: (len(own) + 63) >> 6] = 0
        for hit in range(unsigned(hits)):
            row[unsigned((found[hit] - 1) >> 6)] |= 1 << (found[hit] - 1 & 63)
        work += end - begin
    for neighbor in own:
        places[neighbor] = 0
    state.root[0] = root
    return work


@inlined
def _count_edges(matrix: Ints, members: Ints, words: int) -> int:
    """The edges among a set of neighbors. Each completes a clique."""
    count = 0
    for outer in range(words):
        rest = members[outer]
        while rest:
            place = 64 * outer + lowest_bit(rest)
            rest ^= 1 << (place & 63)
            for word in range(unsigned(words)):
                count += bit_count(members[word] & matrix[unsigned(place), word])
    return count


@inlined
def _next_bit(bits: Ints, words: int, first: int) -> int:
    """The first bit from that place on that is set, or NONE."""
    for word in range(first >> 6, words):
        rest = bits[word] & (-1 << (first & 63) if word == first >> 6 else -1)
        if rest:
            return 64 * word + lowest_bit(rest)
    return NONE
