"""Finds keys among a graph's sorted ones, with memory in proportion to those that are sought."""

import bisect

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_SCAN_RATIO = 16  # A hash join beats binary search up to this many sorted keys for each wanted one.
_FEW_KEYS = 16  # For so few, Python's own search costs less than the calls of Arrow.


def positions(wanted: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """Where each key stands among distinct, rising ones of the same type. A missing or null one gets -1."""
    if isinstance(wanted, pa.ChunkedArray):
        wanted = wanted.combine_chunks()
    if wanted.null_count or not len(wanted) or not len(among):
        found = np.full(len(wanted), -1)
        if len(among) and wanted.null_count < len(wanted):
            found[np.asarray(wanted.is_valid())] = positions(wanted.drop_null(), among)
        return found
    if pa.types.is_integer(among.type):
        ranks = _ranks_of_numbers(wanted, among)
    elif len(among) <= _SCAN_RATIO * len(wanted):
        return _scanned(wanted, among)
    else:
        ranks = _bisected(wanted, among)
    return np.where(pc.equal(among.take(ranks), wanted), ranks, -1)


def _ranks_of_numbers(wanted: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """Binary search, with the wanted numbers sorted so that consecutive searches share cache lines."""
    numbers, first, last = wanted.to_numpy(), among[0].as_py(), among[-1].as_py()
    if last - first == len(among) - 1:  # Keys without gaps, such as the numbers of rows, need no search.
        return np.asarray(numbers.clip(first, last) - first, np.int64)
    order, ranks = numbers.argsort(), np.empty(len(wanted), np.int64)
    ranks[order] = among.to_numpy()[:-1].searchsorted(numbers[order])
    return ranks


def _bisected(wanted: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """The last position whose key is not greater, or else 0. All the searches take each step together."""
    if len(wanted) <= _FEW_KEYS:
        ends = (bisect.bisect(among, key, key=lambda cell: cell.as_py()) for key in wanted.to_pylist())
        return np.array([max(end - 1, 0) for end in ends])
    ranks, span = np.zeros(len(wanted), np.int64), len(among)
    while half := span // 2:
        ranks += half * np.asarray(pc.less_equal(among.take(ranks + half), wanted))
        span -= half
    return ranks


def _scanned(wanted: pa.Array, among: pa.Array) -> NDArray[np.int64]:
    """The shorter of the two arrays goes into a hash table."""
    if len(among) <= 2 * len(wanted):
        return np.array(pc.index_in(wanted, among).fill_null(-1), np.int64)
    encoded = wanted.dictionary_encode()
    rows = pc.index_in(among, encoded.dictionary)
    found = np.full(len(encoded.dictionary), -1)
    found[rows.drop_null().to_numpy()] = np.flatnonzero(rows.is_valid())
    return found.take(np.asarray(encoded.indices, np.intp))
