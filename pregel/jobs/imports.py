"""Keeps what remote callers name inside the server's `import_dir`."""

from dataclasses import replace
from pathlib import Path

from pregel.errors import BadInput, Forbidden
from pregel.storage import Location, StorePath, is_within


def inside(import_dir: Location | None, given: Location) -> Location:
    """The path, if neither it nor any file in it leads out. Errors reveal nothing of files outside."""
    if import_dir is None:
        raise Forbidden("this server has no import_dir to read from: upload the file, or set import_dir")
    try:
        if isinstance(import_dir, StorePath):
            url = (
                import_dir / given
                if isinstance(given, Path)
                else replace(given, query=given.query or import_dir.query)
            )
            if url == url.resolve() and is_within(url, import_dir):
                url.stat()
                return url
        elif isinstance(given, Path) and (path := import_dir / given).resolve().is_relative_to(import_dir):
            path.stat()
            if _stays_inside(path.resolve(), import_dir, set()):
                return path
    except (OSError, ValueError, RuntimeError):
        raise BadInput(f"there is no readable file {str(given)!r} in the server's import_dir") from None
    raise Forbidden(
        f"{str(given)!r} leads outside the server's import_dir: move the file there, or upload it"
    )


def _stays_inside(path: Path, import_dir: Path, seen: set[Path]) -> bool:
    """Follows links at every depth, as ingest does. `seen` has the folders that have been checked."""
    if not path.is_relative_to(import_dir):
        return False
    if not path.is_dir() or path in seen:
        return True
    seen.add(path)
    return all(_stays_inside(entry.resolve(), import_dir, seen) for entry in path.iterdir())
