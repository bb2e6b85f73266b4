"""Finds the user's line behind an error. Compiled code raises without one, so what raised runs again as Python."""

from pregel.engine.compute.state import COMBINE, DELIVER, FIND_HUBS, GATHER, INITIALIZE, OUTPUT
from pregel.engine.compute.thread import ComputeThread


def replay(thread: ComputeThread) -> None:
    """Repeats the step at which a thread stopped. The thread must be using the program as Python sees it."""
    state, slot, task = thread.state, thread.cursor.slot, thread.state.task
    pushing = [broadcaster for broadcaster in (thread.forward, thread.backward) if broadcaster.pushing]
    if task == OUTPUT:
        thread.output()
    elif task == COMBINE:
        thread.combiner.run(thread.program)
    elif task == GATHER:
        thread.program.gather_piece(thread.cursor.chunk, thread.heap)
    elif task == INITIALIZE:
        thread.initialize()
    elif task == DELIVER:
        thread.arrivals._seek(slot)
        thread.deliver()
    elif pushing:
        pushing[0].push(pushing[0].buffer.outgoing[slot])
    else:
        if (
            not thread.prioritized
        ):  # Otherwise the vertex has emptied its mailbox, and still holds the message.
            thread.messages._seek(slot)
            thread.is_woken()
        if task != FIND_HUBS:
            state.values[slot] = thread.values.old[0]
            thread.compute_vertex()
