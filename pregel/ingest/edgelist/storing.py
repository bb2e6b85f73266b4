"""Builds a graph from edge lists that have been read, and reports how each was read."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from pregel.graph import key_types
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.builder import build
from pregel.graph.building.spec import GraphSpec
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.lists import EdgeList, NoEdges
from pregel.ingest.edgelist.reading import ReadLists, is_directed
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.runner import Runner
from pregel.storage import Location

_MAX_WARNINGS = 10
_OPTIONAL_COUNTS = ("comments", "repeated_headers", "total_rows", "stored_both_ways")


def store_lists(
    lists: ReadLists,
    options: IngestOptions,
    runner: Runner,
    scratch: Scratch,
    folder: Location,
    vertices: Sequence[SpilledBlock],
    vertex_key: str | None,
) -> None:
    """`vertices` adds keys, which came from the column `vertex_key`."""
    (sources, read, key_type), blocks = lists, [*lists.blocks, *vertices]
    if not blocks:
        raise NoEdges(f"{sources[0].file.path} has no edges, so there is no graph to store")
    if not key_types.is_wide(key_type):
        key_type = key_types.INTEGER if all(block.integer_keys for block in blocks) else key_types.TEXT
    counts = sum((mapped.counts for mapped in read), Counter[str]())
    warnings = [
        f"{source.label}: {warning}"
        for source, mapped in zip(sources, read, strict=True)
        for warning in source.final_warnings(mapped.counts)
    ]
    warnings = _without_repeats(warnings)
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS:,} more warnings"]

    def report(built: dict[str, int]) -> dict[str, Any]:
        return {
            **_facts(sources),
            "files": len(sources),
            "keys": key_types.plural(key_type),
            "rows": built["kept"],
            "repeats": built["repeats"],
            "self_loops": built["self_loops"],
            **{name: counts[name] for name in _OPTIONAL_COUNTS if counts[name]},
            "warnings": warnings,
        }

    repeats = options.repeats or ("keep" if any(source.multigraph for source in sources) else None)
    ends = next(filter(None, (source.columns().ends for source in sources)), None)
    reading = {
        "ends": ends and ends.model_dump(),
        "key": vertex_key,
        "keeps_every_column": options.keeps_every_column,
        "bipartite": lists.is_bipartite,
        "repeats": repeats,
        "weighted": any(block.weighted for block in blocks),
        "notations": {name: mark for source in sources for name, mark in source.notations.items()},
    }
    spec = GraphSpec(
        is_directed(sources, options),
        repeats,
        keeps_rows=repeats is None and any(block.weighted or block.column_types for block in blocks),
        facts={"ingest_columns": options.columns, "reading": reading},
        key_type=key_type,
    )
    build(runner, scratch, blocks, spec, folder, report)


def _without_repeats(warnings: list[str]) -> list[str]:
    """The parts of one table all get the same warnings, so each is given for the first that has it."""
    firsts = {warning.partition(": ")[2]: warning for warning in reversed(warnings)}
    return [warning for warning in dict.fromkeys(warnings) if firsts[warning.partition(": ")[2]] == warning]


def _facts_of_file(source: EdgeList) -> dict[str, Any]:
    """A table that was converted to text is reported as what it was before."""
    facts, file = source.facts(), source.file
    if isinstance(file, ConvertedFile):
        facts.pop("separator", None)
        facts |= {"format": file.format} | ({"sheet": file.sheet} if file.sheet else {})
    return facts


def _facts(sources: Sequence[EdgeList]) -> dict[str, Any]:
    """A fact on which the files differ is given for each of them."""
    each = list(map(_facts_of_file, sources))
    facts = {}
    for name in dict.fromkeys(name for file in each for name in file):
        values = [file.get(name) for file in each]
        facts[name] = values[0] if values.count(values[0]) == len(values) else values
    return facts
