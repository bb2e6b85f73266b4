"""Migrates a worker's file of checkpoint format 1 as it is read. The stored file is left as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

_RENAMED = {"outbox.targets": "messages.targets", "outbox.rows": "messages.rows"}


def migrate(old: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the arrays of format 2.

    Format 1 kept messages with their senders and not their targets, which makes no difference to a reader
    that goes through the files in order.
    """
    new = {_RENAMED.get(name, name): array for name, array in old.items()}

    # Removals had a list for each side, and each row named only the edge's far end.
    lists = [(side, name) for side, name in enumerate(("out_cuts", "in_cuts")) if f"{name}.targets" in new]
    if lists:
        new["removals.targets"] = np.concatenate([new[f"{name}.targets"] for _, name in lists])
        new["removals.rows"] = np.concatenate([2 * new[f"{name}.rows"] + side for side, name in lists])

    # Broadcasts had a row for every vertex, and a bitmap of the senders that began at a whole byte.
    first = int(new["slots"][0])
    for side, name in ("out", "forward"), ("in", "backward"):
        if f"{name}.bits" in new:
            senders = np.flatnonzero(np.unpackbits(new[f"{name}.bits"], bitorder="little")) + first // 8 * 8
            new[f"broadcasts.{side}.senders"] = senders.astype(np.uint32)
            new[f"broadcasts.{side}.rows"] = new[f"{name}.rows"][senders - first]
    return new
