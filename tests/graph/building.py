"""Stored graphs for tests, made by the real builder in the calling process."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from pregel.graph.building.blocks import Block, Scratch
from pregel.graph.building.builder import build, partition_count
from pregel.graph.building.spec import GraphSpec
from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, StoredGraph
from pregel.mapreduce.runner import Runner
from pregel.process.listener import Listener
from pregel.settings import Settings


def build_graph(
    folder,
    edges,
    vertices=(),
    directed=True,
    partitions=None,
    repeats=None,
    block_edges=1 << 23,
    memory=1 << 30,
):
    """`edges` holds pairs or triples, or is a tuple of two or three numpy arrays."""
    if isinstance(edges, tuple) and edges and isinstance(edges[0], np.ndarray):
        columns = edges
    else:
        columns = list(zip(*edges, strict=True)) or [[], []]
    vertices = pa.array(vertices if isinstance(vertices, np.ndarray) else list(vertices))
    key_type = pa.array(columns[0][:1]).type if len(columns[0]) else vertices.type
    sources, targets = (pa.array(column, key_type) for column in columns[:2])
    weights = np.asarray(columns[2], np.float64) if len(columns) > 2 else None

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    runner = Runner(Settings(engine="inline", ingest_memory=memory), Listener())
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Scratch(Path(temporary), partition_count(partitions, 0))
        blocks = []
        for start in range(0, max(len(sources), 1), block_edges):
            part = slice(start, start + block_edges)
            block = Block.of_edges(
                sources[part],
                targets[part],
                None if weights is None else weights[part],
                None if start else vertices.cast(key_type),
            )
            blocks.append(scratch.spill(str(start), block))
        build(runner, scratch, blocks, GraphSpec(directed, repeats), folder, lambda n: n | {"warnings": []})
    return StoredGraph(folder)


def stored_edges(graph, side="out"):
    """One side of a stored graph, as {(owner's key, neighbor's key): weight}."""
    key_of_slot = Keys(graph).take(graph.array(ID_OF_SLOT)).to_pylist()
    edges = {}
    for partition in range(graph.partitions):
        offsets, neighbors, weights = graph.adjacency(partition, side)
        owners = graph.starts[partition] + np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        pairs = list(zip(owners.tolist(), neighbors.tolist(), strict=True))
        assert pairs == sorted(set(pairs))
        for at, (owner, neighbor) in enumerate(pairs):
            edges[key_of_slot[owner], key_of_slot[neighbor]] = weights[at] if graph.weighted else 1
    return edges
