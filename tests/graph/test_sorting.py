import itertools

import numpy as np
import pyarrow as pa
import pytest

from pregel.graph.packed import PackedEdges, pack

pytestmark = pytest.mark.lowest


def edges(seed, count, owners, neighbors):
    random = np.random.default_rng(seed)
    ends = pack(random.integers(*owners, count), random.integers(neighbors, size=count))
    return PackedEdges(ends, np.arange(count, dtype=float), {"place": pa.array(np.arange(count))})


SHAPES = [((0, 1), 1), ((7, 8), 50), ((0, 300), 300), ((2**30, 2**31 - 1), 2**31 - 1), ((5000, 9000), 2**23)]


@pytest.mark.parametrize("count", [100, 70_000])
@pytest.mark.parametrize(("owners", "neighbors"), SHAPES)
def test_edges_are_sorted_stably(count, owners, neighbors):
    given = edges(1, count, owners, neighbors)
    order, found = np.argsort(given.ends, kind="stable"), given.sorted()
    assert np.array_equal(found.ends, given.ends[order])
    assert np.array_equal(found.weights, order)
    assert found.columns["place"].to_pylist() == order.tolist()
    assert np.array_equal(PackedEdges(given.ends).sorted().ends, given.ends[order])


@pytest.mark.parametrize("count", [100, 70_000])
@pytest.mark.parametrize("ranges", [[0, 10], [0, 0, 3, 3, 900, 900], [0, 1, 2, 2**20, 2**31 - 1]])
def test_each_edge_lands_in_its_owners_bucket_with_repeats_in_order(count, ranges):
    given = edges(2, count, (0, ranges[-1]), 3)
    found, boundaries = given.bucketed(ranges)
    owners = given.ends >> 32
    assert boundaries.tolist() == [np.count_nonzero(owners < first) for first in ranges]
    for index, (first, stop) in enumerate(itertools.pairwise(ranges)):
        own = np.flatnonzero((first <= owners) & (owners < stop))
        bucket = found.take(np.arange(boundaries[index], boundaries[index + 1])).sorted()
        assert np.array_equal(bucket.weights, own[np.argsort(given.ends[own], kind="stable")])
