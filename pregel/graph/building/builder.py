"""Runs the stages of a build, from spilled blocks to a sealed folder."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pregel import storage
from pregel.errors import BadInput, BadParameter
from pregel.graph.building.blocks import GraphSpec, Scratch, SpilledBlock
from pregel.graph.building.distinct import find_distinct
from pregel.graph.building.edges import EdgeShuffle, StoredPartition, send_edges, store_partition
from pregel.graph.building.numbering import number_vertices
from pregel.graph.stored import GRAPH_FORMAT, Side
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import clear_unfinished

MAX_KEYS = 2**31 - 1
MAX_PARTITIONS = 9999

_SORT_BYTES_PER_EDGE = 96
_MAX_RANGE_EDGES = 1 << 22


def partition_count(wanted: int | None, cpus: int) -> int:
    """By default a multiple of 12, which one, two, three, four or six workers share evenly."""
    if wanted and wanted > MAX_PARTITIONS:
        raise BadParameter(f"partitions is {wanted}, and can be at most {MAX_PARTITIONS}")
    return wanted or 12 * (cpus // 12 + 1)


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
        [(scratch, p, blocks, spec, runner.memory_budget) for p in partitions],
    )
    first_numbers = [0, *itertools.accumulate(sizes)]
    if first_numbers[-1] > MAX_KEYS:
        raise BadInput(f"the input names {first_numbers[-1]:,} different keys, and the limit is {MAX_KEYS:,}")
    _discard(scratch, "keys")

    edges_per_range = min(max(runner.memory_budget // _SORT_BYTES_PER_EDGE, 1024), _MAX_RANGE_EDGES)
    (numbering,) = runner.run(
        "Numbering vertices",
        number_vertices,
        [(scratch, folder, blocks, first_numbers, spec, edges_per_range)],
    )
    if not numbering.starts[-1]:
        lack = "no articles, only redirects or pages of other namespaces" if spec.wiki else "no vertices"
        raise BadInput(f"the input has {lack}, so there is no graph to store")

    given_weights = any(block.weighted for block in blocks)
    shuffle = EdgeShuffle(
        scratch, folder, spec, blocks, first_numbers, numbering, given_weights, edges_per_range
    )
    counts = Counter(numbering.counts)
    for sent in runner.run("Shuffling edges", send_edges, [(shuffle, i) for i in range(len(blocks))]):
        counts.update(sent)
    _discard(scratch, "edges")
    stored = runner.run("Storing partitions", store_partition, [(shuffle, p) for p in partitions])

    facts = _facts(shuffle, stored)
    counts["repeats"] = counts["kept"] - facts["edges"]
    counts["self_loops"] = sum(partition.sides["out"].self_loops for partition in stored)
    checksums = dict(numbering.checksums)
    for partition in stored:
        checksums |= partition.checksums
    clear_unfinished(folder)
    storage.seal(folder, GRAPH_FORMAT, checksums, facts | {"report": report(dict(counts))})


def _discard(scratch: Scratch, kind: str) -> None:
    for file in scratch.folder.glob(scratch.file(kind, "*").name):
        file.unlink()


def _facts(shuffle: EdgeShuffle, stored: Sequence[StoredPartition]) -> dict[str, Any]:
    inward: Side = "in" if shuffle.spec.directed else "out"
    sides = {"out": [p.sides["out"] for p in stored], "in": [p.sides[inward] for p in stored]}
    edges = sum(part.entries for part in sides["out"])
    if not shuffle.spec.directed:
        edges = (edges + sum(part.self_loops for part in sides["out"])) // 2
    least_weight = min(part.least_weight for part in sides["out"])
    return {
        "starts": shuffle.numbering.starts,
        "entries": {side: [part.entries for part in parts] for side, parts in sides.items()},
        "edges": edges,
        "directed": shuffle.spec.directed,
        "weighted": shuffle.weighted,
        "degrees": {
            side: np.trim_zeros(np.sum([part.degrees for part in parts], axis=0), "b").tolist()
            for side, parts in sides.items()
        },
        "isolated": sum(partition.isolated for partition in stored),
        "least_weight": least_weight if math.isfinite(least_weight) else 1.0,
    }
