"""Asks the log of a Spark streaming job which of the files in its folder were committed.

The log has a file for each batch, named by its number. Every few batches, NUMBER.compact sums up all so far.
A file has a line with its version, and then a JSON object for each data file that is added or deleted.
"""

import json
import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from pregel.errors import BadInput
from pregel.storage import Location

LOG = "_spark_metadata"


def committed_files(folder: Location) -> list[Location]:
    """The folder's other files are those of failed tasks, or of a batch that is still being written."""
    actions = {path: action for batch in _batches(folder / LOG) for path, action in _actions(batch)}
    return [_find(folder, path) for path, action in sorted(actions.items()) if action != "delete"]


def _batches(log: Location) -> list[Location]:
    """The newest compact file, and the batches after it."""
    present: dict[str, Location] = {entry.name: entry for entry in log.iterdir()}
    numbers = [int(found[1]) for name in present if (found := re.fullmatch(r"([0-9]+)(\.compact)?", name))]
    batches: list[Location] = []
    for number in range(max(numbers, default=-1), -1, -1):
        if compact := present.get(f"{number}.compact"):
            return [compact, *batches]
        if str(number) not in present:
            raise BadInput(f"{log} lacks batch {number}, so Spark's log is incomplete: copy the folder again")
        batches.insert(0, present[str(number)])
    return batches


def _actions(batch: Location) -> list[tuple[str, str]]:
    try:
        version, *lines = batch.read_bytes().splitlines()
        if version != b"v1":
            raise ValueError(version)
        return [(unquote(entry["path"]), entry.get("action", "add")) for entry in map(json.loads, lines)]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BadInput(f"{batch} is a damaged file of Spark's log: copy the folder again") from None


def _find(folder: Location, logged: str) -> Location:
    """The log says where a file was written. The folder may have been moved since, with its partitions."""
    path = PurePosixPath(logged)
    within, above = PurePosixPath(path.name), path.parent
    while not (folder / within).is_file():
        if "=" not in above.name:
            raise BadInput(f"{folder} lacks {path.name}, which Spark's log names: copy the folder again")
        within, above = above.name / within, above.parent
    return folder / within
