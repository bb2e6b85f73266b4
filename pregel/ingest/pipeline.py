"""Takes files of edges, and any tables of vertices, to a sealed graph."""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from pregel import storage
from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.builder import partition_count
from pregel.graph.draft import Draft
from pregel.graph.key_types import INTEGER
from pregel.graph.stored import StoredGraph
from pregel.ingest import archives, checksums, disk_needs, documents, memory
from pregel.ingest.edgelist import kinds, neo4j
from pregel.ingest.edgelist.adjacency import MetisList, metis_vertices
from pregel.ingest.edgelist.lists import EdgeList
from pregel.ingest.edgelist.parquet import ParquetList
from pregel.ingest.edgelist.reading import ReadLists, read_lists
from pregel.ingest.edgelist.storing import store_lists
from pregel.ingest.folders import Files, list_files
from pregel.ingest.formats import Opened, estimated_edges, misplaced_option, open_input
from pregel.ingest.mediawiki.dump import Dump, ingest_dump
from pregel.ingest.mediawiki.page_columns import attach_page_columns
from pregel.ingest.mediawiki.tables import ingest_sql_dump
from pregel.ingest.options import IngestOptions
from pregel.ingest.record_layout import check_options
from pregel.ingest.records.storing import build_from_records, vertex_options
from pregel.ingest.records.tables import open_records
from pregel.ingest.respelled_keys import check_appended_block
from pregel.ingest.vertex_columns import attach_tables
from pregel.ingest.vertex_keys import KnownKeys
from pregel.ingest.vertex_tables import StagedTable, key_blocks, read_tables
from pregel.ingest.whole_tables import open_tables
from pregel.mapreduce.holding import holding
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.journal import Journal
from pregel.mapreduce.runner import Runner
from pregel.process.listener import Listener
from pregel.schema.mentions import option
from pregel.settings import Settings
from pregel.storage import Location

_SMALL_INPUT_BYTES = 1 << 24
CHECKED_PARTS = 16


def check(source: Sequence[Location], options: IngestOptions, vertices: Sequence[Location] = ()) -> None:
    """Raises what can be told from the first bytes of each file. An archive is left to the job to unpack."""
    check_options(options)
    files = list_files(source, options.links, options.partial, options.inherited.appending) if source else {}
    is_packed = archives.has_archive(files)
    # The job opens every file again, so of a table in many parts the first few will do here.
    most = None if options.encoding else CHECKED_PARTS
    open_files = open_records if options.link_by else open_input
    opened: list[object] = [*open_files(files, options, most)] if files and not is_packed else []
    if options.key and not (vertices or options.link_by):
        records = "" if options.inherited.appending else f", or {option('link_by')} if the rows are records"
        raise BadInput(
            f"{option('key')} names a column of the table of vertices, and there is none: give "
            f"{option('vertices')}{records}"
        )
    tables = list_files(vertices) if vertices else {}
    if is_packed or archives.has_archive(tables):
        return
    opened += open_tables(dict([*tables.items()][:most]), vertex_options(options))
    if options.encoding and opened and all(isinstance(each, ParquetList | InputFile) for each in opened):
        raise misplaced_option("encoding", "text", f"{[*source, *vertices][0]} is Parquet")


