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
    # Imported here, so that the doors can load the options without Arrow.
    from pregel.graph.building.blocks import Scratch
    from pregel.graph.building.builder import partition_count
    from pregel.ingest.mediawiki.dump import ingest_dump, open_dump
    from pregel.ingest.options import list_files
    from pregel.mapreduce.runner import Runner

    dump = open_dump(list_files(source), options)
    folder, scratch = folder.absolute(), scratch.absolute()
    scratch.mkdir(parents=True, exist_ok=True)
    runner = Runner(settings, watcher)
    runner.require([folder, scratch, *(file.path for file in dump.files)])
    ingest_dump(
        dump, options, runner, Scratch(scratch, partition_count(settings.partitions, runner.cpus)), folder
    )
