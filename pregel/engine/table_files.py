"""The files that hold the rows of a job's tables until its result is written.

Each has a random name, and counts only if a checkpoint or a live worker lists it. So the rows that a lost
worker wrote after the last checkpoint are never read, even if it is still writing.
"""

import secrets
from collections.abc import Iterable
from pathlib import Path

from pregel import storage
from pregel.engine.plan import CHECKPOINTS
from pregel.storage import Checksums, Location

Runs = dict[str, list[Checksums]]
"""Each table's sorted runs. A run is the files that one thread has written, in order."""


def _folder(job_folder: Location) -> Location:
    """It lies among the checkpoints, and so is deleted with them."""
    return job_folder / CHECKPOINTS / "tables"


def new_table_file(job_folder: Location) -> Location:
    if isinstance(folder := _folder(job_folder), Path):
        for level in folder.parent, folder:  # A job that was deleted gets no new folder.
            level.mkdir(exist_ok=True)
    return folder / f"{secrets.token_hex(12)}.arrow"


def joined(parts: Iterable[Runs]) -> Runs:
    runs: Runs = {}
    for part in parts:
        for name, more in part.items():
            runs.setdefault(name, []).extend(more)
    return runs


class TableFiles(storage.ListedFiles):
    def __init__(self, job_folder: Location, runs: Runs) -> None:
        checksums = {name: run[name] for table in runs.values() for run in table for name in run}
        super().__init__(_folder(job_folder), checksums)
