"""A worker's part in making a job's result from the rows that all the workers computed."""

import functools
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pregel import storage
from pregel.engine.protocol import Summary
from pregel.engine.results.columns import Column
from pregel.engine.results.ranges import id_ranges, joined_columns, write_range
from pregel.engine.results.writing import SortTask, write_result
from pregel.engine.table_files import Runs
from pregel.engine.worker.interface import Call, Handle, Worker
from pregel.errors import JobFailed
from pregel.storage import Location

if TYPE_CHECKING:
    from pregel.engine.worker.job import WorkerJob
    from pregel.engine.worker.partition_job import PartitionJob


class ResultMaker:
    def __init__(self, job: "WorkerJob | PartitionJob") -> None:
        self.job = job
        self.ranges = id_ranges(job.assignment, job.graph.vertices)
        self.rows: dict[int, Any] = {}  # those of this worker's range, by the worker that sent them

    def write_range(self) -> Location:
        """The file gets a new name, so that a worker of an earlier attempt cannot overwrite it."""
        file = self.job.assignment.scratch / f"result-range-{secrets.token_hex(6)}.arrow"
        write_range(file, self._columns())
        return file

    def sort(self, task: SortTask) -> Any:
        return task.run(self.job.pool)

    def write(self, folder: Location, tables: Runs, workers: Sequence[Handle]) -> Summary:
        """The first worker does this, with the help of the others that have a range."""
        job, others = self.job, workers[1 : len(self.ranges)]
        if others:
            calls = [other.call(Worker.write_range) for other in others]
            files = [self.write_range(), *(call.result() for call in calls)]
            columns = joined_columns(files, job.assignment.scratch)
        else:
            files, columns = [], self._columns()
        sorters = [functools.partial(_start_sorting, other) for other in others]
        summary = write_result(
            folder, job.graph, job.assignment, job.program, columns, job.pool, sorters, tables
        )
        storage.delete(files)
        return summary

    def _columns(self) -> dict[str, Column]:
        """Makes the columns of this worker's range, and frees the rows that it was sent."""
        parts = [self.rows.pop(worker) for worker in sorted(self.rows)]
        columns = self.job.columns(parts, self.ranges[self.job.worker])
        for name, column in columns.items():
            if column.holds_ids and (largest := column.values.max(initial=-1)) >= self.job.graph.vertices:
                raise JobFailed(f"the column {name} holds {largest}, which is no vertex's id")
        return columns


def _start_sorting(worker: Handle, task: SortTask) -> Call[Any]:
    return worker.call(Worker.sort_range, task)
