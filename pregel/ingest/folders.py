"""Finds the files that hold the data, in folders as Spark, Delta Lake, Wikimedia and others leave them."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from pregel.errors import BadInput
from pregel.ingest import spark_log
from pregel.ingest.checksums import is_checksum_list
from pregel.ingest.delta import delta_files
from pregel.ingest.mediawiki import names
from pregel.mapreduce.input_files import InputFile, Partition
from pregel.schema.options import Links
from pregel.storage import Location, absolute, is_within

Files = dict[Location, Partition]  # in the order in which they are read

_AUXILIARY = re.compile(
    r"\..*|Thumbs\.db|desktop\.ini|__MACOSX"
    r"|_(SUCCESS|metadata|common_metadata|temporary|(started|committed)_(vacuum)?[0-9]+)|.*_\$folder\$"
    r"|.*-multistream-index[0-9]*\.txt.*|.*-rss\.xml|(index|status)\.html(\?.*|\.[0-9]+)?"
    r"|(report|dumpspecialfiles)\.json|dumpruninfo\.(txt|json)"
)
# A whole name must match, since LICENSEES.csv and LICENSE.parquet are data. So is a folder of any such name.
_DOCUMENTS = re.compile(
    r"(?i)(README|LICEN[CS]E)(-(MIT|APACHE|BSD|[AL]?GPL|CC)(-[a-z]+)*)?([-.0-9]*[0-9])?(\.(txt|rst|html|pdf|1st))?"
    r"|(README|LICEN[CS]E).*\.md"
)
_LOGS = ("_delta_log", spark_log.LOG)


def default_name(source: Sequence[Location]) -> str:
    """The first file's name without its extensions."""
    name = absolute(source[0]).name if source else ""
    return name.lstrip(".").partition(".")[0] or "graph"


def is_auxiliary(name: str, is_folder: bool = False) -> bool:
    """Whether this is a marker, an index or a README that comes with data, and is not data itself."""
    return bool(_AUXILIARY.fullmatch(name) or (not is_folder and _DOCUMENTS.fullmatch(name)))


def list_files(
    source: Sequence[Location], links: Links | None = None, partial: bool = True, may_be_empty: bool = False
) -> Files:
    """Absolute paths, each once. A folder stands for the data in it and below it, and its checksums.

    Unless the input may be `partial`, a folder that has just one of a dump's parts is refused. Later on,
    that could not be told from a part that the user named.
    """
    if not source:
        raise BadInput("no file was given")
    files, seen = Files(), set[Location]()
    for given in source:
        try:
            path = absolute(given)
            is_folder = path.is_dir()
            if source[1:] and is_folder and path.name in _LOGS:
                raise BadInput(
                    f"{given} is a log that says which of the files beside it count: give its folder"
                )
            if source[1:] and is_auxiliary(path.name, is_folder) and path.name[0] != "." and path.exists():
                continue  # A shell has listed the whole folder.
            if is_folder:
                found = _in_folder(path, links)
                if all(map(is_checksum_list, found)):
                    raise BadInput(f"the folder {given} has no files to read")
                if not (partial or source[1:]) and len(found) == 1:
                    names.refuse_missing_part(names.parts_among(found))
            elif not path.is_file():
                problem = "is not a regular file: save it to one first" if path.exists() else "does not exist"
                raise BadInput(f"{given} {problem}")
            elif not (may_be_empty or path.stat().st_size):
                raise BadInput(f"{path} is empty")
            else:
                found = {path: ()}
            for file, partition in found.items():
                if file.resolve() not in seen:
                    seen.add(file.resolve())
                    files[file] = partition
        except OSError as error:
            raise BadInput(f"cannot read {given}: {error.strerror}") from error
    if not files:
        raise BadInput(f"{source[0]} and the others only accompany the data: name its files")
    return files | {path: () for path in _lists_beside_parts(files) if path.resolve() not in seen}


def _lists_beside_parts(files: Files) -> list[Location]:
    """Several parts of a dump are checked against the lists in their folder, which `*.bz2` would omit."""
    parts = [path for path in files if names.parts_among([path])]
    lists: list[Location] = []
    for folder in dict.fromkeys(path.parent for path in parts) if parts[1:] else ():
        with contextlib.suppress(PermissionError):
            lists += sorted(filter(is_checksum_list, folder.iterdir()), key=lambda entry: entry.name)
    # On a server, nobody has checked where a link beside the named files leads.
    return [path for path in lists if path.is_file() and not (isinstance(path, Path) and path.is_symlink())]


