"""A whole graph as one Arrow table, through which users' own graph objects are imported and exported.

The columns are source, target and, if the graph is weighted, weight. A row with no target is a vertex,
which need have no edge. An undirected edge has one row. The schema's metadata says whether edges are
directed.
"""

import itertools
import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pregel.graph.keys import Keys
from pregel.graph.stored import ID_OF_SLOT, StoredGraph

METADATA_KEY = b"pregel"
_BATCH_EDGES = 1 << 18


def edge_schema(key_type: pa.DataType, weighted: bool, directed: bool) -> pa.Schema:
    fields = [("source", key_type), ("target", key_type), ("weight", pa.float64())]
    return pa.schema(fields[: 2 + weighted], {METADATA_KEY: json.dumps({"directed": directed})})


def is_directed(schema: pa.Schema) -> bool:
    return bool(json.loads(schema.metadata[METADATA_KEY])["directed"])


def read_edges(graph: StoredGraph) -> pa.RecordBatchReader:
    """Every file is mapped before this returns, so the graph may be replaced while it is read."""
    keys, ids = Keys(graph), graph.array(ID_OF_SLOT)
    sides = [(graph.adjacency(p, "out"), graph.adjacency(p, "in")) for p in range(graph.partitions)]
    schema = edge_schema(keys.take(ids[:1]).type, graph.weighted, graph.directed)

    def batches() -> Iterator[pa.RecordBatch]:
        for start, (out, into) in zip(graph.starts, sides, strict=False):
            for first, end in itertools.pairwise(
                [*range(0, len(out.neighbors), _BATCH_EDGES), len(out.neighbors)]
            ):
                sources = ids[start + np.searchsorted(out.offsets, np.arange(first, end), "right") - 1]
                targets = ids[out.neighbors[first:end]]
                kept = slice(None) if graph.directed else sources <= targets
                weights = [out.weights[first:end][kept]] if graph.weighted else []
                yield pa.record_batch([keys.take(sources[kept]), keys.take(targets[kept]), *weights], schema)
            alone = ids[start + np.flatnonzero(np.diff(out.offsets) + np.diff(into.offsets) == 0)]
            nulls = (pa.nulls(len(alone), field.type) for field in list(schema)[1:])
            yield pa.record_batch([keys.take(alone), *nulls], schema)

    return pa.RecordBatchReader.from_batches(schema, filter(len, batches()))
