"""Has the program give a row for each of a worker's vertices."""

import copy
from typing import Any

import numpy as np

from pregel.compiler.memory import Cells
from pregel.engine.arrays import packed
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.exchange import values_channel
from pregel.engine.tasks import NO_LIMIT, OUTPUT
from pregel.program.declaration import Declaration


def output_rows(whole: Declaration, context: Context, execution: Execution) -> VertexRows | list[Any]:
    """The rows in slot order: packed or, if `output` does not say what it returns, as a list."""
    state, layout, owned = context.state, context.declaration.row, context.partitions.slots
    if context.declaration.step is not None and not hasattr(context.declaration.cls, "output"):
        return _rows_of_properties(context, whole)
    if layout is None:
        return _untyped_rows(context, execution)
    state.rows = Cells(layout, len(owned), owned.start)
    execution.run(OUTPUT, 0, state.frontier.chunk_count, NO_LIMIT)
    return packed(VertexRows(np.zeros(0, np.uint32), state.rows.words[: len(owned)]), layout, context.budget)


def _rows_of_properties(context: Context, whole: Declaration) -> VertexRows:
    """A row's last word says that the vertex has one."""
    assert whole.row is not None
    count, columns = len(context.partitions.slots), {}
    for name, own in whole.properties.items():
        words = context.state.lasting.properties[values_channel(name)].own.cells.words[:count]
        for column, layout in own.columns(name).items():
            columns[column], words = np.hsplit(words, [layout.width])
    rows = np.hstack([*map(columns.__getitem__, whole.row.columns), np.ones((count, 1), np.int64)])
    return packed(VertexRows(np.zeros(0, np.uint32), rows), whole.row, context.budget)


def _untyped_rows(context: Context, execution: Execution) -> list[Any]:
    parts, thread, rows = execution.parts[0], execution.threads[0], []
    context.state.tasks.task = OUTPUT
    parts.use_python()
    for chunk in range(context.state.frontier.chunk_count):
        for slot in range(*thread.cursor.enter(chunk)):
            thread.cursor.slot = slot
            thread.start_afresh()
            try:
                row = thread.program.output(thread.vertex)
                rows.append(copy.deepcopy(row) if context.declaration.uses_arrays else row)
            except Exception as error:
                raise execution.failure(parts, error) from None
    return rows
