"""A user's folder of Parquet parts, which holds one whole result or else cannot be read.

A store cannot rename a folder, and neither can a mount point be renamed. So the new parts are written beside
the old ones, under names of their own. Until only one set is left, the folder also has a marker that is named
like a part and is not valid Parquet. Any reader fails on that, also if the writer was killed.
"""

import contextlib
import os
import re
import secrets
from dataclasses import replace
from pathlib import Path
from typing import Self

from pregel import storage
from pregel.errors import BadParameter, Conflict, PregelError
from pregel.storage import Location, StorePath

# These are the parts, the marker, and the drafts that `storage.writing` makes of both.
_OURS = re.compile(r"part-([0-9]+|unfinished)-[0-9a-f]{8}\.pregel\.parquet(\.\w+\.unfinished)?")
_DRAFT = re.compile(r"\.[0-9a-f]{12}\.unfinished")
_HIDDEN = re.compile(r"(?s)\..*(?<!\.parquet)")  # DuckDB would read a hidden Parquet file too.
# It begins as Parquet does, so that `ingest` does not take it for text.
_MARKER_TEXT = b"PAR1\x15\nThis folder is being written. If its writer was killed, save the result again.\n"


def check(folder: Location) -> None:
    """Refuses a folder that cannot be written, or in which a reader would find more than the new parts."""
    nearest = folder
    if isinstance(folder, Path):
        nearest = next(filter(os.path.lexists, [folder, *folder.parents]))
        if nearest.is_dir() and not os.access(nearest, os.W_OK | os.X_OK):
            raise BadParameter(f"cannot write {folder}: you may not write in {nearest}")
    if nearest.is_file() if isinstance(nearest, StorePath) else not nearest.is_dir():
        raise BadParameter(f"cannot write {folder}: {nearest} is not a folder")
    if others := [name for name in _names(folder) if not (_OURS.fullmatch(name) or _HIDDEN.fullmatch(name))]:
        raise BadParameter(
            f"cannot write {folder}: it holds {min(others)!r}, which is no part of a saved result. "
            "Name a new or an empty folder"
        )


class PartsFolder:
    """Write the `parts` inside this context. They replace the earlier ones if it ends without an error."""

    def __init__(self, folder: Location, count: int) -> None:
        self._folder = replace(folder, is_scratch=True) if isinstance(folder, StorePath) else folder
        self._ending, self._digits = f"{secrets.token_hex(4)}.pregel.parquet", max(5, len(str(count)))
        self.marker = self._folder / f"part-unfinished-{self._ending}"
        self.parts: list[Location] = []
        for _ in range(count):
            self.add_part()

    def add_part(self) -> Location:
        self.parts.append(self._folder / f"part-{len(self.parts):0{self._digits}d}-{self._ending}")
        return self.parts[-1]

    def __enter__(self) -> Self:
        check(self._folder)
        self._is_new = not self._folder.exists()
        self._folder.mkdir(parents=True, exist_ok=True)
        with storage.writing(self.marker) as file:
            file.write(_MARKER_TEXT)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self._withdraw()
            return
        present, new = _names(self._folder), {file.name for file in (self.marker, *self.parts)}
        if not new <= present:
            self._withdraw()
            raise Conflict(f"{self._folder} lost parts while they were written: is another save using it?")
        stale = [name for name in present - new if _OURS.fullmatch(name) or _DRAFT.fullmatch(name)]
        storage.delete(self._folder / name for name in stale)
        self.marker.unlink(missing_ok=True)

    def _withdraw(self) -> None:
        """Leaves the folder as it was. If that fails too, the marker stays."""
        with contextlib.suppress(OSError, PregelError):
            present = _names(self._folder)
            storage.delete(part for part in self.parts if part.name in present)
            self.marker.unlink(missing_ok=True)
            if self._is_new and isinstance(self._folder, Path):
                self._folder.rmdir()


def _names(folder: Location) -> set[str]:
    return {entry.name for entry in folder.iterdir()} if folder.is_dir() else set()
