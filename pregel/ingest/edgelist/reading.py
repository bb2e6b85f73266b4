"""Runs the mappers over edge lists of any mix of formats, until their blocks agree on every type."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from pregel.errors import BadInput
from pregel.graph import key_types
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.builder import column_types
from pregel.graph.key_encoding import encode
from pregel.graph.keys import Keys
from pregel.graph.stored import StoredGraph
from pregel.ingest.columns import is_part_column
from pregel.ingest.edgelist import wide_keys
from pregel.ingest.edgelist.cells import BadRow
from pregel.ingest.edgelist.kinds import SIDE_PREFIXES, spill_ids, with_prefixes
from pregel.ingest.edgelist.lists import EdgeList, Reread
from pregel.ingest.edgelist.reconciling import reconcile
from pregel.ingest.options import IngestOptions
from pregel.mapreduce.runner import Runner
from pregel.schema.mentions import option
from pregel.storage import Location


class _Mapped(NamedTuple):
    blocks: list[SpilledBlock]
    counts: Counter[str]
    ids: list[tuple[str, Location]]  # files of ids, each with their kind
    key_types: list[pa.DataType]  # of the blocks, before their keys were encoded
    # Why the mapper stopped early. It counts only if every earlier split was read to its end: otherwise this
    # split may have begun inside a quoted field.
    stop: BadRow | Reread | wide_keys.KeyTypeConflict | None = None


class _Target(NamedTuple):
    """Where the mappers spill their blocks, and which keys those must match."""

    scratch: Scratch
    extending: Location | None  # the folder of the graph that is appended to
    key_type: pa.DataType | None  # of the graph's keys, once it is known


class ReadLists(NamedTuple):
    """Edge lists whose blocks have been spilled."""

    sources: list[EdgeList]
    mapped: list[_Mapped]
    key_type: pa.DataType = key_types.INTEGER  # A table of vertices may yet turn integers into text.

    @property
    def blocks(self) -> list[SpilledBlock]:
        return [block for mapped in self.mapped for block in mapped.blocks]

    @property
    def block_type(self) -> pa.DataType:
        """Like `key_type`, but text if blocks that have text are appended to a graph of integers."""
        has_text = self.key_type == key_types.INTEGER and not all(block.integer_keys for block in self.blocks)
        return key_types.TEXT if has_text else self.key_type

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
    """In an append, `extending` is the folder of the graph, whose type and spelling the keys must get."""
    is_directed(sources, options)
    text_columns = frozenset(options.inherited.text_columns)
    sources = [
        replace(source, text_columns=text_columns.union(filter(is_part_column, source.columns().kept)))
        for source in sources
    ]
    key_type = Keys(StoredGraph(extending)).type if extending else None
    kept: dict[int, _Mapped] = {}
    while True:
        read = ReadLists(sources, _read(sources, runner, _Target(scratch, extending, key_type), kept))
        pairs = list(zip(sources, read.mapped, strict=True))
        found = [(source.label, kind) for source, mapped in pairs for kind in mapped.key_types]
        agreed = wide_keys.agreed_type(found) if key_type is None else key_type
        if key_types.is_wide(agreed) and any(kind != agreed for _, kind in found):
            key_type = agreed
            kept = {index: part for index, part in enumerate(read.mapped) if set(part.key_types) <= {agreed}}
            continue
        # A mapper sees only its own cells. A column whose blocks agree on no type is read again, as text.
        mixed = {name for name, kind in column_types(read.blocks).items() if kind is None}
        files = [
            (str(source.file.path), mapped.counts, any(block.weighted for block in mapped.blocks))
            for source, mapped in pairs
        ]
        is_settled, sources, kept = not mixed, [], {}
        for source, decision in zip(read.sources, reconcile(files, mixed, options), strict=True):
            is_settled &= decision.text_columns <= source.text_columns
            is_settled &= not (decision.is_misread or decision.has_false_total)
            # Sums count only once the cells have been read in the right notation.
            keeps_last_row = decision.has_false_total and not decision.is_misread
            sources.append(
                replace(
                    source,
                    text_columns=source.text_columns | decision.text_columns,
                    notations=decision.notations,
                    may_have_total=source.may_have_total and not keeps_last_row,
                )
            )
        if is_settled:
            return read._replace(sources=sources, key_type=agreed)


def is_directed(sources: Sequence[EdgeList], options: IngestOptions) -> bool:
    directions = {source.directed and not options.undirected: source.file.path for source in sources}
    if len(directions) > 1:
        raise BadInput(
            f"{directions[True]} is directed and {directions[False]} is not: "
            f"use {option('undirected', True)}, or ingest them apart"
        )
    return True in directions


def _read(
    sources: list[EdgeList], runner: Runner, target: _Target, kept: Mapping[int, _Mapped]
) -> list[_Mapped]:
    """Returns each file's blocks, and maps those that are not `kept` from an earlier pass.

    A file that must be reread is replaced in `sources`.
    """
    done = dict(kept)
    cpus = -(-runner.cpus // len(sources))
    while waiting := [index for index in range(len(sources)) if index not in done]:
        splits = [(i, *sized) for i in waiting for sized in sources[i].splits(cpus, runner.memory_budget)]
        tasks = [
            (sources[index], split, f"{index}-{number}", target, runner.memory_budget)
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
            if isinstance(mapped.stop, wide_keys.KeyTypeConflict):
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


def _map(source: EdgeList, split: Any, name: str, target: _Target, memory_budget: int) -> _Mapped:
    scratch, extending, key_type = target
    mapped, known = _Mapped([], Counter(), [], []), Keys(StoredGraph(extending)) if extending else None
    try:
        for block in source.read(split, memory_budget, mapped.counts):
            block_name = f"{name}-{len(mapped.blocks)}"
            if part_names := source.columns().part_names:
                block = wide_keys.with_tuples(block, part_names, source.has_typed_keys, key_type)
            for side, kind in enumerate(source.kinds() or ()):
                ids = block.keys.take(np.unique((block.sources, block.targets)[side]))
                mapped.ids.append((kind, spill_ids(scratch.file("ids", f"{block_name}-{side}"), ids)))
            if any(source.prefixes):
                block = with_prefixes(block, source.prefixes)
            if len(block.keys):
                keys = wide_keys.cast_if_wide(known.canonical(block.keys) if known else block.keys, key_type)
                mapped.key_types.append(keys.type)
                mapped.blocks.append(scratch.spill(block_name, block._replace(keys=encode(keys))))
    except (BadRow, Reread, wide_keys.KeyTypeConflict) as stop:
        return mapped._replace(stop=stop.with_traceback(None))
    return mapped
