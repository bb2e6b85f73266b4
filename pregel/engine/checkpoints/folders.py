"""A job's checkpoint folders, each named after the superstep that follows it, and their manifests."""

from collections.abc import Callable, Iterator
from pathlib import Path

from pregel import storage
from pregel.engine.plan import JobFolder, Plan
from pregel.engine.protocol import MasterState
from pregel.engine.table_files import Runs
from pregel.storage import Checksums, Location

FORMAT = storage.Format("checkpoint", 2)
RETAINED = 2


def clear_drafts(plan: JobFolder) -> None:
    for folder in plan.folder.glob("draft-*") if isinstance(plan.folder, Path) else ():
        storage.remove_tree(folder)


def write(
    plan: Plan, state: MasterState, boundaries: list[int], tables: Runs, save: Callable[[Location], Checksums]
) -> None:
    """Makes a new checkpoint of the files that `save` writes, one for each worker, and drops the oldest."""
    facts = {
        "superstep": state.superstep,
        "wake_all": state.wake_all,
        "values": {name: words.hex() for name, words in state.values.items()},
        "summary": state.summary,
        "boundaries": boundaries,
        "steps": state.steps,
        "tables": tables,
    }
    older = newest_first(plan)
    with storage.drafting(plan.checkpoints / f"{state.superstep:010d}", plan.folder) as folder:
        checksums = save(folder)
        for old in older[RETAINED - 1 :]:
            storage.remove_tree(old)
        storage.seal(folder, FORMAT, checksums, facts)


def verified_files(checkpoint: storage.Sealed, partitions: range) -> Iterator[Path]:
    """The files that hold any of these partitions. An older manifest does not say which, and gives all."""
    boundaries = checkpoint.facts.get("boundaries")
    for worker, name in enumerate(sorted(checkpoint.checksums)):
        if not boundaries or (
            boundaries[worker] < partitions.stop and partitions.start < boundaries[worker + 1]
        ):
            yield checkpoint.file(name)


def master_state(folder: Location) -> MasterState:
    sealed = storage.Sealed(folder, FORMAT)
    facts = sealed.facts | (sealed.facts["hook"] if sealed.version == 1 else {})
    values = {name: bytes.fromhex(text) for name, text in facts["values"].items()}
    return MasterState(facts["superstep"], values, facts["wake_all"], facts["summary"], facts.get("steps"))


def table_runs(folder: Location) -> Runs:
    """The files with the rows that had been added to tables by then."""
    return dict(storage.Sealed(folder, FORMAT).facts.get("tables", {}))


def newest_first(plan: JobFolder) -> list[Location]:
    return sorted(plan.checkpoints.glob("[0-9]*"), reverse=True)
