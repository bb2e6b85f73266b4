"""A version of a graph while it is being written. Files that do not change are shared with the last one."""

import math
import secrets
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pregel import storage
from pregel.graph import columns
from pregel.graph.keys import KEYS, Keys, unsealed_keys
from pregel.graph.partition_files import StoredPartition
from pregel.graph.spooling import concatenated, spooled_arrays
from pregel.graph.stored import GRAPH_FORMAT, ListedColumn, Repeats, Side, StoredGraph
from pregel.mapreduce.shuffle import clear_unfinished, write_buckets
from pregel.schema.records import Computation
from pregel.storage import Location

_RANGE_IDS = 1 << 18  # A column is carried over in ranges of this many vertices.


@dataclass
class Draft:
    """A task that adds files is given the draft and returns it, and the driver then seals it."""

    folder: Location
    checksums: storage.Checksums = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    vertex_columns: dict[str, ListedColumn] = field(default_factory=dict)

    @classmethod
    def after(cls, graph: StoredGraph, folder: Location, rewritten: Collection[str] = ()) -> "Draft":
        """The next version of a graph, so far the same. It may be written in the graph's own folder.

        The caller will write the files that are `rewritten`, so those are not shared.
        """
        if folder == graph.folder:
            return cls(folder, dict(graph.checksums), dict(graph.facts), dict(graph.vertex_columns))
        checksums = graph.link_into(folder, [name for name in graph.checksums if name not in rewritten])
        facts = {"lineage": graph.lineage, "repeats": graph.repeats, "keeps_loops": graph.keeps_loops}
        return cls(folder, checksums, graph.facts | facts, dict(graph.vertex_columns))

    def set_edges(
        self, starts: list[int], stored: Sequence[StoredPartition], repeats: Repeats | None, keeps_loops: bool
    ) -> None:
        """Records the stored partitions. Parallel edges without a rule for repeats make a multigraph."""
        schema = stored[0].schema
        if repeats is None and any(partition.sides["out"].has_parallel for partition in stored):
            repeats = "keep"
        inward: Side = "in" if schema.directed else "out"
        sides = {"out": [p.sides["out"] for p in stored], "in": [p.sides[inward] for p in stored]}
        edges = sum(part.entries for part in sides["out"])
        if not schema.directed:
            edges = (edges + sum(part.self_loops for part in sides["out"])) // 2
        least_weight = min(part.least_weight for part in sides["out"])
        self.facts |= {
            "starts": starts,
            "entries": {side: [part.entries for part in parts] for side, parts in sides.items()},
            "edges": edges,
            "directed": schema.directed,
            "weighted": schema.weighted,
            "repeats": repeats,
            "keeps_loops": keeps_loops,
            "edge_columns": {name: columns.type_name(kind) for name, kind in schema.column_types.items()},
            "degrees": {
                side: np.trim_zeros(np.sum([part.degrees for part in parts], axis=0), "b").tolist()
                for side, parts in sides.items()
            },
            "isolated": sum(partition.isolated for partition in stored),
            "least_weight": least_weight if math.isfinite(least_weight) else 1.0,
        }
        for partition in stored:
            self.checksums |= partition.checksums

    def derive_from(self, graph: StoredGraph, operation: str) -> None:
        """Starts a new report. Appends to this graph will be read as the other graph's input was."""
        self.facts |= {name: graph.facts.get(name) for name in ("ingest_columns", "reading")}
        self.facts["report"] = {"format": operation, "warnings": []}

    def put_vertex_column(
        self, name: str, cells: pa.Array | pa.ChunkedArray, algorithm: str | None = None
    ) -> None:
        """Adds or replaces a column, which has a cell for each id. A result names its `algorithm`.

        Chunks are joined on the disk, so those that lie in mapped files take no memory.
        """
        columns.check_name(name, ["vertex"])
        file = self.folder / f"vertex-column-{secrets.token_hex(6)}.arrow"
        if isinstance(cells, pa.ChunkedArray) and cells.num_chunks:
            cells = concatenated(cells.chunks, self.folder)
        write_buckets(file, [pa.record_batch({"cells": columns.convert(cells, columns.settled(cells.type))})])
        self.checksums |= storage.sync(file)
        self.vertex_columns[name] = ListedColumn(
            columns.type_name(cells.type), file.name, algorithm is not None, algorithm
        )

    def note_computation(self, name: str, computation: Computation) -> None:
        """The note stays with the column, also in the graphs that are made from this one."""
        self.vertex_columns[name] = self.vertex_columns[name]._replace(computation=computation.model_dump())

    def rename_vertex_column(self, name: str, new_name: str, is_stale: bool = False) -> None:
        """The column keeps its place, and replaces any other of the new name."""
        self.vertex_columns.pop(new_name, None)
        self.vertex_columns = dict(
            (new_name, column._replace(is_stale=is_stale)) if old == name else (old, column)
            for old, column in self.vertex_columns.items()
        )

    def carry_vertex_columns(
        self, graph: StoredGraph, names: Iterable[str], old_ids: NDArray[np.int64] | None = None
    ) -> None:
        """Takes columns from another graph. A vertex that it lacks gets nulls.

        `old_ids` has each vertex's id there, or -1. Without it, they are looked up by key.
        """
        for name in names:
            column = graph.vertex_columns[name]
            if graph.checksums[KEYS] == self.checksums[KEYS]:
                self.checksums |= graph.link_into(self.folder, [column.file])
                self.vertex_columns[name] = column
                continue
            if old_ids is None:
                old_ids = Keys(graph).find_all(unsealed_keys(self.folder))
            cells, ranges = graph.vertex_column(name), np.array_split(old_ids, len(old_ids) // _RANGE_IDS + 1)
            parts = spooled_arrays(
                map(cells.take, (pa.array(ids, mask=ids < 0) for ids in ranges)), self.folder
            )
            self.put_vertex_column(name, pa.chunked_array(parts))
            self.vertex_columns[name] = column._replace(file=self.vertex_columns[name].file)

    def seal(self) -> StoredGraph:
        """Replaced columns are deleted only here, so that a task that runs twice finds them both times."""
        clear_unfinished(self.folder)
        in_use = {column.file for column in self.vertex_columns.values()}
        for file in self.folder.glob("vertex-column-*"):
            if file.name not in in_use:
                file.unlink(missing_ok=True)
                self.checksums.pop(file.name, None)
        listed = {name: column._asdict() for name, column in self.vertex_columns.items()}
        storage.seal(self.folder, GRAPH_FORMAT, self.checksums, self.facts | {"vertex_columns": listed})
        return StoredGraph(self.folder)
