"""Compiled code raises without a line, so the step that raised runs again as Python to find the user's."""

from pregel.engine.compute.state import DELIVER, FIND_HUBS, GATHER, INITIALIZE, OUTPUT, PULL
from pregel.engine.compute.thread import ComputeThread


def replay(thread: ComputeThread) -> None:
    """Repeats the step at which a thread stopped. The thread must be using the program as Python sees it."""
    state, slot, task = thread.state, thread.cursor.slot, thread.state.task
    pushing = [broadcaster for broadcaster in (thread.forward, thread.backward) if broadcaster.pushing]
    if thread.sweeps:
        state.tiling.is_used = 0
    if task == OUTPUT:
        thread.output()
    elif task == GATHER:
        thread.program.gather_piece(thread.cursor.chunk, thread.heap)
    elif task == INITIALIZE:
        thread.initialize()
    elif task in (DELIVER, PULL):
        thread.delivery.repeat(task == PULL, thread.program)
    elif pushing:
        pushing[0].push(pushing[0].buffer.outgoing[slot])
    else:
        # With priorities, the vertex has emptied its mailbox, and still holds the message.
        if not thread.prioritized:
            thread.messages._rewind(slot)
            thread.is_woken()
        if task != FIND_HUBS:
            state.values[slot] = thread.values.old[0]
            thread.compute_vertex()
