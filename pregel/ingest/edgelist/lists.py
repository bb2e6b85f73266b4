"""Ingests edge lists of any mix of formats, and reports how each was read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph import key_types
from pregel.graph.building.blocks import Block, Scratch, SpilledBlock
from pregel.graph.building.builder import MAX_KEYS, build, column_types
from pregel.graph.building.spec import GraphSpec
from pregel.graph.key_encoding import encode
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest.columns import EdgeColumns, is_part_column
from pregel.ingest.edgelist import wide_keys
from pregel.ingest.edgelist.cells import BadRow
from pregel.ingest.edgelist.converted import ConvertedFile
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES, spill_ids, with_prefixes
from pregel.ingest.edgelist.verdicts import judge
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.storage import Location

MAX_BLOCK_ROWS = 1 << 22

_MAX_WARNINGS = 10


@dataclass(frozen=True)
class EdgeList:
    """One file, opened."""

    file: InputFile
    directed: bool
    format: str = field(default="text", kw_only=True)  # as the report names it
    multigraph: bool = field(default=False, kw_only=True)  # whether it says that its repeats are meant
    text_columns: frozenset[str] = field(default=frozenset(), kw_only=True)  # These are not given a type.
    notations: Mapping[str, str] = field(
        default_factory=dict, kw_only=True
    )  # of columns, once they are known
    may_have_total: bool = field(default=True, kw_only=True)  # whether a last row may only total the others
    prefixes: tuple[str, str] = field(default=("", ""), kw_only=True)  # for its sources and its targets
    id_spaces: tuple[str, str] | None = field(default=None, kw_only=True)  # theirs, in a file of Neo4j's

    has_columns: ClassVar[bool] = True  # whether its edges are the rows of a table

    @property
    def label(self) -> str:
        """What a warning calls it."""
        return self.file.path.name

    @property
    def has_typed_keys(self) -> bool:
        """Whether keys that are text are meant as text, even if they all look like integers."""
        return False

    def splits(self, cpus: int, memory_budget: int) -> list[tuple[Any, int]]:
        """The file's input splits, in order, each with about how many of the file's bytes it covers."""
        raise NotImplementedError

    def read(self, split: Any, memory_budget: int, counts: Counter[str]) -> Iterator[Block]:
        """Yields the split's edges, and adds the lines that it has read to `counts["lines"]`.

        It may raise `BadRow` with a line counted from the split's start, or `BadInput`, or `Reread`.
        """
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """What the report says of how the file was read."""
        return {"format": self.format}

    def columns(self) -> EdgeColumns:
        """What was decided about its columns, if it has any."""
        return EdgeColumns()

    def kinds(self) -> tuple[str, str] | None:
        """The kinds of its sources and of its targets, if ids of different kinds may collide."""
        found = self.columns()
        is_in_doubt = found.two_kinds and not any(self.prefixes)
        return self.id_spaces or (found.ends.names if found.ends and is_in_doubt else None)

    def estimated_edges(self) -> int:
        """One for each line, as long as those at the file's start."""
        head = self.file.head(1 << 16)
        return self.file.unpacked_size() * head.count(b"\n") // max(len(head), 1)

    def final_warnings(self, counts: Counter[str]) -> list[str]:
        """The warnings that can be given only once the whole file has been read."""
        return []


def numbered_vertices(count: int) -> Iterator[Block]:
    """The vertices from 1 to `count`, which a header has declared."""
    no_rows = np.zeros(0, np.int32)
    for first in range(1, count + 1, MAX_BLOCK_ROWS):
        yield Block(pa.array(np.arange(first, min(first + MAX_BLOCK_ROWS, count + 1))), no_rows, no_rows)


def check_declared(file: InputFile, vertices: int) -> None:
    if vertices > MAX_KEYS:
        raise BadInput(f"{file.path} declares {vertices:,} vertices, and the limit is {MAX_KEYS:,}")
    file.check_unpacked(8 * vertices, file.size)


class NoEdges(BadInput):
    """The input has neither edges nor vertices."""


