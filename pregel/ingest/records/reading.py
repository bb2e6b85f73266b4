"""Runs the mappers over tables of records, until their blocks agree on every type."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph.building.blocks import Scratch
from pregel.graph.building.linking import SpilledRecords, Values, discard_records, spill_records
from pregel.ingest.edgelist.cells import BadRow
from pregel.ingest.edgelist.lists import Reread
from pregel.ingest.edgelist.wide_keys import agreed_type
from pregel.ingest.record_cells import common_value_type
from pregel.ingest.record_layout import Rows, Types
from pregel.ingest.records.tables import RecordList
from pregel.mapreduce.runner import Runner

_BLOCK_CELLS = 1 << 21  # Small pieces of input are gathered into blocks of up to so many keys or values.
_BYTES_PER_CELL = 128
_MIN_TASK_BYTES = 1 << 18
_TASKS_PER_CPU = 2


class _Split(NamedTuple):
    number: int  # of its file
    source: RecordList
    split: Any
    size: int


class _ReadSplit(NamedTuple):
    number: int
    counts: Counter[str]
    types: list[Types]  # each combination that its rows had
    # Why the mapper stopped early. It counts only if the file's earlier splits were read to their ends.
    stop: BadRow | Reread | None


class ReadRecords(NamedTuple):
    sources: list[RecordList]
    counts: list[Counter[str]]  # for each source
    blocks: list[SpilledRecords]
    types: Types


def read_records(
    sources: Sequence[RecordList], types: Types, buckets: int, runner: Runner, scratch: Scratch
) -> ReadRecords:
    """A mapper sees only its own cells, so where blocks differ in a type, all are read again."""
    sources = list(sources)
    while True:
        sources = [replace(source, layout=source.layout._replace(types=types)) for source in sources]
        groups = _in_tasks(sources, runner)
        tasks = [
            (group, f"records-{at:06d}", buckets, scratch, runner.memory_budget)
            for at, group in enumerate(groups)
        ]
        sizes = [sum(split.size for split in group) for group in groups]
        mapped = runner.run("Reading records", _map, tasks, sizes, "bytes")
        blocks = [block for spilled, _ in mapped for block in spilled]
        splits = [split for _, read in mapped for split in read]
        counts, changed = _outcomes(sources, splits)
        if changed:
            sources = [changed.get(at, source) for at, source in enumerate(sources)]
        elif not blocks:
            raise BadInput(f"{sources[0].label} has no records, so there is no graph to store")
        else:
            found = [(sources[split.number].label, each) for split in splits for each in split.types]
            types = _agreed(found, sources[0].layout.links)
            if all(
                each.key == types.key and each.values.items() <= types.values.items() for _, each in found
            ):
                return ReadRecords(sources, counts, blocks, types)
        discard_records(scratch, blocks)


def _in_tasks(sources: Sequence[RecordList], runner: Runner) -> list[list[_Split]]:
    """Groups consecutive splits, so that small files share a task and a block."""
    total = sum(source.file.size for source in sources)
    most = max(min(total // (runner.cpus * _TASKS_PER_CPU), runner.memory_budget // 8), _MIN_TASK_BYTES)
    groups, filled = list[list[_Split]](), 0
    for number, source in enumerate(sources):
        cpus = -(-runner.cpus * _TASKS_PER_CPU * source.file.size // total)
        for split, size in source.splits(cpus, runner.memory_budget):
            if not groups or filled + size > most:
                groups.append([])
                filled = 0
            groups[-1].append(_Split(number, source, split, size))
            filled += size
    return groups


def _outcomes(
    sources: Sequence[RecordList], splits: Sequence[_ReadSplit]
) -> tuple[list[Counter[str]], dict[int, RecordList]]:
    """Each file's counts, and those files that must be read in another way. Raises for a wrong row."""
    counts, changed = [Counter[str]() for _ in sources], dict[int, RecordList]()
    for number, counted, _, stop in splits:
        if number in changed:
            continue
        if isinstance(stop, BadRow):
            line = counts[number]["lines"] + stop.row + 1
            raise BadInput(f"{sources[number].file.path}, line {line}: {stop.cause}")
        if stop:
            changed[number] = cast(RecordList, stop.source)
        counts[number].update(counted)
    return counts, changed


def _agreed(found: Sequence[tuple[str, Types]], links: Sequence[Sequence[str]]) -> Types:
    values = {}
    for at, link in enumerate(links):
        if kinds := [(label, types.values[at]) for label, types in found if at in types.values]:
            values[at] = common_value_type("+".join(link), kinds)
    return Types(agreed_type((label, types.key) for label, types in found), values)


def _map(
    splits: Sequence[_Split], name: str, buckets: int, scratch: Scratch, memory_budget: int
) -> tuple[list[SpilledRecords], list[_ReadSplit]]:
    read = list[_ReadSplit]()

    def pieces() -> Iterator[Rows]:
        for number, source, split, _ in splits:
            counts, seen, stop = Counter[str](), list[Types](), None
            try:
                for rows in cast(Iterator[Rows], source.read(split, memory_budget, counts)):
                    if len(rows.keys):
                        counts["rows"] += len(rows.keys)
                        seen += [] if rows.types in seen else [rows.types]
                        yield rows
            except (BadRow, Reread) as error:
                stop = error.with_traceback(None)
            except pa.ArrowInvalid as error:
                raise BadInput(f"{source.label} has cells that cannot be read: {error}") from None
            read.append(_ReadSplit(number, counts, seen, stop))

    gathered = _gathered(pieces(), min(_BLOCK_CELLS, memory_budget // _BYTES_PER_CELL))
    return [spill_records(scratch, f"{name}-{at}", *rows, buckets) for at, rows in enumerate(gathered)], read


def _gathered(pieces: Iterable[Rows], most_cells: int) -> Iterator[Rows]:
    """The same rows in fewer pieces. A piece that is half full is not worth copying."""
    waiting, size = list[Rows](), 0
    for rows in pieces:
        if waiting and rows.types != waiting[0].types:
            yield _joined(waiting)
            size = 0
        waiting.append(rows)
        size += max([len(rows.keys), *(len(values.cells) for values in rows.values.values())])
        if 2 * size >= most_cells:
            yield _joined(waiting)
            size = 0
    if waiting:
        yield _joined(waiting)


def _joined(waiting: list[Rows]) -> Rows:
    """Empties the list, whose pieces have the same types."""
    pieces = waiting.copy()
    waiting.clear()
    if len(pieces) == 1:
        return pieces[0]
    firsts, values = [0, *itertools.accumulate(len(piece.keys) for piece in pieces)], {}
    for column in pieces[0].values:
        parts = [piece.values[column] for piece in pieces]
        rows = (
            first + (np.arange(len(part.cells)) if part.rows is None else part.rows)
            for first, part in zip(firsts, parts, strict=False)
        )
        is_plain = all(part.rows is None for part in parts)
        cells = pa.concat_arrays([part.cells for part in parts])
        values[column] = Values(cells, None if is_plain else np.concatenate(list(rows)))
    return Rows(pa.concat_arrays([piece.keys for piece in pieces]), values)
