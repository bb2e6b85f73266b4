"""Takes files of edges, and any tables of vertices, to a sealed graph."""

from collections.abc import Sequence
from pathlib import Path

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import partition_count
from pregel.graph.draft import Draft
from pregel.graph.stored import StoredGraph
from pregel.ingest.edgelist.lists import ingest_lists
from pregel.ingest.edgelist.parquet import ParquetList
from pregel.ingest.formats import open_input
from pregel.ingest.mediawiki.dump import Dump, ingest_dump
from pregel.ingest.options import IngestOptions, list_files
from pregel.ingest.vertex_tables import attach_tables, open_table, read_tables
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.splits import InputFile
from pregel.settings import Settings
from pregel.watcher import Watcher


def check(source: Sequence[str | Path], options: IngestOptions, vertices: Sequence[Path] = ()) -> None:
    """Raises what can be told from the first bytes of each file."""
    opened: list[object] = [*open_input(list_files(source), options)] if source else []
    if options.key and not vertices:
        raise BadInput("--key names a column of the table of vertices, and there is none: give --vertices")
    opened += [open_table(path, options) for path in (list_files(vertices) if vertices else ())]
    if options.encoding and all(isinstance(each, ParquetList | InputFile) for each in opened):
        raise BadInput(f"--encoding is for text, and {[*source, *vertices][0]} is Parquet: leave it out")


def ingest(
    source: Sequence[str | Path],
    options: IngestOptions,
    folder: Path,
    scratch: Path,
    settings: Settings,
    watcher: Watcher,
    vertices: Sequence[Path] = (),
) -> None:
    """Writes and seals a graph in the empty `folder`.

    The caller publishes it, removes `scratch`, and has Ray connected if that is the engine.
    """
    paths, table_paths = list_files(source), list_files(vertices) if vertices else []
    check(paths, options, table_paths)
    opened = open_input(paths, options)
    folder, scratch = folder.absolute(), scratch.absolute()
    scratch.mkdir(parents=True, exist_ok=True)
    runner = Runner(settings, watcher)
    runner.require([folder, scratch, *paths, *table_paths])
    shuffles = Scratch(scratch, partition_count(settings.partitions, runner.cpus))
    tables = read_tables(table_paths, options, runner, shuffles)
    if isinstance(opened, Dump):
        ingest_dump(opened, options, runner, shuffles, folder)
    else:
        ingest_lists(opened, options, runner, shuffles, folder, [table.keys for table in tables])
    if tables:
        draft, warnings = attach_tables(Draft.after(StoredGraph(folder), folder), tables, "fill", runner)
        draft.facts["report"]["warnings"] += warnings
        draft.seal()
