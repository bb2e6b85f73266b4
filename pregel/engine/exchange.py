"""What crosses the barrier between workers: parcels of messages and cuts, and broadcasts."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Cells
from pregel.engine import kernels
from pregel.engine.mail import Lane, Outbox
from pregel.engine.vertex import Share

OUTBOXES = ("outbox", "out_cuts", "in_cuts")
LANES = ("forward", "backward")


class Parcel(NamedTuple):
    targets: NDArray[np.uint32]
    rows: NDArray[np.int64]


class Broadcast(NamedTuple):
    start: int  # the slot of the first row
    rows: NDArray[np.int64]
    bits: NDArray[np.uint8]  # from the byte that holds `start`


def contents(outbox: Outbox) -> Parcel:
    return Parcel(np.asarray(outbox.targets)[: outbox.count], outbox.rows.words[: outbox.count])


def parcels(outbox: Outbox, bounds: NDArray[np.int64]) -> list[Parcel]:
    """One for each worker, copied out of the outbox. Worker w owns the slots from `bounds[w]` on."""
    whole = contents(outbox)
    targets, rows = map(np.empty_like, whole)
    ends = np.zeros(len(bounds) - 1, np.int64)
    kernels.split(*whole, bounds, targets, rows, ends)
    return [Parcel(targets[a:b], rows[a:b]) for a, b in itertools.pairwise([0, *ends.tolist()])]


def broadcast(share: Share, lane: Lane) -> Broadcast:
    bits = np.asarray(lane.said_bits)[share.start // 8 : share.stop // 8 + 1]
    return Broadcast(share.start, lane.said.words[: share.stop - share.start], bits)


def hear(share: Share, lane: Lane, others: Sequence[Broadcast], everyone: bool) -> None:
    """Lays what all workers said, this one too, side by side for the coming superstep to pull."""
    broadcasts = [broadcast(share, lane), *others] if lane.covered else others
    if broadcasts or lane.live:
        lane.live, lane.everyone, lane.covered = bool(broadcasts), everyone, 0
    if broadcasts:
        if len(lane.heard.words) < share.vertices:
            lane.heard = Cells(lane.heard.layout, share.vertices)
        heard_bits = np.asarray(lane.heard_bits)
        heard_bits[:] = 0
        for start, rows, bits in broadcasts:
            lane.heard.words[start : start + len(rows)] = rows
            heard_bits[start // 8 : start // 8 + len(bits)] |= bits
        np.asarray(lane.said_bits)[:] = 0


def states(share: Share) -> NDArray[np.uint8]:
    """Those of the worker's own vertices."""
    return np.asarray(share.states)[share.start : share.stop]


def wake_all(share: Share) -> None:
    own = states(share)
    own[own == kernels.HALTED] = kernels.AWAKE
    list_awake(share)


def list_awake(share: Share) -> None:
    awake = np.flatnonzero(states(share) == kernels.AWAKE)
    awake += share.start
    np.asarray(share.agenda)[: len(awake)] = awake
    share.awake = len(awake)


def deliver(share: Share, incoming: Sequence[Parcel], widest: int) -> None:
    """Groups messages by target, in their senders' order, and wakes the targets.

    `widest` is the most messages that a vertex can pull.
    """
    messages, most = share.messages, 0
    if messages._mailed != bool(incoming):
        messages._mailed = bool(incoming)
    if incoming:
        if not len(messages._counts):
            messages._counts, messages._ends = np.zeros(share.stop, np.uint32), np.zeros(share.stop, np.int64)
        agenda, states, counts, ends = map(
            np.asarray, (share.agenda, share.states, messages._counts, messages._ends)
        )
        before = share.awake
        for parcel in incoming:
            share.awake = kernels.wake(read_only(parcel.targets), states, counts, agenda, share.awake)
        if share.awake > before:
            agenda[: share.awake].sort()
        most = kernels.make_room(agenda[: share.awake], counts, ends)
        total = sum(len(parcel.targets) for parcel in incoming)
        if total > len(messages._mail.words):
            messages._mail = Cells(messages._mail.layout, total + total // 4)
        for parcel in incoming:
            kernels.deliver(
                read_only(parcel.targets), read_only(parcel.rows), counts, ends, messages._mail.words
            )
    if most + widest >= len(messages._cells.words):
        messages._cells = Cells(messages._cells.layout, 2 * most + widest + 1)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Arrays from the object store are; were others not, numba would compile each kernel twice."""
    array.flags.writeable = False
    return array
