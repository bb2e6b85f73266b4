"""Seeded graphs, as arrays of sources and targets with ids from 0 to n-1."""

import numpy as np
from numpy.typing import NDArray

Edges = tuple[NDArray[np.int64], NDArray[np.int64]]

QUADRANTS = np.cumsum([0.57, 0.19, 0.19])  # Graph500's chances for the first three


def kronecker(scale: int, seed: int = 1) -> Edges:
    """The Graph500 generator at 16 edges a vertex, with shuffled ids and no loops, repeats or unused ids."""
    random = np.random.default_rng(seed)
    ends = np.zeros((2, 16 << scale), np.int32)
    for bit in range(scale):
        draw = random.random(ends.shape[1], np.float32)
        first, second, third = (draw >= np.float32(limit) for limit in QUADRANTS)
        ends[0] |= second.astype(np.int32) << bit
        ends[1] |= (first ^ second ^ third).astype(np.int32) << bit
    names = random.permutation(1 << scale)
    return tidy(names[ends[0]], names[ends[1]])


def simple_kronecker(scale: int) -> Edges:
    """The Kronecker graph without direction: each pair of neighbours once."""
    edges = kronecker(scale)
    return tidy(np.minimum(*edges), np.maximum(*edges))


def uniform(scale: int, seed: int = 1) -> Edges:
    """16 edges a vertex, with both ends drawn evenly."""
    sources, targets = np.random.default_rng(seed).integers(1 << scale, size=(2, 16 << scale))
    return tidy(sources, targets)


def grid(side: int) -> Edges:
    """Each edge of a square lattice, once."""
    ids = np.arange(side * side).reshape(side, side)
    return np.r_[ids[:, :-1].ravel(), ids[:-1].ravel()], np.r_[ids[:, 1:].ravel(), ids[1:].ravel()]


def triangular_grid(side: int) -> Edges:
    """A square lattice with one diagonal in each square."""
    (sources, targets), ids = grid(side), np.arange(side * side).reshape(side, side)
    return np.r_[sources, ids[:-1, :-1].ravel()], np.r_[targets, ids[1:, 1:].ravel()]


def path(vertices: int) -> Edges:
    return np.arange(vertices - 1), np.arange(1, vertices)


def shuffled_path(vertices: int, seed: int = 1) -> Edges:
    ids = np.random.default_rng(seed).permutation(vertices)
    return ids[:-1], ids[1:]


def clusters(vertices: int, seed: int = 1) -> Edges:
    """Components of 2 to 20 vertices, with shuffled ids. Each vertex links to two earlier ones of its own.

    The two are drawn at random, and are one edge where they are the same.
    """
    random = np.random.default_rng(seed)
    sizes = random.integers(2, 21, vertices // 2)
    starts = sizes.cumsum() - sizes
    starts = starts[starts < vertices - 1]
    first = starts.repeat(np.diff(starts, append=vertices))  # of each vertex's cluster
    sources = np.flatnonzero(np.arange(vertices) > first).repeat(2)
    ids = random.permutation(vertices)
    return tidy(ids[sources], ids[random.integers(first[sources], sources)])


def two_cycles(count: int) -> Edges:
    """A path on which every other edge also leads back."""
    sources, targets = path(2 * count)
    return np.r_[sources, targets[::2]], np.r_[targets, sources[::2]]


def separate_pairs(count: int) -> Edges:
    return np.arange(0, 2 * count, 2), np.arange(1, 2 * count, 2)


def hub(scale: int, seed: int = 1) -> Edges:
    """Every vertex links to vertex 0, and to nine others at random."""
    sources = np.arange(1 << scale).repeat(10)
    targets = np.random.default_rng(seed).integers(1 << scale, size=len(sources))
    targets[::10] = 0
    return tidy(sources, targets)


def clique(size: int) -> Edges:
    first, second = np.triu_indices(size, 1)
    return first, second


def star(leaves: int) -> Edges:
    return np.zeros(leaves, np.int64), np.arange(1, leaves + 1)


def size_of(edges: Edges) -> int:
    return int(max(ends.max() for ends in edges)) + 1


def tidy(sources: NDArray[np.int64], targets: NDArray[np.int64]) -> Edges:
    pairs = (sources << 32 | targets)[sources != targets]
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    sources, targets = pairs >> 32, pairs & 0xFFFFFFFF
    used = np.zeros(max(sources.max(), targets.max()) + 1, bool)
    used[sources] = used[targets] = True
    rank = used.cumsum() - 1
    return rank[sources], rank[targets]
