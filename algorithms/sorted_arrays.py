"""Sorting an array of integers, and binary search in it."""

from pregel import Array


def shell_sort(items: Array[int]) -> None:
    """For short arrays. It compiles several seconds sooner than numpy's `sort`."""
    gap = len(items)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for unsorted in range(gap, len(items)):
            item, place = items[unsorted], unsorted
            while place >= gap and items[place - gap] > item:
                items[place] = items[place - gap]
                place -= gap
            items[place] = item


def first_at_least(items: Array[int], wanted: int) -> int:
    """The place of `wanted` in a sorted array, or the place where it would go."""
    first, count = 0, len(items)
    while count > 1:
        half = count >> 1
        first += half * int(items[first + half - 1] < wanted)
        count -= half
    return first + int(count > 0 and items[first] < wanted)


def contains(items: Array[int], wanted: int) -> bool:
    place = first_at_least(items, wanted)
    return place < len(items) and bool(items[place] == wanted)