def _in_folder(folder: Location, links: Links | None) -> Files:
    files = dict(_walk(folder, (), frozenset()))
    kept = names.wanted([*files], links)
    for path in kept:
        if names.parse(path.name) and not path.stat().st_size:
            raise BadInput(f"{path} is empty: download it again")
    return {path: files[path] for path in kept if path.stat().st_size}


def _walk(
    folder: Location, partition: Partition, above: frozenset[Location]
) -> Iterator[tuple[Location, Partition]]:
    if folder.resolve() in above:  # A link leads in a circle.
        return
    table = folder
    while "=" in table.name and not any((table / log).is_dir() for log in _LOGS):
        table = table.parent
    if (table / "_delta_log").is_dir():
        yield from ((file, values) for file, values in delta_files(table) if is_within(file, folder))
        return
    if (table / spark_log.LOG).is_dir():
        for file in spark_log.committed_files(table):
            if is_within(file, folder):
                yield file, partition + _hive_columns(file.parent, folder)
        return
    if (folder / ".hoodie").exists() or any((folder / "metadata").glob("*.metadata.json")):
        raise BadInput(
            f"{folder} is an Iceberg or Hudi table, whose folder also holds rows that were deleted: read it "
            "with its own library, and give that table to PregelClient.ingest"
        )
    entries: list[Location] = sorted(folder.iterdir(), key=lambda entry: entry.name)
    unwanted = _uncommitted(entries) | _collection_extras(entries)
    for entry in entries:
        if is_auxiliary(entry.name, entry.is_dir()) or entry in unwanted:
            continue
        if entry.is_dir():
            yield from _walk(entry, partition + _hive_column(entry.name), above | {folder.resolve()})
        elif entry.is_file():
            yield entry, partition


def _hive_columns(inner: Location, folder: Location) -> Partition:
    return () if inner == folder else _hive_columns(inner.parent, folder) + _hive_column(inner.name)


def _hive_column(name: str) -> Partition:
    if "=" not in name[1:]:
        return ()
    import pyarrow as pa
    from pyarrow import dataset

    column = unquote(name.partition("=")[0])
    try:
        stated = dataset.HivePartitioning(pa.schema([(column, pa.string())])).parse(f"/{name}/")
    except pa.ArrowInvalid:
        raise BadInput(f"the name of the folder {name!r} is not UTF-8: rename it") from None
    return ((column, dataset.get_partition_keys(stated).get(column)),)


def hive_folders(partition: Partition) -> list[str]:
    """The names of the folders that encode this partition."""
    return [
        f"{quote(name, safe='')}={'__HIVE_DEFAULT_PARTITION__' if value is None else quote(value, safe='')}"
        for name, value in partition
    ]


def _uncommitted(entries: Sequence[Location]) -> set[Location]:
    """Databricks marks a write's start and its commit, and leaves the files of failed and replaced writes."""
    commits = {
        found[1]: entry for entry in entries if (found := re.fullmatch(r"_committed_(\d+)", entry.name))
    }
    started = {
        entry.name.removeprefix("_started_") for entry in entries if entry.name.startswith("_started_")
    }
    try:
        removed = {
            name
            for file in commits.values()
            for name in json.loads(file.read_bytes() or "{}").get("removed", ())
        }
    except (ValueError, AttributeError, TypeError):
        raise BadInput(f"{entries[0].parent} has a damaged _committed_ file: copy the folder again") from None
    marks = [f"-tid-{write}-" for write in started - commits.keys()]
    return {entry for entry in entries if entry.name in removed or any(mark in entry.name for mark in marks)}


def _has_konect_header(path: Location) -> bool:
    return path.is_file() and InputFile.open(path).head(1).startswith(b"%")


def _collection_extras(entries: Sequence[Location]) -> set[Location]:
    """KONECT has descriptions beside `out.NAME`, and Graphalytics has the right answers beside `NAME.e`."""
    present = {entry.name for entry in entries}
    konect = any(entry.name.startswith("out.") and _has_konect_header(entry) for entry in entries)
    return {
        entry
        for entry in entries
        if (konect and re.match(r"(meta|ent|rel|README)\.", entry.name))
        or (
            (found := re.fullmatch(r"(.+)-(BFS|CDLP|LCC|PR|SSSP|WCC)", entry.name))
            and f"{found[1]}.e" in present
        )
    }
