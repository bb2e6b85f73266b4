"""Takes files of edges, and any tables of vertices, to a sealed graph."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import partition_count
from pregel.graph.draft import Draft
from pregel.graph.stored import StoredGraph
from pregel.ingest import archives, checksums, disk_needs, documents, memory
from pregel.ingest.edgelist import kinds, neo4j
from pregel.ingest.edgelist.adjacency import MetisList, metis_vertices
from pregel.ingest.edgelist.lists import EdgeList, ReadLists, read_lists, store_lists
from pregel.ingest.edgelist.parquet import ParquetList
from pregel.ingest.folders import Files, list_files
from pregel.ingest.formats import Opened, open_input
from pregel.ingest.mediawiki.dump import Dump, ingest_dump
from pregel.ingest.mediawiki.page_columns import attach_page_columns
from pregel.ingest.mediawiki.tables import ingest_tables
from pregel.ingest.options import IngestOptions
from pregel.ingest.vertex_columns import attach_tables
from pregel.ingest.vertex_keys import KnownEnds
from pregel.ingest.vertex_tables import StagedTable, key_blocks, read_tables
from pregel.ingest.whole_tables import open_tables
from pregel.mapreduce.holding import holding
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.journal import Journal
from pregel.mapreduce.runner import Runner
from pregel.settings import Settings
from pregel.storage import Location
from pregel.watcher import Watcher

_SMALL_INPUT_BYTES = 1 << 24
_CHECKED_PARTS = 16


def check(source: Sequence[Location], options: IngestOptions, vertices: Sequence[Location] = ()) -> None:
    """Raises what can be told from the first bytes of each file. An archive is left to the job to unpack."""
    files = list_files(source, options.links, options.partial, options.inherited.appending) if source else {}
    is_packed = archives.has_archive(files)
    opened: list[object] = [*open_input(files, options)] if files and not is_packed else []
    if options.key and not vertices:
        raise BadInput("--key names a column of the table of vertices, and there is none: give --vertices")
    tables = list_files(vertices) if vertices else {}
    if is_packed or archives.has_archive(tables):
        return
    # The job opens every file again, so of a table in many parts the first few will do here.
    opened += open_tables(tables if options.encoding else dict([*tables.items()][:_CHECKED_PARTS]), options)
    if options.encoding and opened and all(isinstance(each, ParquetList | InputFile) for each in opened):
        raise BadInput(f"--encoding is for text, and {[*source, *vertices][0]} is Parquet: leave it out")


def ingest(
    source: Sequence[Location],
    options: IngestOptions,
    folder: Location,
    scratch: Location,
    settings: Settings,
    watcher: Watcher,
    vertices: Sequence[Location] = (),
    journal_folder: Path | None = None,
) -> None:
    """Writes and seals a graph in `folder`. If an earlier attempt left it and `scratch`, that one goes on.

    The journal of finished tasks is in `scratch`, unless that is in a store and `journal_folder` is given.
    The caller publishes the graph, removes `scratch`, and has Ray connected if that is the engine.
    """
    files = list_files(source, options.links, options.partial)
    tables = list_files(vertices) if vertices else {}
    folder, scratch = storage.absolute(folder), storage.absolute(scratch)
    scratch.mkdir(parents=True, exist_ok=True)
    journals = scratch if isinstance(scratch, Path) else journal_folder
    assert journals is not None
    states = [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in (*files, *tables)]
    work = states, options, settings.partitions, settings.ingest_memory
    if (journal := Journal(journals, work, scratch)).resumed_tasks:
        try:
            with archives.naming_members(scratch):
                return _ingest(files, tables, options, folder, scratch, settings, watcher, journal)
        except (FileNotFoundError, pa.ArrowInvalid):
            pass  # Scratch files are not synced, so a power cut may have lost some.
    for entry in (*folder.iterdir(), *scratch.iterdir(), *journals.glob("*.journal")):
        storage.remove_tree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
    # Tasks on Ray are in other processes, where they could not read what this one holds.
    is_inline, budget = settings.engine == "inline", int(settings.ingest_memory) // 2
    with (
        archives.naming_members(scratch),
        holding(scratch, budget) if is_inline else contextlib.nullcontext(),
    ):
        journal = Journal(journals, work, scratch)
        return _ingest(files, tables, options, folder, scratch, settings, watcher, journal)


def within_reach(files: Files, options: IngestOptions, scratch: Location, runner: Runner) -> Files:
    """The files where every node can read them, unpacked. Those that a node lacks are copied to the store."""
    files = archives.unpacked(files, options, scratch, runner.watcher)
    if isinstance(scratch, Path):
        runner.require([*files])
        return files
    unseen, reached = runner.unseen([*files]), Files()
    for at, (path, partition) in enumerate(files.items()):
        if isinstance(path, Path) and path in unseen:
            runner.watcher.progress("Copying the input to the store", at, len(files), "files")
            runner.watcher.check()
            copy = scratch / f"input-{storage.digest({'folder': str(path.parent)})}" / path.name
            if not copy.exists():
                copy.upload(path)
            path = copy
        reached[path] = partition
    return reached


def check_direction(graph: StoredGraph, added: Sequence[EdgeList]) -> None:
    if graph.directed and not all(source.directed for source in added):
        raise BadInput(
            "the graph is directed, and the new edges are not: give each of them in both directions"
        )


def build_from_lists(
    sources: Sequence[EdgeList],
    vertices: Files,
    options: IngestOptions,
    runner: Runner,
    scratch: Scratch,
    folder: Location,
    extending: Location | None = None,
) -> tuple[list[StagedTable], list[str]]:
    """Seals a graph that has every vertex. Returns the tables whose columns it is to get, and warnings."""
    lists, attributes, warnings = documents.converted(sources, options, runner, scratch)
    if extending:
        check_direction(StoredGraph(extending), lists)
    for with_id_spaces in False, True:
        read = read_lists(lists, options, runner, scratch, extending)
        blocks, sides = [block.name for block in read.blocks], _side_names(read, options)
        ends = KnownEnds(extending, blocks, sides, with_id_spaces, read.key_type)
        attributes |= _metis_tables(read, runner, scratch)
        tables = read_tables(attributes, IngestOptions(), ends, runner, scratch, name="attributes")
        tables += read_tables(vertices, options, ends, runner, scratch)
        if with_id_spaces or not _share_an_id(read, tables, runner):
            break
        lists = neo4j.with_id_spaces(lists)
    key = tables[-1].key.name if tables else None
    store_lists(read, options, runner, scratch, folder, key_blocks(tables), key)
    return tables, warnings


def reading_of(facts: Mapping[str, Any]) -> dict[str, Any]:
    """What a graph's manifest says of how its input was read. Only a graph from edge lists has that."""
    return dict(facts.get("reading") or {})


