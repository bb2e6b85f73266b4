"""Refuses an ingest that the disks cannot hold, before it starts.

The estimates are low on purpose, because the user cannot override a wrong refusal.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import ByteSize

from pregel.errors import PregelError
from pregel.ingest.formats import Opened, estimated_edges
from pregel.mapreduce.input_files import InputFile
from pregel.storage import Location

# While the graph is written, the shuffle's files hold each edge once for each of its ends.
_SCRATCH_BYTES_PER_EDGE, _GRAPH_BYTES_PER_EDGE = 16, 8
_AMPLE_FREE_RATIO = 200  # times the input's size


def require_for_ingest(opened: Opened, folder: Location, scratch: Location) -> None:
    if not isinstance(scratch, Path):
        return
    if not isinstance(folder, Path):  # The graph takes no space here, beyond a cache that has its own bound.
        folder = scratch
    files: list[InputFile] = [source.file for source in opened] if isinstance(opened, list) else opened.files
    free = min(shutil.disk_usage(path).free for path in (folder, scratch))
    if free > _AMPLE_FREE_RATIO * sum(file.size for file in files):
        return
    edges = estimated_edges(opened)
    needs = [(scratch, edges * _SCRATCH_BYTES_PER_EDGE), (folder, edges * _GRAPH_BYTES_PER_EDGE)]
    if folder.stat().st_dev == scratch.stat().st_dev:
        needs = [(scratch, sum(needed for _, needed in needs))]
    require(needs, "the ingest", "free some, or set temp_dir or home to a folder on a larger disk")


def require(needs: Iterable[tuple[Path, int]], work: str, advice: str) -> None:
    for folder, needed in needs:
        if needed > (free := shutil.disk_usage(folder).free):
            raise PregelError(
                f"no space is left on the disk for {work}: it needs about "
                f"{ByteSize(needed).human_readable()} in {folder}, and {ByteSize(free).human_readable()} is "
                f"free. {advice[0].upper()}{advice[1:]}"
            )
