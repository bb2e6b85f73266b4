"""Runs the stages of a build, from spilled blocks to a sealed folder."""

import bisect
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from pregel.errors import BadParameter
from pregel.graph import columns
from pregel.graph.building.blocks import Scratch, SpilledBlock
from pregel.graph.building.distinct import MAX_KEYS as MAX_KEYS
from pregel.graph.building.distinct import number_keys
from pregel.graph.building.edges import EdgeShuffle, send_edges, store_partition
from pregel.graph.building.numbering import choose_splitters, number_vertices
from pregel.graph.building.spec import GraphSpec
from pregel.graph.draft import Draft
from pregel.graph.key_types import is_wide
from pregel.graph.keys import write_key_type
from pregel.graph.partition_files import EdgeSchema
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import delete_files
from pregel.storage import Location

MAX_PARTITIONS = 9999

_PARTITION_EDGES, _MAX_DEFAULT_PARTITIONS = 4_000_000, 1536
_SORT_BYTES_PER_EDGE, _SORT_BYTES_PER_CELL = 96, 48
_MAX_RANGE_EDGES = 1 << 22


def partition_count(wanted: int | None, edges: int) -> int:
    """By default 12, which one, two, three, four or six workers share evenly, doubled as the edges need.

    The partitions decide the order in which floats are added, so the count never depends on the machine.
    """
    if wanted and wanted > MAX_PARTITIONS:
        raise BadParameter(f"partitions is {wanted}, and can be at most {MAX_PARTITIONS}")
    count = 12
    while count * _PARTITION_EDGES < edges and 2 * count <= _MAX_DEFAULT_PARTITIONS:
        count *= 2
    return wanted or count


def edges_at_once(memory_budget: int, column_count: int) -> int:
    """How many edges a task can sort within its memory budget."""
    edge_bytes = _SORT_BYTES_PER_EDGE + column_count * _SORT_BYTES_PER_CELL
    return min(max(memory_budget // edge_bytes, 1024), _MAX_RANGE_EDGES)


def build(
    runner: Runner,
    scratch: Scratch,
    blocks: Sequence[SpilledBlock],
    spec: GraphSpec,
    folder: Location,
    report: Callable[[dict[str, int]], dict[str, Any]],
) -> None:
    """Builds a graph from one or more blocks, in input order. `report` makes its report from the counts."""
    # The type is written first, so that an error in any stage can name the keys of its edge.
    checksums = write_key_type(folder, spec.key_type) if is_wide(spec.key_type) else {}
    blocks, rule = _with_one_key_type(runner, scratch, blocks), spec.vertices
    numbers, sample = number_keys(runner, scratch, blocks, rule.needed_flags)
    splitters = choose_splitters(sample, numbers.total, scratch.partitions)
    blocks, resolved = rule.resolve(runner, scratch, blocks, numbers, splitters)
    types = column_types(blocks)
    edges_per_range = edges_at_once(runner.memory_budget, len(types))
    numbering = number_vertices(runner, scratch, folder, splitters, rule, edges_per_range)
    checksums |= numbering.checksums | rule.store_aliases(runner, scratch, folder, len(splitters) + 1)

    given_weights = any(block.weighted for block in blocks)
    schema = EdgeSchema(spec.directed, given_weights or spec.repeats == "sum", types)
    shuffle = EdgeShuffle(scratch, folder, spec, schema, given_weights, edges_per_range, numbering.starts)
    counts, ranges = Counter(resolved), numbering.ranges
    senders = [(shuffle, block, index, numbers.only(index), ranges) for index, block in enumerate(blocks)]
    spilled = [[scratch.file(kind, block.name) for kind in ("edges", "cells", "numbers")] for block in blocks]
    for sent in runner.reduce("Shuffling edges", send_edges, senders, spilled):
        counts.update(sent)
    delete_files(scratch.files("indexes"))
    names = [block.name for block in blocks]
    sides = {side: scratch.buckets(runner, side, names, len(ranges) - 1) for side in schema.sides}
    receivers = []
    for partition, (first, end) in enumerate(itertools.pairwise(numbering.starts)):
        span = slice(bisect.bisect_left(ranges, first), bisect.bisect_left(ranges, end))
        receivers.append((shuffle, partition, {side: sides[side][span] for side in sides}))
    stored = runner.reduce("Storing partitions", store_partition, receivers)

    draft = Draft(folder, checksums)
    draft.set_edges(numbering.starts, stored, spec.repeats, spec.self_loops)
    counts["repeats"] = counts["kept"] - draft.facts["edges"]
    counts["self_loops"] = sum(partition.sides["out"].self_loops for partition in stored)
    draft.facts |= {**spec.facts, "report": report(dict(counts))}
    draft.seal()
    delete_files({file for buckets in sides.values() for bucket in buckets for file in bucket.files})


def _with_one_key_type(
    runner: Runner, scratch: Scratch, blocks: Sequence[SpilledBlock]
) -> list[SpilledBlock]:
    """If any block has text for keys, the integers of the others become text too."""
    integers = [(block,) for block in blocks if block.integer_keys]
    if len(integers) in (0, len(blocks)):
        return list(blocks)
    spilled = [[scratch.file(kind, old.name) for kind in ("keys", "edges", "cells")] for (old,) in integers]
    text = iter(runner.run("Spelling keys as text", scratch.spill_as_text, integers, consumed=spilled))
    return [next(text) if block.integer_keys else block for block in blocks]


def column_types(blocks: Sequence[SpilledBlock]) -> dict[str, Any]:
    """For each column, the type that holds the cells of every block. It is None if no type does."""
    names = dict.fromkeys(name for block in blocks for name in block.column_types)
    return {
        name: columns.common_type(block.column_types[name] for block in blocks if name in block.column_types)
        for name in names
    }
