"""How a command ends: the job that it waits for, the file that it writes, the line that it prints."""

import functools
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from pregel.cli import show
from pregel.cli.invocation import Invocation, tell
from pregel.schema.records import Graph, Job, Pruned

if TYPE_CHECKING:
    from pregel.client import Matches, Result
    from pregel.client.saving import Destination

TOP = 10


def check_output(call: Invocation, output: str | None) -> "Destination | None":
    from pregel.client.saving import destination

    return destination(output, call.client.settings) if output else None


def follow(
    call: Invocation, job: Job, top: int | None, output: str | None, raw: bool, table: str | None = None
) -> None:
    """Waits for a job, and shows how it ended. With `table`, the rows are those of that table."""
    from pregel.client import Result

    for warning in job.warnings:  # Warn now, since the mistake may keep the job from ending.
        tell(f"warning: {warning}")
        warnings.filterwarnings("ignore", re.escape(warning))
    job = call.client.wait(job, cancel_on_interrupt=True)
    if call.json:
        call.print_json(job)
    if job.makes_graph and job.status == "succeeded":
        if not call.json:
            show.graph(Graph.model_validate(job.summary))
        return
    result = rows_of(call, job)
    if not call.json:
        show.job(job)
    save: Callable[[str, bool], None]
    if table is not None and isinstance(result, Result):
        head = result.tables.page(table, 0, TOP if top is None else top)
        size, save = result.tables.sizes[table], functools.partial(result.tables.save, table)
    else:
        head, size, save = result.head(TOP if top is None else top), len(result), result.save
    if len(head) and not call.json:
        print()
        (show.rows if job.is_match or table else show.first_rows)(head)
    if output:
        save(output, raw)
        tell(f"wrote {size:,} rows to {output}")
        if job.tables and table is None:
            tell(f"those rows are the vertices: --table {next(iter(job.tables))} writes that table instead")


def rows_of(call: Invocation, job: Job) -> "Result | Matches":
    """Waits for a run or a match."""
    return call.client.matches(job) if job.is_match else call.client.result(job)


def show_table(
    call: Invocation,
    result: "Result",
    name: str,
    offset: int | None,
    top: int | None,
    output: str | None,
    raw: bool,
) -> None:
    """Shows a page of one of a result's tables, and may save all of it."""
    tables = result.tables
    rows = tables.page(name, offset or 0, TOP if top is None else top)
    if output:
        tables.save(name, output, raw)
        tell(f"wrote {tables.sizes[name]:,} rows to {output}")
    if not call.json:
        show.rows(rows)
    else:
        is_whole = (offset, top, output) == (None, None, None)
        show.rows_as_json(tables.batches(name) if is_whole else [rows], call.stdout)


def show_graph(call: Invocation, graph: Graph) -> None:
    (call.print_json if call.json else show.graph)(graph)


def confirm(call: Invocation, record: Graph | Job | Pruned, line: str) -> None:
    print(record.model_dump_json() if call.json else line, file=call.stdout)
