"""Ingests a wiki from the SQL dumps of its tables, which have the links that templates make too."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.builder import build, edges_at_once
from pregel.graph.building.spec import GraphSpec
from pregel.graph.wiki import Wiki
from pregel.ingest.mediawiki import names
from pregel.ingest.mediawiki.dump import link_counts
from pregel.ingest.mediawiki.site import site_of_database
from pregel.ingest.mediawiki.table_layouts import SqlTable, open_table
from pregel.ingest.mediawiki.table_links import LinkedArticles
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.splits import InputSplit, input_splits
from pregel.storage import Location

_HEAD_BYTES = 1 << 16
_SPLIT_BYTES = 128 << 20


class SqlDump(NamedTuple):
    tables: list[SqlTable]
    database: str
    date: str

    @property
    def files(self) -> list[InputFile]:
        return [table.file for table in self.tables]

    def estimated_edges(self) -> int:
        """About a third of a wiki's links lead from an article to an article."""
        links = next(table.file for table in self.tables if table.name == "pagelinks")
        head = links.head(1 << 20)
        return links.unpacked_size() * head.count(b"),") // len(head) // 3


def is_sql(head: bytes) -> bool:
    return bool(re.match(rb"(?s)(\s|--[^\n]*\n|/\*.*?\*/;?)*+((DROP|CREATE) TABLE|INSERT INTO|SET @)", head))


def open_sql_dump(files: Sequence[InputFile], options: IngestOptions) -> SqlDump:
    """Reads the header of each file, and checks that they are the tables of one dump."""
    tables: dict[str, SqlTable] = {}
    origins: dict[str, dict[str, Location]] = {"wikis": {}, "dates": {}}
    for file in files:
        head = file.head(_HEAD_BYTES)[:_HEAD_BYTES].decode(errors="replace")
        named, stated = names.parse(file.path.name), re.search(r"(?m)^-- Host: .*Database: (\w+)", head)
        if wiki := stated[1] if stated else named and named.wiki:
            origins["wikis"].setdefault(wiki, file.path)
        if named and named.date != "latest":
            origins["dates"].setdefault(named.date, file.path)
        for what, found in origins.items():
            if len(found) > 1:
                (one, first), (other, second) = found.items()
                raise BadInput(
                    f"{first} and {second} are tables of different {what} ({one} and {other}): give those "
                    "of one dump"
                )
        if table := open_table(file, head):
            if table.name in tables:
                raise BadInput(
                    f"{tables[table.name].file.path} and {file.path} are both the table {table.name}: give "
                    "one"
                )
            tables[table.name] = table

    needed = ["page", "redirect", "pagelinks", *["categorylinks"] * options.page_columns]
    if any("target" in tables[name].layout.numbers for name in needed if name in tables):
        needed.insert(2, "linktarget")
    database, date = (next(iter(found), "") for found in origins.values())
    if missing := [name for name in needed if name not in tables]:
        example = f"{database or 'WIKI'}-{date or 'DATE'}-{missing[0]}.sql.gz"
        *others, last = missing
        subject = f"tables {', '.join(others)} and {last} are" if others else f"table {last} is"
        raise BadInput(f"the {subject} missing: give all the files of the dump together, such as {example}")
    return SqlDump([tables[name] for name in needed], database, date)


def ingest_sql_dump(
    dump: SqlDump, options: IngestOptions, runner: Runner, scratch: Scratch, folder: Location
) -> None:
    splits = [
        (table, split)
        for table in dump.tables
        for split in input_splits([table.file], runner.cpus, _SPLIT_BYTES)
    ]
    # The longest go first, since one task unpacks a whole gzip file.
    splits.sort(key=lambda pair: pair[1].start - pair[1].end)
    rows = edges_at_once(runner.memory_budget, 0)
    tasks = [
        (split, table, f"{table.name}-{at}", scratch, rows, options.page_columns)
        for at, (table, split) in enumerate(splits)
    ]
    sizes = [split.end - split.start for _, split in splits]
    mapped = runner.run("Reading tables", _map, tasks, sizes, "bytes")

    blocks: dict[str, list[SpilledBlock]] = {name: [] for name in names.TABLES}
    counts: Counter[str] = Counter()
    for (table, _), (spilled, counted) in zip(splits, mapped, strict=True):
        blocks[table.name] += spilled
        counts += counted
        if counts[f"{table.name} creations"] > 1:
            raise BadInput(f"{table.file.path} holds several tables: dump each to a file of its own")
    site = site_of_database(dump.database)
    has_titles = next(table.layout.title for table in dump.tables if table.name == "pagelinks") is not None
    articles = LinkedArticles(Wiki(site.rules, site.base_url), options.keep_red_links, blocks, has_titles)
    if not blocks["page"]:
        raise BadInput(articles.empty_error)

    def report(built: dict[str, int]) -> dict[str, Any]:
        facts = {"format": "mediawiki tables", "wiki": dump.database, "date": dump.date}
        return {**facts, "files": len(dump.tables), **link_counts(counts + Counter(built)), "warnings": []}

    spec = GraphSpec(not options.undirected, self_loops=False, vertices=articles)
    build(runner, scratch, articles.keyed_blocks, spec, folder, report)


def _map(split: InputSplit, *arguments: Any) -> tuple[list[SpilledBlock], Counter[str]]:
    from pregel.ingest.mediawiki import table_mapper  # This loads numba, which the driver never needs.

    return table_mapper.map_split(split, *arguments)
