"""Runs the stages of a build, from spilled blocks to a sealed folder."""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pregel.errors import BadInput, BadParameter
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.distinct import find_distinct
from pregel.graph.building.edges import EdgeShuffle, send_edges, store_partition
from pregel.graph.building.numbering import number_vertices
from pregel.graph.building.spec import GraphSpec
from pregel.graph.draft import Draft
from pregel.graph.partition_files import EdgeSchema
from pregel.mapreduce.runner import Runner

MAX_KEYS = 2**31 - 1
MAX_PARTITIONS = 9999

_SORT_BYTES_PER_EDGE, _SORT_BYTES_PER_CELL = 96, 48
_MAX_RANGE_EDGES = 1 << 22


def partition_count(wanted: int | None, cpus: int) -> int:
    """By default a multiple of 12, which one, two, three, four or six workers share evenly."""
    if wanted and wanted > MAX_PARTITIONS:
        raise BadParameter(f"partitions is {wanted}, and can be at most {MAX_PARTITIONS}")
    return wanted or 12 * (cpus // 12 + 1)


def edges_at_once(runner: Runner, column_count: int) -> int:
    """How many edges a task can sort within its memory budget."""
    edge_bytes = _SORT_BYTES_PER_EDGE + column_count * _SORT_BYTES_PER_CELL
    return min(max(runner.memory_budget // edge_bytes, 1024), _MAX_RANGE_EDGES)


def build(
    runner: Runner,
    scratch: Scratch,
    blocks: Sequence[SpilledBlock],
    spec: GraphSpec,
    folder: Path,
    report: Callable[[dict[str, int]], dict[str, Any]],
) -> None:
    """Builds a graph from one or more blocks, in input order. `report` makes its report from the counts."""
    partitions = range(scratch.partitions)
    sizes = runner.run(
        "Finding vertices",
        find_distinct,
        [(scratch, p, blocks, spec.vertices.needed_flags, runner.memory_budget) for p in partitions],
    )
    first_numbers = [0, *itertools.accumulate(sizes)]
    if first_numbers[-1] > MAX_KEYS:
        raise BadInput(f"the input names {first_numbers[-1]:,} different keys, and the limit is {MAX_KEYS:,}")
    _discard(scratch, "keys")
    blocks = spec.vertices.edge_blocks(runner, scratch, blocks, first_numbers)

    types = column_types(blocks)
    edges_per_range = edges_at_once(runner, len(types))
    (numbering,) = runner.run(
        "Numbering vertices",
        number_vertices,
        [(scratch, folder, blocks, first_numbers, spec.vertices, edges_per_range)],
    )
    if not numbering.starts[-1]:
        raise BadInput(f"the input has {spec.vertices.lack}, so there is no graph to store")

    given_weights = any(block.weighted for block in blocks)
    schema = EdgeSchema(spec.directed, given_weights or spec.repeats == "sum", types)
    shuffle = EdgeShuffle(
        scratch, folder, spec, schema, blocks, first_numbers, numbering, given_weights, edges_per_range
    )
    counts = Counter(numbering.counts)
    for sent in runner.run("Shuffling edges", send_edges, [(shuffle, i) for i in range(len(blocks))]):
        counts.update(sent)
    _discard(scratch, "edges")
    _discard(scratch, "cells")
    stored = runner.run("Storing partitions", store_partition, [(shuffle, p) for p in partitions])

    draft = Draft(folder, dict(numbering.checksums))
    draft.set_edges(numbering.starts, stored, spec.repeats, spec.self_loops)
    counts["repeats"] = counts["kept"] - draft.facts["edges"]
    counts["self_loops"] = sum(partition.sides["out"].self_loops for partition in stored)
    draft.facts |= {**spec.facts, "report": report(dict(counts))}
    draft.seal()


def _discard(scratch: Scratch, kind: str) -> None:
    for file in scratch.folder.glob(scratch.file(kind, "*").name):
        file.unlink()


def column_types(blocks: Sequence[SpilledBlock]) -> dict[str, Any]:
    """For each column, the type that holds the cells of every block. `build` cannot take a None."""
    names = dict.fromkeys(name for block in blocks for name in block.column_types)
    return {
        name: columns.common_type(block.column_types[name] for block in blocks if name in block.column_types)
        for name in names
    }
