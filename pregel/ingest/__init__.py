"""Turns what users bring into a stored graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pregel.ingest.options import IngestOptions
    from pregel.settings import Settings
    from pregel.watcher import Watcher


def ingest(
    source: Sequence[str | Path],
    options: "IngestOptions",
    folder: Path,
    scratch: Path,
    settings: "Settings",
    watcher: "Watcher",
) -> None:
    """Writes and seals a graph in the empty `folder`.

    The caller publishes it, removes `scratch`, and has Ray connected if that is the engine.
    """
    # These are imported here, so that the command line and the client can load the options without Arrow.
    from pregel.graph.building.blocks import Scratch
    from pregel.graph.building.builder import partition_count
    from pregel.ingest.edgelist.lists import ingest_lists
    from pregel.ingest.formats import open_input
    from pregel.ingest.mediawiki.dump import Dump, ingest_dump
    from pregel.ingest.options import list_files
    from pregel.mapreduce.runner import Runner

    paths = list_files(source)
    opened = open_input(paths, options)
    folder, scratch = folder.absolute(), scratch.absolute()
    scratch.mkdir(parents=True, exist_ok=True)
    runner = Runner(settings, watcher)
    runner.require([folder, scratch, *paths])
    shuffles = Scratch(scratch, partition_count(settings.partitions, runner.cpus))
    if isinstance(opened, Dump):
        ingest_dump(opened, options, runner, shuffles, folder)
    else:
        ingest_lists(opened, options, runner, shuffles, folder)
