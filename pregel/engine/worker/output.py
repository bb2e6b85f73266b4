"""Has the program give a row for each of a worker's vertices."""

import copy
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pregel.compiler.memory import Cells
from pregel.engine.arrays import packed
from pregel.engine.compute.context import Context
from pregel.engine.compute.execution import Execution
from pregel.engine.messaging.batches import VertexRows
from pregel.engine.messaging.exchange import values_channel
from pregel.engine.results.columns import narrowest_type
from pregel.engine.results.ranges import Selection
from pregel.engine.tasks import NO_LIMIT, OUTPUT
from pregel.program.declaration import Declaration
from pregel.program.values import Layout

_BLOCK_ROWS = 1 << 19


def output_rows(
    program: Declaration, context: Context, execution: Execution, selections: Sequence[Selection]
) -> list[VertexRows] | list[list[Any]]:
    """Each selection's rows in slot order: packed or, if `output` does not say what it returns, as a list."""
    layout = context.declaration.row
    if context.declaration.step is not None and not hasattr(context.declaration.cls, "output"):
        assert program.row is not None
        words, layout = _rows_of_properties(context, program, program.row), program.row
    elif layout is None:
        rows = _untyped_rows(context, execution)
        return [rows[some] if isinstance(some, slice) else [rows[at] for at in some] for some in selections]
    elif layout.arrays or any(field.kind is float for field in layout.columns.values()):
        words = _rows_of_chunks(context, execution, layout, 0, context.state.frontier.chunk_count)
    else:
        words = _integer_rows(context, execution, layout)
    no_slots = np.zeros(0, np.uint32)
    return [packed(VertexRows(no_slots, words[chosen]), layout, context.budget) for chosen in selections]


def _rows_of_chunks(
    context: Context, execution: Execution, layout: Layout, first: int, end: int
) -> NDArray[np.int64]:
    start, stop = context.partitions.chunk_starts[[first, end]].tolist()
    context.state.rows = rows = Cells(layout, stop - start, start)
    execution.run(OUTPUT, first, end, NO_LIMIT)
    return rows.words[: stop - start]


def _integer_rows(context: Context, execution: Execution, layout: Layout) -> NDArray[Any]:
    """The rows come on top of all else that a job holds, so they stay int32 for as long as they fit."""
    starts = context.partitions.chunk_starts - context.partitions.slots.start
    words: NDArray[Any] = np.empty((starts[-1], layout.width), np.int32)
    first_chunks = np.unique(starts[:-1] // _BLOCK_ROWS, return_index=True)[1].tolist()
    for first, end in itertools.pairwise([*first_chunks, len(starts) - 1]):
        block = _rows_of_chunks(context, execution, layout, first, end)
        words = words.astype(np.promote_types(words.dtype, narrowest_type(block)), copy=False)
        words[starts[first] : starts[end]] = block
    return words


def _rows_of_properties(context: Context, program: Declaration, row: Layout) -> NDArray[np.int64]:
    """A row's last word says that the vertex has one."""
    count, columns = len(context.partitions.slots), {}
    for name, declared in program.properties.items():
        words = context.state.job.properties[values_channel(name)].own.cells.words[:count]
        for column, layout in declared.columns(name).items():
            columns[column], words = np.hsplit(words, [layout.width])
    return np.hstack([*map(columns.__getitem__, row.columns), np.ones((count, 1), np.int64)])


def _untyped_rows(context: Context, execution: Execution) -> list[Any]:
    parts, thread, rows = execution.parts[0], execution.threads[0], []
    context.state.tasks.task = OUTPUT
    parts.use_python()
    for chunk in range(context.state.frontier.chunk_count):
        for slot in range(*thread.cursor.enter(chunk)):
            thread.cursor.slot = slot
            thread.reset_vertex_scratch()
            try:
                row = thread.program.output(thread.vertex)
                rows.append(copy.deepcopy(row) if context.declaration.uses_arrays else row)
            except Exception as error:
                raise execution.failure(parts, error) from None
    return rows