class Reread(Exception):
    """The file is not as its start suggested, and must be read again as `source` describes it."""

    def __init__(self, source: EdgeList) -> None:
        super().__init__(source)
        self.source = source


class _Mapped(NamedTuple):
    blocks: list[SpilledBlock]
    counts: Counter[str]
    ids: list[tuple[str, Location]]  # files of ids, each with their kind
    key_types: list[pa.DataType]  # of the blocks, before their keys were encoded
    # Why the mapper stopped early. It counts only if every earlier split was read to its end: otherwise this
    # split may have begun inside a quoted field.
    stop: BadRow | Reread | wide_keys.KeyClash | None = None


class ReadLists(NamedTuple):
    """Edge lists whose blocks have been spilled."""

    sources: list[EdgeList]
    mapped: list[_Mapped]
    key_type: pa.DataType = key_types.INTEGER  # A table of vertices may yet turn integers into text.

    @property
    def blocks(self) -> list[SpilledBlock]:
        return [block for mapped in self.mapped for block in mapped.blocks]

    @property
    def is_bipartite(self) -> bool:
        return any(source.prefixes == SIDE_PREFIXES for source in self.sources)


def read_lists(
    sources: Sequence[EdgeList],
    options: IngestOptions,
    runner: Runner,
    scratch: Scratch,
    extending: Location | None = None,
) -> ReadLists:
    """`extending` is the folder of a graph, as whose keys these are to be spelled."""
    _is_directed(sources, options)
    sources = [
        replace(
            source,
            text_columns=frozenset(
                [*options.inherited.text_columns, *filter(is_part_column, source.columns().kept)]
            ),
        )
        for source in sources
    ]
    key_type = Keys(StoredGraph(extending)).type if extending else None
    while True:
        read = ReadLists(sources, _read(sources, runner, scratch, extending, key_type))
        found = [
            (source.label, kind)
            for source, own in zip(sources, read.mapped, strict=True)
            for kind in own.key_types
        ]
        agreed = wide_keys.agreed_type(found) if key_type is None else key_type
        if key_types.is_wide(agreed) and any(kind != agreed for _, kind in found):
            key_type = agreed
            continue
        # A mapper sees only its own cells. A column whose blocks agree on no type is read again, as text.
        mixed = {name for name, kind in column_types(read.blocks).items() if kind is None}
        files = [
            (str(source.file.path), mapped.counts, any(block.weighted for block in mapped.blocks))
            for source, mapped in zip(sources, read.mapped, strict=True)
        ]
        is_settled, sources = not mixed, []
        for source, verdict in zip(read.sources, judge(files, mixed, options), strict=True):
            is_settled &= verdict.text_columns <= source.text_columns
            is_settled &= not (verdict.is_misread or verdict.has_false_total)
            # Sums count only once the cells have been read in the right notation.
            keeps_last_row = verdict.has_false_total and not verdict.is_misread
            sources.append(
                replace(
                    source,
                    text_columns=source.text_columns | verdict.text_columns,
                    notations=verdict.notations,
                    may_have_total=source.may_have_total and not keeps_last_row,
                )
            )
        if is_settled:
            return read._replace(sources=sources, key_type=agreed)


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
    warnings = _without_echoes(warnings)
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
            **{
                name: counts[name]
                for name in ("comments", "repeated_headers", "total_rows", "stored_both_ways")
                if counts[name]
            },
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
        "notations": {name: own for source in sources for name, own in source.notations.items()},
    }
    spec = GraphSpec(
        _is_directed(sources, options),
        repeats,
        keeps_rows=repeats is None and any(block.weighted or block.column_types for block in blocks),
        facts={"ingest_columns": options.columns, "reading": reading},
    )
    with wide_keys.recording_key_type(folder, key_type):
        build(runner, scratch, blocks, spec, folder, report)


def _is_directed(sources: Sequence[EdgeList], options: IngestOptions) -> bool:
    directions = {source.directed and not options.undirected: source.file.path for source in sources}
    if len(directions) > 1:
        raise BadInput(
            f"{directions[True]} is directed and {directions[False]} is not: "
            "add --undirected, or ingest them apart"
        )
    return True in directions