def _metis_tables(read: ReadLists, runner: Runner, scratch: Scratch) -> Files:
    tasks = [
        (source, scratch.file("nodes", at), runner.memory_budget)
        for at, source in enumerate(read.sources)
        if isinstance(source, MetisList) and source.vertex_columns and source.vertices
    ]
    return dict.fromkeys(runner.run("Reading vertex weights", _save_metis_table, tasks), ()) if tasks else {}


def _save_metis_table(source: MetisList, file: Location, memory_budget: int) -> Location:
    return memory.save(metis_vertices(source, memory_budget), file)


def _side_names(read: ReadLists, options: IngestOptions) -> tuple[str, str] | None:
    found = options.inherited.ends or read.sources[0].columns().ends
    return ((found and found.names) or ("", "")) if read.is_bipartite else None


def _share_an_id(read: ReadLists, tables: Sequence[StagedTable], runner: Runner) -> bool:
    """Whether two of Neo4j's id spaces do. If two kinds that a header names do, the user must decide."""
    files: dict[str, list[Location]] = {}
    listed = [*(own for mapped in read.mapped for own in mapped.ids), *(own for t in tables for own in t.ids)]
    for kind, file in listed:
        files.setdefault(kind.casefold(), []).append(file)
    shared = runner.run("Comparing ids", kinds.shared_id, [(files,)])[0] if len(files) > 1 else None
    for source in read.sources if shared is not None else ():
        if not source.id_spaces and (names := source.kinds()):
            raise BadInput(
                f"{source.label}: {names[0]!r} and {names[1]!r} seem to be two kinds of vertex, and both "
                f"have the id {shared!r:.80}. Add --bipartite if those are different vertices, or else "
                "--no-bipartite"
            )
    return shared is not None


def _estimated_edges(opened: Opened, files: Files) -> int:
    """An estimate reads the start of each file. That is not worth its time where the files are small."""
    if sum(path.stat().st_size for path in files) < _SMALL_INPUT_BYTES:
        return 0
    return sum(own.estimated_edges() for own in (opened if isinstance(opened, list) else [opened]))


def _ingest(
    files: Files,
    vertices: Files,
    options: IngestOptions,
    folder: Location,
    scratch: Location,
    settings: Settings,
    watcher: Watcher,
    journal: Journal,
) -> None:
    runner = Runner(settings, watcher, journal, threaded=True)
    runner.require([folder, scratch])
    files, vertices = (within_reach(own, options, scratch, runner) for own in (files, vertices))
    opened = open_input(files, options)
    if not journal.resumed_tasks:
        disk_needs.require_for_ingest(opened, folder, scratch)
    checksums.verify(checksums.listed(files), runner)
    shuffles = Scratch(scratch, partition_count(settings.partitions, _estimated_edges(opened, files)))
    if isinstance(opened, list):
        tables, warnings = build_from_lists(opened, vertices, options, runner, shuffles, folder)
    else:
        if isinstance(opened, Dump):
            ingest_dump(opened, options, runner, shuffles, folder)
        else:
            ingest_tables(opened, options, runner, shuffles, folder)
        tables, warnings = read_tables(vertices, options, KnownEnds(folder), runner, shuffles), []

    # Sealing a graph again deletes the columns that an earlier attempt gave it, so these are not journaled.
    draft, runner = Draft.after(StoredGraph(folder), folder), Runner(settings, watcher)
    if options.page_columns:
        draft = attach_page_columns(draft, runner, shuffles)
    if reading_of(draft.facts).get("bipartite"):
        (draft,) = runner.run("Storing sides", kinds.attach_sides, [(draft,)])
    if tables:
        draft, more = attach_tables(draft, tables, "fill", runner, shuffles)
        warnings += more
    warnings = [*draft.facts["report"]["warnings"], *warnings]
    draft.facts["report"]["warnings"] = [archives.named(warning, scratch) for warning in warnings]
    draft.facts["report"] |= {"resumed_tasks": journal.resumed_tasks} if journal.resumed_tasks else {}
    draft.seal()
