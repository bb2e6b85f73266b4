"""Sorts keys and ranks them, by an MSD radix sort that is many times faster than Arrow's comparisons.

What is sorted is a word for each key, together with the key's row. An integer is its own word. A string's
word has seven of its bytes, and then how many are left, up to eight. Strings whose words tie are sorted
again by their next seven bytes.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel.compiler.buffers import WORD, Bytes, Ints, allocate, inlined, kernel, unsigned, word_at
from pregel.compiler.cache import read_only
from pregel.compiler.prefetching import prefetch
from pregel.graph.string_buffers import buffers_of

Rows = NDArray[np.int32]
Words = NDArray[np.uint64]
Strings = tuple[Bytes, Ints, int]  # the bytes, and either their offsets or the one width of all the strings
Sorting = tuple[Words, Rows, Words, Rows, Rows, Rows]  # words and rows, room for both, counters, and a stack

_MAX_DIGIT_BITS = 11
_SHORT = 24  # So few words are left to insertion sort.
_STEP = WORD - 1
_AHEAD = 24
_MASKS = np.array([(1 << 8 * count) - 1 for count in range(WORD + 1)], np.uint64)


def rank_keys(keys: pa.Array) -> tuple[Rows, Rows]:
    """A row of each distinct key, in the order of the keys, and each row's rank among those."""
    count = len(keys)
    words, order = allocate(count, np.uint64), allocate(count, np.int32)
    stack, counters = allocate(2 * (count // _SHORT + 1), np.int32), allocate(1 << _MAX_DIGIT_BITS, np.int32)
    sorting = words, order, allocate(count, np.uint64), allocate(count, np.int32), counters, stack
    ranks, is_first = allocate(count, np.int32), allocate(count, np.uint8)
    if pa.types.is_integer(keys.type):
        count = _sort_integers(read_only(keys.to_numpy()), sorting, ranks, is_first)
    else:
        ties = allocate(3 * (count // 2 + 1), np.int32)
        count = _sort_strings(_strings_of(keys), sorting, ties, ranks, is_first)
    return order[: _rank(order[:count], is_first, ranks)], ranks


def _strings_of(keys: pa.Array) -> Strings:
    if not pa.types.is_fixed_size_binary(keys.type):
        return *buffers_of(keys), 0
    width = keys.type.byte_width
    data = np.frombuffer(keys.buffers()[1], np.uint8, width * len(keys), width * keys.offset)
    return read_only(data), read_only(np.zeros(0, np.int64)), width


@inlined
def _bounds(strings: Strings, row: int) -> tuple[int, int]:
    _, offsets, width = strings
    if width:
        return row * width, row * width + width
    return offsets[unsigned(row)], offsets[unsigned(row + 1)]


@inlined
def _word(strings: Strings, row: int, depth: int) -> np.uint64:
    start, end = _bounds(strings, row)
    left = min(end - start - depth, WORD)
    given, word = word_at(strings[0], start + depth) & _MASKS[unsigned(min(left, _STEP))], np.uint64(0)
    for byte in range(WORD):
        word |= (given >> np.uint64(8 * byte) & np.uint64(0xFF)) << np.uint64(8 * (_STEP - byte))
    return word | np.uint64(left)


@inlined
def _load(data: Bytes, at: int) -> np.uint64:
    """Like `word_at`, where all eight bytes are known to be there."""
    word = np.uint64(0)
    for byte in range(WORD):
        word |= np.uint64(data[unsigned(at + byte)]) << np.uint64(8 * byte)
    return word


@inlined
def _are_equal(strings: Strings, row: int, other_row: int) -> bool:
    data = strings[0]
    start, end = _bounds(strings, row)
    other, other_end = _bounds(strings, other_row)
    if strings[2] == 2 * WORD:  # UUIDs are compared without a branch.
        return not (
            _load(data, start) ^ _load(data, other) | _load(data, start + WORD) ^ _load(data, other + WORD)
        )
    if end - start != other_end - other:
        return False
    while start < end:
        if (word_at(data, start) ^ word_at(data, other)) & _MASKS[unsigned(min(end - start, WORD))]:
            return False
        start, other = start + WORD, other + WORD
    return True


@kernel
def _sort_integers(keys: Ints, sorting: Sorting, ranks: Rows, is_first: Bytes) -> int:
    """Like `_sort_strings`."""
    words, order, count = sorting[0], sorting[1], 0
    for row in range(len(keys)):
        ranks[row] = -1
        words[unsigned(count)], order[unsigned(count)] = np.uint64(keys[row]) ^ np.uint64(1 << 63), row
        count += row == 0 or keys[row] != keys[row - 1]
    _sort_words(sorting, count - count, count)
    for at in range(count):
        is_first[at] = at == 0 or words[at] != words[at - 1]
    return count


@kernel
def _sort_strings(strings: Strings, sorting: Sorting, ties: Rows, ranks: Rows, is_first: Bytes) -> int:
    """Sorts the rows that differ from the one before them, and returns how many those are.

    `is_first` marks where each key begins in the order. `ties` is a stack of what is still to be sorted.
    """
    words, order, count = sorting[0], sorting[1], 0
    for row in range(len(ranks)):
        ranks[row], order[unsigned(count)] = -1, row
        count += row == 0 or not _are_equal(strings, row, row - 1)
    ties[0], ties[1], ties[2], top = 0, count, 0, 3
    while top:
        top -= 3
        first, end, depth = np.int64(ties[top]), np.int64(ties[top + 1]), np.int64(ties[top + 2])
        for at in range(first, end):
            words[unsigned(at)] = _word(strings, order[unsigned(at)], int(depth))
        _sort_words(sorting, int(first), int(end))
        start, differ = first, False
        for at in range(first, end):
            ahead = unsigned(min(at + _AHEAD, count - 1))
            prefetch(strings[0], order[ahead] * strings[2])
            is_first[unsigned(at)] = at == start
            if at + 1 < end and words[unsigned(at + 1)] == words[unsigned(at)]:
                differ = differ or not _are_equal(strings, order[unsigned(at)], order[unsigned(at + 1)])
                continue
            if differ:
                ties[top], ties[top + 1], ties[top + 2] = start, at + 1, depth + _STEP
                top += 3
            start, differ = np.int64(at + 1), False
    return count


@kernel
def _sort_words(sorting: Sorting, first: int, end: int) -> None:
    """Splits the words by their highest differing bits until the groups are short, and then sorts those."""
    words, order, _, _, counters, stack = sorting
    stack[0], stack[1] = first, end
    top = 2 if end - first > _SHORT else 0
    while top:
        top -= 2
        start = np.int64(stack[top])
        for digit in range(_split(sorting, int(start), int(np.int64(stack[top + 1])))):
            if counters[digit] - start > _SHORT:
                stack[top], stack[top + 1] = start, counters[digit]
                top += 2
            start = np.int64(counters[digit])
    for at in range(first + 1, end):
        word, row, place = words[unsigned(at)], order[unsigned(at)], at
        while place > first and words[unsigned(place - 1)] > word:
            words[unsigned(place)] = words[unsigned(place - 1)]
            order[unsigned(place)] = order[unsigned(place - 1)]
            place -= 1
        words[unsigned(place)], order[unsigned(place)] = word, row


@inlined
def _split(sorting: Sorting, first: int, end: int) -> int:
    """One pass of counting sort. Returns the number of groups, whose ends are then in the counters."""
    words, order, moved, moved_order, counters, _ = sorting
    least = most = words[first]
    for at in range(first, end):
        least, most = min(least, words[unsigned(at)]), max(most, words[unsigned(at)])
    if least == most:
        return 0
    shift, most_groups = np.uint64(0), np.uint64(min(4 * (end - first), len(counters)))
    while (most - least) >> shift >= most_groups:
        shift += np.uint64(1)
    groups, place = np.int64((most - least) >> shift) + 1, first
    for digit in range(groups):
        counters[digit] = 0
    for at in range(first, end):
        counters[(words[unsigned(at)] - least) >> shift] += 1
    for digit in range(groups):
        counters[digit], place = place, place + counters[digit]
    for at in range(first, end):
        word = words[unsigned(at)]
        to = unsigned(counters[(word - least) >> shift])
        counters[(word - least) >> shift] += 1
        moved[to], moved_order[to] = word, order[unsigned(at)]
    for at in range(first, end):
        words[unsigned(at)], order[unsigned(at)] = moved[unsigned(at)], moved_order[unsigned(at)]
    return int(groups)


@kernel
def _rank(order: Rows, is_first: Bytes, ranks: Rows) -> int:
    """Leaves a row of each key at the start of `order`, and returns how many keys there are."""
    rank = -1
    for at in range(len(order)):
        rank += is_first[at]
        row = order[at]
        ranks[unsigned(row)], order[unsigned(rank)] = rank, row
    if len(order) < len(ranks):
        latest = ranks[0]
        for at in range(len(ranks)):
            latest = latest if ranks[at] < 0 else ranks[at]
            ranks[at] = latest
    return rank + 1
