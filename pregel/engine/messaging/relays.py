"""Keeps the calls of a barrier from growing with the square of the workers.

Many workers are arranged in a square grid. A small transfer goes down its sender's column to the target's
row, and after a second barrier along that row, each time bundled with all that go the same way. A large
transfer goes directly, since its call costs little beside its bytes.
"""

import math
from collections.abc import Mapping
from typing import Any

Bundle = dict[tuple[int, int], Mapping[str, list[Any]]]  # transfers, by sender and target


def square_width(workers: int) -> int:
    return math.isqrt(workers - 1) + 1


def first_hops(
    sender: int, transfers: Mapping[int, Any], workers: int, direct_bytes: int
) -> dict[int, Bundle]:
    """Bundles a worker's transfers by the worker to which each goes first."""
    bundles: dict[int, Bundle] = {}
    width = square_width(workers)
    for target, transfer in transfers.items():
        row = target - target % width
        relay = row + sender % min(width, workers - row)  # The last row may be short.
        bundles.setdefault(target if size(transfer) >= direct_bytes else relay, {})[sender, target] = transfer
    return bundles


def size(transfer: Mapping[str, list[Any]]) -> int:
    """In bytes. Each part of a transfer is a tuple that holds arrays or pickled messages."""
    fields = (field for parts in transfer.values() for part in parts for field in part)
    return sum(len(field) if isinstance(field, bytes) else getattr(field, "nbytes", 0) for field in fields)
