"""One live line on standard error while a job runs. Where that is not a terminal, nothing."""

import sys
from datetime import timedelta

from rich import filesize
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from pregel.schema.records import Job


class ProgressLine:
    def __init__(self) -> None:
        console = Console(stderr=True, markup=False, highlight=False)
        self._bar = Progress(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=20),
            TextColumn("{task.fields[detail]}", markup=False),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),  # so that what a program prints appears above the line
        )
        self._wanted = console.is_interactive and sys.stderr.isatty()  # FORCE_COLOR makes rich draw in a pipe
        self._stage: str | None = None
        self._task = TaskID(0)

    def show(self, job: Job) -> None:
        if not (self._wanted and job.active):
            self.close()
            return
        stage, done, total, unit = _progress_of(job)
        if stage != self._stage:
            self.close()
            self._stage = stage
            self._task = self._bar.add_task(stage, total=total or None, completed=done, detail="")
            self._bar.start()
        self._bar.update(self._task, completed=done, total=total or None)
        task = self._bar.tasks[0]
        parts = [_amount(done, unit) + (f" of {_amount(total, unit)}" if total else "")] if unit else []
        if task.speed:
            parts.append(f"{_amount(task.speed, unit)}/s")
        if task.time_remaining:
            parts.append(f"{timedelta(seconds=task.time_remaining)} left")
        self._bar.update(self._task, detail=", ".join(parts))

    def close(self) -> None:
        if self._stage is not None:
            self._bar.stop()
            self._bar.remove_task(self._task)
            self._stage = None


def _progress_of(job: Job) -> tuple[str, int, int, str]:
    if job.waiting_for:
        return f"waiting for {job.waiting_for}", 0, 0, ""
    if job.progress:
        return job.progress.stage, job.progress.done, job.progress.total, job.progress.unit
    if job.workers:
        return f"{job.algorithm}, job {job.id}", job.supersteps, 0, "" if job.is_match else "supersteps"
    return "queued" if job.status == "queued" else "starting", 0, 0, ""


def _amount(count: float, unit: str) -> str:
    if unit == "bytes":
        return filesize.decimal(int(count))
    return f"{count:.2g} {unit}" if count < 10 else f"{count:,.0f} {unit}"
