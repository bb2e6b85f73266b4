"""One worker's file in a checkpoint: its vertices at a barrier, and what they had sent but not yet got."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pregel.engine import exchange
from pregel.engine.edges import Edges, restore_cuts, saved_cuts
from pregel.engine.exchange import LANES, OUTBOXES, Broadcast, Parcel
from pregel.engine.vertex import Share


def save(file: Path, share: Share, sides: Mapping[str, Edges]) -> None:
    arrays: dict[str, Any] = {
        "slots": [share.start, share.stop],
        "values": share.values.words[: share.stop - share.start],
        "states": exchange.states(share),
    }
    for name in OUTBOXES:
        if getattr(share, name).count:
            arrays[f"{name}.targets"], arrays[f"{name}.rows"] = exchange.contents(getattr(share, name))
    for name in LANES:
        if getattr(share, name).covered:
            _, arrays[f"{name}.rows"], arrays[f"{name}.bits"] = exchange.broadcast(
                share, getattr(share, name)
            )
    arrays |= {f"removed.{name}": saved_cuts(edges) for name, edges in sides.items() if edges._mutated}
    np.savez(file, **arrays)


def restore(
    files: Sequence[Path], share: Share, sides: Mapping[str, Edges]
) -> tuple[list[dict[str, Parcel]], dict[str, list[Broadcast]]]:
    """Sets the worker's own vertices. Returns what was on its way to them."""
    letters: list[dict[str, Parcel]] = []
    broadcasts: dict[str, list[Broadcast]] = {name: [] for name in LANES}
    start, stop, states = share.start, share.stop, np.asarray(share.states)
    for file in files:
        with np.load(file) as saved:
            first, end = saved["slots"].tolist()
            low, high = max(first, start), min(end, stop)
            if low < high:
                share.values.words[low - start : high - start] = saved["values"][low - first : high - first]
                states[low:high] = saved["states"][low - first : high - first]
            letters.append({})
            for name in OUTBOXES:
                if f"{name}.targets" in saved:
                    targets = saved[f"{name}.targets"]
                    mine = (start <= targets) & (targets < stop)
                    letters[-1][name] = Parcel(targets[mine], saved[f"{name}.rows"][mine])
            for name in LANES:
                if f"{name}.bits" in saved:
                    broadcasts[name].append(Broadcast(first, saved[f"{name}.rows"], saved[f"{name}.bits"]))
            for name, edges in sides.items():
                if f"removed.{name}" in saved:
                    restore_cuts(edges, np.flatnonzero(np.unpackbits(saved[f"removed.{name}"])))
    exchange.list_awake(share)
    return letters, broadcasts
