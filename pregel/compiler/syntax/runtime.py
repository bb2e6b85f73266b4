"""The functions that rewritten code calls. They are compiled along with it."""

from typing import Any


def sorted_by(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    """The items in the order of their keys. This is a merge sort, so ties keep their order, as in Python."""
    count = len(items)
    order, merged = list(range(count)), list(range(count))
    width = 1
    while width < count:
        for first in range(0, count, 2 * width):
            middle, end = min(first + width, count), min(first + 2 * width, count)
            left, right = first, middle
            for place in range(first, end):
                takes_right = left == middle
                if left < middle and right < end:
                    earlier, later = keys[order[left]], keys[order[right]]
                    takes_right = earlier < later if reverse else later < earlier
                merged[place] = order[right if takes_right else left]
                left, right = left + 1 - takes_right, right + takes_right
        order, merged, width = merged, order, 2 * width
    return [items[position] for position in order]


def finished_list(items: Any) -> Any:
    """Keeps numba from fusing a list's loop with `np.array`, which it cannot do for edges or messages."""
    return items


GLOBALS = {
    "_pregel_sorted_by": sorted_by,
    "_pregel_finished_list": finished_list,
    "_pregel_set": set,
    "_pregel_ValueError": ValueError,
    "_pregel_StopIteration": StopIteration,
}
"""These names cannot be hidden by a user's own."""
