"""Ingests edge lists of any mix of formats, and reports how each was read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pregel.errors import BadInput
from pregel.graph.building.blocks import Block, Scratch, Shape, Spilled
from pregel.graph.building.builder import build
from pregel.ingest.edgelist.cells import Fault
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.pieces import InputFile
from pregel.mapreduce.runner import Runner

MAX_BLOCK_ROWS = 1 << 22

_MAX_WARNINGS = 10


@dataclass(frozen=True)
class EdgeList:
    """One file, opened."""

    file: InputFile
    directed: bool

    def parts(self, cpus: int, memory: int) -> list[tuple[Any, int]]:
        """What each task reads, in the file's order, and about how many of its bytes that is."""
        raise NotImplementedError

    def read(self, part: Any, memory: int, counts: Counter[str]) -> Iterator[Block]:
        """Raises `Fault` with a line of the part, whose `lines` it counts, or else `BadInput` or `Reread`."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """What the report says of how the file was read."""
        raise NotImplementedError

    def review(self, counts: Counter[str]) -> list[str]:
        """Warnings, once the whole file is read."""
        return []


class Reread(Exception):
    """The file is not as its start suggested, and must be read as this."""

    def __init__(self, source: EdgeList) -> None:
        super().__init__(source)
        self.source = source


class _Mapped(NamedTuple):
    blocks: list[Spilled]
    counts: Counter[str]
    stop: Fault | Reread | None = None  # stands only if the parts before were read to their ends


def unread_columns(names: Sequence[str], columns: tuple[int, int, int | None]) -> list[str]:
    """The warning for columns of numbers, given by name and else as "", that were not taken for weights."""
    unread = [name for at, name in enumerate(names) if name and at not in columns]
    if columns[2] is not None or not unread:
        return []
    return [f"the column {unread[0]!r} was not read: if it holds weights, name it third in --columns"]


def ingest_lists(
    sources: Sequence[EdgeList], options: IngestOptions, runner: Runner, scratch: Scratch, folder: Path
) -> None:
    directions = {source.directed and not options.undirected: source.file.path for source in sources}
    if len(directions) > 1:
        raise BadInput(
            f"{directions[True]} is directed and {directions[False]} is not: "
            "add --undirected, or ingest them apart"
        )
    sources = list(sources)
    read = _read(sources, runner, scratch)
    blocks = [block for mapped in read for block in mapped.blocks]
    if not blocks:
        raise BadInput(f"{sources[0].file.path} has no edges, so there is no graph to store")
    counts = sum((mapped.counts for mapped in read), Counter[str]())
    warnings = [
        f"{source.file.path.name}: {warning}"
        for source, mapped in zip(sources, read, strict=True)
        for warning in source.review(mapped.counts)
    ]
    if len(warnings) > _MAX_WARNINGS:
        warnings[_MAX_WARNINGS:] = [f"and {len(warnings) - _MAX_WARNINGS:,} more warnings"]

    def report(built: dict[str, int]) -> dict[str, Any]:
        return {
            **_facts(sources),
            "files": len(sources),
            "keys": "integers" if all(block.integer_keys for block in blocks) else "text",
            "rows": built["kept"],
            "repeats": built["repeats"],
            "self_loops": built["self_loops"],
            **{name: counts[name] for name in ("comments", "repeated_headers") if counts[name]},
            "warnings": warnings,
        }

    build(runner, scratch, blocks, Shape(True in directions, options.repeats), folder, report)


def _read(sources: list[EdgeList], runner: Runner, scratch: Scratch) -> list[_Mapped]:
    """What each file gave. A source that asks to be reread is replaced in `sources`."""
    done: dict[int, _Mapped] = {}
    cpus = -(-runner.cpus // len(sources))
    while waiting := [index for index in range(len(sources)) if index not in done]:
        parts = [(i, *part) for i in waiting for part in sources[i].parts(cpus, runner.task_memory)]
        tasks = [
            (sources[index], part, f"{index}-{number}", scratch, runner.task_memory)
            for number, (index, part, _) in enumerate(parts)
        ]
        results = runner.run("Reading edges", _map, tasks, [size for *_, size in parts], "bytes")
        done |= {index: _Mapped([], Counter()) for index in waiting}
        for (index, *_), mapped in zip(parts, results, strict=True):
            if index not in done:
                continue
            if isinstance(mapped.stop, Fault):
                line = done[index].counts["lines"] + mapped.stop.row + 1
                raise BadInput(f"{sources[index].file.path}, line {line}: {mapped.stop.cause}")
            if mapped.stop:
                sources[index] = mapped.stop.source
                del done[index]
            else:
                done[index].blocks.extend(mapped.blocks)
                done[index].counts.update(mapped.counts)
    return [done[index] for index in range(len(sources))]


def _map(source: EdgeList, part: Any, name: str, scratch: Scratch, memory: int) -> _Mapped:
    mapped = _Mapped([], Counter())
    try:
        for block in source.read(part, memory, mapped.counts):
            if len(block.keys):
                mapped.blocks.append(scratch.spill(f"{name}-{len(mapped.blocks)}", block))
    except (Fault, Reread) as stop:
        return mapped._replace(stop=stop.with_traceback(None))
    return mapped


def _facts(sources: Sequence[EdgeList]) -> dict[str, Any]:
    """A fact on which the files differ is given for each of them."""
    each = [source.facts() for source in sources]
    facts = {}
    for name in dict.fromkeys(name for own in each for name in own):
        values = [own.get(name) for own in each]
        facts[name] = values[0] if values.count(values[0]) == len(values) else values
    return facts
