"""A job's checkpoint folders, each named after the superstep that follows it, and their manifests."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pregel import storage
from pregel.engine.plan import Plan
from pregel.engine.protocol import MasterState

FORMAT = storage.Format("checkpoint", 2)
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


def publish(plan: Plan, folder: Path, checksums: storage.Checksums, state: MasterState) -> None:
    """Makes a draft that holds every worker's snapshot the newest checkpoint, and drops the oldest."""
    facts = {
        "superstep": state.superstep,
        "wake_all": state.wake_all,
        "values": {name: words.hex() for name, words in state.values.items()},
        "summary": state.summary,
    }
    storage.seal(folder, FORMAT, checksums, facts)
    plan.checkpoints.mkdir(exist_ok=True)
    for old in newest_first(plan)[KEPT - 1 :]:
        shutil.rmtree(old)
    storage.publish(folder, plan.checkpoints / f"{state.superstep:010d}")


def master_state(folder: Path) -> MasterState:
    sealed = storage.Sealed(folder, FORMAT)
    facts = sealed.facts | (sealed.facts["hook"] if sealed.version == 1 else {})
    values = {name: bytes.fromhex(text) for name, text in facts["values"].items()}
    return MasterState(facts["superstep"], values, facts["wake_all"], facts["summary"])


def newest_first(plan: Plan) -> list[Path]:
    return sorted(plan.checkpoints.glob("[0-9]*"), reverse=True)