def _read(
    sources: list[EdgeList],
    runner: Runner,
    scratch: Scratch,
    extending: Location | None,
    key_type: pa.DataType | None,
) -> list[_Mapped]:
    """Maps every file, and returns its blocks. One that must be reread is replaced in `sources`."""
    done: dict[int, _Mapped] = {}
    cpus = -(-runner.cpus // len(sources))
    while waiting := [index for index in range(len(sources)) if index not in done]:
        splits = [(i, *sized) for i in waiting for sized in sources[i].splits(cpus, runner.memory_budget)]
        tasks = [
            (sources[index], split, f"{index}-{number}", scratch, runner.memory_budget, extending, key_type)
            for number, (index, split, _) in enumerate(splits)
        ]
        results = runner.run("Reading edges", _map, tasks, [size for *_, size in splits], "bytes")
        done |= {index: _Mapped([], Counter(), [], []) for index in waiting}
        for (index, *_), mapped in zip(splits, results, strict=True):
            if index not in done:
                continue
            if isinstance(mapped.stop, BadRow):
                line = done[index].counts["lines"] + mapped.stop.row + 1
                raise BadInput(f"{sources[index].file.path}, line {line}: {mapped.stop.cause}")
            if isinstance(mapped.stop, wide_keys.KeyClash):
                raise BadInput(f"{sources[index].label}: {mapped.stop}")
            if mapped.stop:
                sources[index] = mapped.stop.source
                del done[index]
            else:
                done[index].blocks.extend(mapped.blocks)
                done[index].ids.extend(mapped.ids)
                done[index].key_types.extend(mapped.key_types)
                done[index].counts.update(mapped.counts)
    return [done[index] for index in range(len(sources))]


def _map(
    source: EdgeList,
    split: Any,
    name: str,
    scratch: Scratch,
    memory_budget: int,
    extending: Location | None,
    key_type: pa.DataType | None,
) -> _Mapped:
    """`key_type` is that of the graph's keys, if it is known."""
    mapped, known = _Mapped([], Counter(), [], []), Keys(StoredGraph(extending)) if extending else None
    try:
        for block in source.read(split, memory_budget, mapped.counts):
            own = f"{name}-{len(mapped.blocks)}"
            if part_names := source.columns().part_names:
                block = wide_keys.with_tuples(block, part_names, source.has_typed_keys, key_type)
            for side, kind in enumerate(source.kinds() or ()):
                ids = block.keys.take(np.unique((block.sources, block.targets)[side]))
                mapped.ids.append((kind, spill_ids(scratch.file("ids", f"{own}-{side}"), ids)))
            if any(source.prefixes):
                block = with_prefixes(block, source.prefixes)
            if len(block.keys):
                keys = wide_keys.for_graph(known.canonical(block.keys) if known else block.keys, key_type)
                mapped.key_types.append(keys.type)
                mapped.blocks.append(scratch.spill(own, block._replace(keys=encode(keys))))
    except (BadRow, Reread, wide_keys.KeyClash) as stop:
        return mapped._replace(stop=stop.with_traceback(None))
    return mapped


def _without_echoes(warnings: list[str]) -> list[str]:
    """The parts of one table all get the same warnings, so each is given for the first that has it."""
    firsts = {warning.partition(": ")[2]: warning for warning in reversed(warnings)}
    return [warning for warning in dict.fromkeys(warnings) if firsts[warning.partition(": ")[2]] == warning]


def _own_facts(source: EdgeList) -> dict[str, Any]:
    """A table that was converted to text is reported as what it was before."""
    facts, file = source.facts(), source.file
    if isinstance(file, ConvertedFile):
        facts.pop("separator", None)
        facts |= {"format": file.format} | ({"sheet": file.sheet} if file.sheet else {})
    return facts


def _facts(sources: Sequence[EdgeList]) -> dict[str, Any]:
    """A fact on which the files differ is given for each of them."""
    each = list(map(_own_facts, sources))
    facts = {}
    for name in dict.fromkeys(name for own in each for name in own):
        values = [own.get(name) for own in each]
        facts[name] = values[0] if values.count(values[0]) == len(values) else values
    return facts
