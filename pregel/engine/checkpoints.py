"""A job's checkpoints: a sealed folder for each, named after the superstep that follows it."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pregel import storage
from pregel.engine.crew import Crew
from pregel.engine.plan import Plan
from pregel.errors import DamagedData, NewerFormat

CHECKPOINT_FORMAT = storage.Format("checkpoint", 1)
KEPT = 2


@contextlib.contextmanager
def draft(plan: Plan) -> Iterator[Path]:
    """A folder to fill and publish. Each has a new name, which a worker that was given up never learns."""
    folder = Path(tempfile.mkdtemp(prefix="draft-", dir=plan.folder))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_drafts(plan: Plan) -> None:
    for folder in plan.folder.glob("draft-*"):
        shutil.rmtree(folder, ignore_errors=True)


def write(plan: Plan, crew: Crew, superstep: int, facts: dict[str, Any]) -> None:
    with draft(plan) as folder:
        parts = crew.all("checkpoint", folder)
        checksums = {name: checksum for part in parts for name, checksum in part.items()}
        storage.seal(folder, CHECKPOINT_FORMAT, checksums, facts)
        plan.checkpoints.mkdir(exist_ok=True)
        for old in _newest_first(plan)[KEPT - 1 :]:
            shutil.rmtree(old)
        storage.publish(folder, plan.checkpoints / f"{superstep:010d}")


def restore(plan: Plan, crew: Crew) -> dict[str, Any] | None:
    """Loads the newest whole checkpoint into the workers, and returns its facts. Damaged ones are dropped."""
    for folder in _newest_first(plan):
        try:
            sealed = storage.Sealed(folder, CHECKPOINT_FORMAT)
            crew.one("verify", folder)
        except NewerFormat:
            raise
        except DamagedData:
            shutil.rmtree(folder)
        else:
            crew.all("restore", folder)
            return sealed.facts
    return None


def _newest_first(plan: Plan) -> list[Path]:
    return sorted(plan.checkpoints.glob("[0-9]*"), reverse=True)