def ingest(
    source: Sequence[Location],
    options: IngestOptions,
    folder: Location,
    scratch: Location,
    settings: Settings,
    listener: Listener,
    vertices: Sequence[Location] = (),
    journal_folder: Path | None = None,
) -> None:
    """Writes and seals a graph in `folder`. It resumes an earlier attempt that left it and `scratch`.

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

    def attempt(journal: Journal) -> None:
        with archives.naming_members(scratch):
            _ingest(files, tables, options, folder, scratch, settings, listener, journal)

    if (journal := Journal(journals, work, scratch)).resumed_tasks:
        # Scratch files are not synced, so a power cut may have lost some. The ingest then starts again.
        with contextlib.suppress(FileNotFoundError, pa.ArrowInvalid):
            return attempt(journal)
    for entry in (*folder.iterdir(), *scratch.iterdir(), *journals.glob("*.journal")):
        storage.remove_tree(entry) if entry.is_dir() else entry.unlink(missing_ok=True)
    # Tasks on Ray are in other processes, where they could not read what this one holds.
    is_inline, budget = settings.engine == "inline", int(settings.ingest_memory) // 2
    with holding(scratch, budget) if is_inline else contextlib.nullcontext():
        return attempt(Journal(journals, work, scratch))


def distribute_files(files: Files, options: IngestOptions, scratch: Location, runner: Runner) -> Files:
    """The files where every node can read them, unpacked. Those that a node lacks are copied to the store."""
    files = archives.unpacked(files, options, scratch, runner.listener)
    if isinstance(scratch, Path):
        runner.require([*files])
        return files
    unseen, reached = runner.unseen([*files]), Files()
    for at, (path, partition) in enumerate(files.items()):
        if isinstance(path, Path) and path in unseen:
            runner.listener.progress("Copying the input to the store", at, len(files), "files")
            runner.listener.check()
            copy = archives.folder_for(path.parent, scratch) / path.name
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
    lists, attributes, warnings = documents.convert_documents(sources, options, runner, scratch)
    if extending:
        check_direction(StoredGraph(extending), lists)
    for with_id_spaces in False, True:
        read = read_lists(lists, options, runner, scratch, extending)
        key_files = [scratch.file("keys", block.name) for block in read.blocks]
        ends = KnownKeys(extending, key_files, _side_names(read, options), with_id_spaces, read.block_type)
        attributes |= _metis_tables(read, runner, scratch)
        tables = read_tables(attributes, IngestOptions(), ends, runner, scratch, name="attributes")
        tables += read_tables(vertices, options, ends, runner, scratch)
        if with_id_spaces or not _share_an_id(read, tables, runner):
            break
        lists = neo4j.with_id_spaces(lists)
    if extending and read.key_type == INTEGER:
        texts = [scratch.file("keys", block.name) for block in read.blocks if not block.integer_keys]
        runner.run("Comparing keys", check_appended_block, [(file, extending) for file in texts])
    key = tables[-1].key.name if tables else None
    store_lists(read, options, runner, scratch, folder, key_blocks(tables), key)
    return tables, warnings


def _metis_tables(read: ReadLists, runner: Runner, scratch: Scratch) -> Files:
    tasks = [
        (source, scratch.file("nodes", at), runner.memory_budget)
        for at, source in enumerate(read.sources)
        if isinstance(source, MetisList) and source.vertex_columns and source.vertices
    ]
    return dict.fromkeys(runner.run("Reading vertex weights", _save_metis_table, tasks), ())


def _save_metis_table(source: MetisList, file: Location, memory_budget: int) -> Location:
    return memory.save(metis_vertices(source, memory_budget), file)


def _side_names(read: ReadLists, options: IngestOptions) -> tuple[str, str] | None:
    found = options.inherited.ends or read.sources[0].columns().ends
    return ((found and found.names) or ("", "")) if read.is_bipartite else None


def _share_an_id(read: ReadLists, tables: Sequence[StagedTable], runner: Runner) -> bool:
    """Whether two of Neo4j's id spaces share an id. Raises if two kinds of vertex in a plain table do."""
    files: dict[str, list[Location]] = {}
    for kind, file in itertools.chain(*(mapped.ids for mapped in read.mapped), *(t.ids for t in tables)):
        files.setdefault(kind.casefold(), []).append(file)
    shared = runner.run("Comparing ids", kinds.shared_id, [(files,)])[0] if len(files) > 1 else None
    for source in read.sources if shared is not None else ():
        if not source.id_spaces and (names := source.kinds()):
            raise BadInput(
                f"{source.label}: {names[0]!r} and {names[1]!r} seem to be two kinds of vertex, and both "
                f"have the id {shared!r:.80}. Use {option('bipartite', True)} if those are different "
                f"vertices, or else {option('bipartite', False)}"
            )
    return shared is not None


def _ingest(
    files: Files,
    vertices: Files,
    options: IngestOptions,
    folder: Location,
    scratch: Location,
    settings: Settings,
    listener: Listener,
    journal: Journal,
) -> None:
    runner = Runner(settings, listener, journal, threaded=True)
    runner.require([folder, scratch])
    files, vertices = (distribute_files(given, options, scratch, runner) for given in (files, vertices))
    records = open_records(files, options) if options.link_by else []
    opened: Opened = [*records] if records else open_input(files, options)
    if not journal.resumed_tasks:
        disk_needs.require_for_ingest(opened, folder, scratch)
    checksums.verify(checksums.listed(files), runner)
    # An estimate reads the start of each file, which is not worth its time for a small input.
    is_small = sum(path.stat().st_size for path in files) < _SMALL_INPUT_BYTES
    edges = 0 if is_small else estimated_edges(opened)
    shuffles = Scratch(scratch, partition_count(settings.partitions, edges))
    if records:
        tables, warnings = (
            build_from_records(records, vertices, options, runner, shuffles, folder),
            list[str](),
        )
    elif isinstance(opened, list):
        tables, warnings = build_from_lists(opened, vertices, options, runner, shuffles, folder)
    else:
        if isinstance(opened, Dump):
            ingest_dump(opened, options, runner, shuffles, folder)
        else:
            ingest_sql_dump(opened, options, runner, shuffles, folder)
        tables, warnings = read_tables(vertices, options, KnownKeys(folder), runner, shuffles), []

    # Sealing a graph again deletes the columns that an earlier attempt gave it, so these are not journaled.
    graph = StoredGraph(folder)
    draft, runner = Draft.after(graph, folder), Runner(settings, listener, threaded=True)
    if options.page_columns:
        draft = attach_page_columns(draft, runner, shuffles)
    if graph.reading.get("bipartite"):
        (draft,) = runner.run("Storing sides", kinds.attach_sides, [(draft,)])
    if tables:
        draft, more = attach_tables(draft, tables, "fill", runner, shuffles)
        warnings += more
    warnings = [*draft.facts["report"]["warnings"], *warnings]
    draft.facts["report"]["warnings"] = [archives.named(warning, scratch) for warning in warnings]
    draft.facts["report"] |= {"resumed_tasks": journal.resumed_tasks} if journal.resumed_tasks else {}
    draft.seal()
