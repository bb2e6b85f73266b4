"""The files that a job reads: where a server lets them be, and what messages call them."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pregel.errors import BadInput, PregelError
from pregel.jobs import imports
from pregel.settings import Settings
from pregel.storage import Location, is_within, locate

UPLOADS = "uploads"  # in the job's folder


@dataclass(frozen=True)
class Inputs:
    edges: list[Location] = field(default_factory=list)
    vertices: list[Location] = field(default_factory=list)
    staged: Path | None = None  # If any files are in this `staging` folder, the job takes it over.
    import_dir: Location | None = None  # If set, every file must be inside it.

    @property
    def paths(self) -> list[Location]:
        return self.edges + self.vertices

    def imported(self, import_dir: Location | None) -> "Inputs":
        """The same files, looked for in a server's `import_dir` unless they were uploaded."""
        if self.staged or not self.paths:
            return self
        edges, vertices = (
            [imports.inside(import_dir, p) for p in paths] for paths in (self.edges, self.vertices)
        )
        return Inputs(edges, vertices, None, import_dir)

    def moved_to(self, folder: Path) -> "Inputs":
        """Where the files will be once the staging folder has been given this path."""
        if (staged := self.staged) is None:
            return self

        def moved(path: Location) -> Location:
            return folder / Path(str(path)).relative_to(staged) if is_within(path, staged) else path

        edges, vertices = list(map(moved, self.edges)), list(map(moved, self.vertices))
        return replace(self, edges=edges, vertices=vertices, staged=folder)

    def to_stored(self) -> dict[str, Any]:
        stored = {"paths": list(map(str, self.edges)), "vertices": list(map(str, self.vertices))}
        return stored | ({"import_dir": str(self.import_dir)} if self.import_dir else {})

    @classmethod
    def from_stored(cls, stored: dict[str, Any], job_folder: Path, settings: Settings) -> "Inputs":
        edges, vertices = (
            [locate(p, settings) for p in stored.get(name, ())] for name in ("paths", "vertices")
        )
        import_dir = locate(stored["import_dir"], settings) if "import_dir" in stored else None
        return cls(edges, vertices, job_folder / UPLOADS, import_dir)

    def size(self) -> int:
        """In bytes. Files that cannot be read count as none, since the job will fail before it needs Ray."""
        from pregel.ingest.folders import list_files

        try:
            return sum(file.stat().st_size for file in list_files(self.paths))
        except (BadInput, OSError):
            return 0

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        """A link may replace a file at any time, so `import_dir` is checked before and after."""
        self._check_import_dir()
        try:
            yield
        except PregelError as error:
            error.args = (self.named(str(error)),)
            raise
        finally:
            self._check_import_dir()  # This also runs after an error, whose text may quote the file.

    def named(self, message: str) -> str:
        """Whoever uploaded a file knows it by its name, so a message does not say where we keep it."""
        # Each uploaded file is in a numbered folder of its own, since two may share a name.
        return re.sub(rf"{re.escape(str(self.staged))}/(\d+/)?", "", message) if self.staged else message

    def _check_import_dir(self) -> None:
        for path in self.paths if self.import_dir else ():
            imports.inside(self.import_dir, path)
