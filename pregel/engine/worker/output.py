"""Has the program give a row for each of a worker's vertices."""

import copy
from typing import Any

import numpy as np

from pregel.compiler.memory import Cells
from pregel.engine.arrays import packed
from pregel.engine.compute.assembly import Shared
from pregel.engine.compute.execution import Execution
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.tasks import NO_LIMIT, OUTPUT


def output_rows(shared: Shared, execution: Execution) -> VertexRows | list[Any]:
    """The rows in slot order: packed or, if `output` does not say what it returns, as a list."""
    state, layout, owned = shared.state, shared.declaration.row, shared.partitions.slots
    if layout is None:
        return _untyped_rows(shared, execution)
    state.rows = Cells(layout, len(owned), owned.start)
    execution.run(OUTPUT, 0, state.frontier.chunk_count, NO_LIMIT)
    return packed(VertexRows(np.zeros(0, np.uint32), state.rows.words[: len(owned)]), layout, shared.budget)


def _untyped_rows(shared: Shared, execution: Execution) -> list[Any]:
    parts, thread, rows = execution.parts[0], execution.threads[0], []
    shared.state.tasks.task = OUTPUT
    parts.use_python()
    for chunk in range(shared.state.frontier.chunk_count):
        for slot in range(*thread.cursor.enter(chunk)):
            thread.cursor.slot = slot
            if thread.has_tally:
                thread.tally.clear()
            try:
                row = thread.program.output(thread.vertex)
                rows.append(copy.deepcopy(row) if shared.declaration.uses_arrays else row)
            except Exception as error:
                raise execution.failure(parts, error) from None
    return rows
