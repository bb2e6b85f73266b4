"""Thins out the removals that a worker has received, before they are sorted."""

import numpy as np
from numpy.typing import NDArray

from pregel.engine.messaging.batches import Batch
from pregel.engine.states import REMOVED
from pregel.engine.topology.removals import EVERY_EDGE


def without_needless(removals: Batch, states: NDArray[np.uint8]) -> Batch:
    """A vertex that was removed loses every edge by one removal, and needs none for its single edges."""
    targets, payloads = removals.targets(), removals.payloads()
    needed = np.flatnonzero((states[targets] != REMOVED) | (payloads.ravel() >> 1 == EVERY_EDGE))
    return Batch.of(targets[needed], payloads[needed])
