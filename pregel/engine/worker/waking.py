"""Decides which vertices take part in a step, and which of them are awake at its start."""

import numpy as np

from pregel.engine.compute.context import Context
from pregel.engine.messaging.exchange import values_channel
from pregel.engine.protocol import StepCall
from pregel.engine.states import AWAKE, FINISHED, HALTED, REMOVED


def wake_for_step(call: StepCall, context: Context) -> tuple[int, int]:
    """Returns how many of the worker's vertices take part, and how many are awake."""
    state, owned, states = context.state, context.partitions.slots, context.own_states
    removed = np.zeros(0, np.intp)
    if context.features.mutates:
        # This resets every slot, since a checkpoint may have set the states of other workers' vertices too.
        state.job.states[state.job.states != REMOVED] = AWAKE
        removed = np.flatnonzero(states)
    states[:] = AWAKE if call.start is None else HALTED
    if call.where is not None:
        cells = state.job.properties[values_channel(call.where)].own.cells.words[: len(owned), 0]
        np.maximum(states, (cells == 0) * np.uint8(FINISHED), out=states)
    if (leaders := state.job.graphs.leaders) is not None:
        is_merged = leaders[owned.start : owned.stop] != np.arange(owned.start, owned.stop, dtype=np.uint32)
        np.maximum(states, is_merged * np.uint8(FINISHED), out=states)
    states[removed] = REMOVED
    is_everyone = call.where is None and leaders is None and not len(removed)
    vertices = len(owned) if is_everyone else int(np.count_nonzero(states < FINISHED))
    if call.start is None:
        state.frontier.add_where(owned, states == AWAKE)
        return vertices, vertices
    slots = context.partitions.slot_of_id[call.start]
    if leaders is not None:
        slots = np.unique(leaders[slots])
    slots = slots[(owned.start <= slots) & (slots < owned.stop)]
    slots = slots[state.job.states[slots] == HALTED]
    state.job.states[slots] = AWAKE
    state.frontier.add_slots(slots)
    return vertices, len(slots)
