"""A stored graph as an argument of networkx's functions. Its edges stay where they are stored."""

import bisect
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pregel.backend.adjacency import EXACT
from pregel.backend.columns import Columns
from pregel.backend.converted import SMALL_GRAPH
from pregel.backend.declining import Declined
from pregel.backend.degrees import total_degrees
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Positions, Weights, run_job
from pregel.backend.mutual_edges import undirected_rows
from pregel.backend.scratch import StoredCopy, scratch_home
from pregel.client import Graph, PregelClient, exchange
from pregel.errors import Conflict
from pregel.graph.key_encoding import encode
from pregel.graph.key_objects import to_python
from pregel.graph.key_spelling import spell
from pregel.graph.key_types import TEXT

LONGEST_FILTER = 10_000  # characters
_KINDS = {"integer": int, "float": float}


class Degrees:
    """As in networkx, it can be indexed or called with a node, and iterating gives pairs."""

    def __init__(self, pairs: Iterable[tuple[Node, int]]) -> None:
        self._by_node = dict(pairs)

    def __len__(self) -> int:
        return len(self._by_node)

    def __iter__(self) -> Iterator[tuple[Node, int]]:
        return iter(self._by_node.items())

    def __getitem__(self, node: Node) -> int:
        return self._by_node[node]

    def __call__(self, node: Node | None = None) -> Any:
        return self if node is None else self[node]


class GraphView(BackendGraph):
    """The nodes are the keys, in their order. Each call sees the newest version of the graph."""

    def __init__(self, client: PregelClient, record: Graph, copy: StoredCopy | None = None) -> None:
        """A temporary `copy` is deleted when no view refers to it any more."""
        self.client, self.record, self._copy = client, record, copy
        self._keys: pa.Array | None = None
        self._nodes: Any = None
        self._degrees: Degrees | None = None

    def __repr__(self) -> str:
        return f"<View of {self.record.name!r}: {len(self):,} nodes, {self.record.edges:,} edges>"

    @property
    def keys(self) -> pa.Array:
        if self._keys is None:
            self._keys = self.client.vertices(self.record)["vertex"].combine_chunks()
        return self._keys

    def is_directed(self) -> bool:
        return self.record.directed

    def is_multigraph(self) -> bool:
        return self.record.multigraph

    def number_of_edges(self) -> int:
        return self.record.edges

    def __len__(self) -> int:
        return self.record.vertices

    def __contains__(self, node: Any) -> bool:
        """As in networkx, a node must be given exactly: no title is normalised, and no redirect followed."""
        try:
            return (at := self.position(node)) < len(self.keys) and bool(self._node_at(at) == node)
        except (TypeError, ValueError):  # It cannot be compared with the keys.
            return False

    @property
    def nodes(self) -> Any:
        """networkx's own view of the nodes, which has the vertex columns as their attributes."""
        self.refresh()
        if self._nodes is None:
            self._nodes = self.without_edges().nodes
        return self._nodes

    @property
    def degree(self) -> Degrees:
        self.refresh()
        if self._degrees is None:
            self._degrees = Degrees(zip(self.nodes_at(), total_degrees(self).tolist(), strict=True))
        return self._degrees

    def __getitem__(self, node: Node) -> dict[Node, dict[Any, Any]]:
        """The node's neighbors, each with its edge's weight. In a multigraph, the edges are numbered."""
        self.refresh()
        if node not in self:
            raise KeyError(node)
        neighbors: dict[Node, dict[Any, Any]] = {}
        for edge in self.client.neighbors(self.record, self.key(node)):
            attributes = {"weight": edge.weight} if self.record.weighted else {}
            own = neighbors.setdefault(edge.vertex, {})
            own |= {len(own): attributes} if self.is_multigraph() else attributes
        return neighbors

    def has_edge(self, source: Node, target: Node) -> bool:
        self.refresh()
        return source in self and target in self[source]

    def to_networkx(self) -> Any:
        return self.client.to_networkx(self.record)

    def without_edges(self) -> Any:
        no_edges = self.client.edges(self.record, "false")
        return exchange.to_networkx(self.client.vertices(self.record), no_edges)

    def refresh(self) -> None:
        if (newest := self.client.graph(self.record.name)).id != self.record.id:
            self.record = newest
            self._keys = self._nodes = self._degrees = None

    def nodes_at(self, positions: Positions | None = None) -> list[Node]:
        return to_python(self.keys if positions is None else self.keys.take(positions))

    def _node_at(self, position: int) -> Any:
        return to_python(self.keys[position : position + 1])[0]

    def position(self, node: Any) -> int:
        return bisect.bisect_left(range(len(self.keys)), node, key=self._node_at)

    def key(self, node: Any) -> int | str:
        return int(node) if pa.types.is_integer(self.keys.type) else spell(node)

    def loops(self) -> Positions:
        ends = self.client.edges(self.record, "source = target")["source"]
        return np.array(list(map(self.position, to_python(ends))), np.int64)

    def read_weights(self, attribute: Hashable) -> Weights:
        """Fetches only the edges whose weight is null, very large, or not positive."""
        columns = self.record.edge_columns | ({"weight": "float"} if self.record.weighted else {})
        if not isinstance(attribute, str) or attribute not in columns:
            return UNWEIGHTED
        if (kind := _KINDS.get(columns[attribute])) is None:
            raise Declined("weight", f"the column {attribute!r} is of the type {columns[attribute]}")
        name = '"' + attribute.replace('"', '""') + '"'
        limit = EXACT // max(len(self), 1) if kind is int else 1e290  # No path may add up to more than fits.
        unusual = self.client.edges(self.record, f"{name} IS NULL OR NOT ({name} > 0 AND {name} < {limit})")
        values = np.asarray(unusual[attribute].to_numpy(), np.float64)
        if not (np.abs(values) < limit).all():
            raise Declined("weight", f"a cell of {attribute!r} is null, NaN, or too large")
        return Weights(attribute, kind, not len(values), bool((values < 0).any()))

    def edge_ends(self) -> tuple[Positions, Positions]:
        return self._ends_of(self.client.edges(self.record, columns=[]))

    def _ends_of(self, edges: pa.Table) -> tuple[Positions, Positions]:
        return self._positions(edges["source"]), self._positions(edges["target"])

    def _positions(self, keys: pa.ChunkedArray) -> Positions:
        found = pc.index_in(encode(keys.combine_chunks()), encode(self.keys))
        if found.null_count:
            raise self._changed()
        return np.asarray(found, np.int64)

    def subgraph(self, nodes: Iterable[Node]) -> Any:
        """Only the edges that are kept become Python objects."""
        wanted = set(nodes)
        is_kept = np.fromiter(map(wanted.__contains__, self.nodes_at()), bool, len(self))
        edges = self.client.edges(self.record, _filter_for_sources(self.keys.filter(is_kept)))
        sources, targets = self._ends_of(edges)
        vertices = self.client.vertices(self.record).filter(is_kept)
        return exchange.to_networkx(vertices, edges.filter(is_kept[sources] & is_kept[targets]))

    def to_undirected(self) -> "GraphView":
        """A view of a temporary copy of the graph as it is now, in which mutual edges have become one."""
        self.refresh()
        if not self.is_directed():
            return self
        edges, vertices = self.client.edges(self.record), self.client.vertices(self.record)
        edges = edges.take(undirected_rows(*self._ends_of(edges)))
        copy = scratch_home(len(edges) <= SMALL_GRAPH).store_undirected(edges, vertices, self.record)
        return GraphView(copy.home.client, copy.home.client.graph(copy.name), copy)

    def run(self, algorithm: str, weights: Weights = UNWEIGHTED, **options: Any) -> Columns:
        columns = run_job(self.client, self.record.name, algorithm, weights, options)
        if columns.job and columns.job.graph_id != self.record.id:
            raise self._changed()
        return columns

    def _changed(self) -> Conflict:
        return Conflict(f"{self.record.name!r} changed during the call: call again")


def _filter_for_sources(keys: pa.Array) -> str | None:
    """A filter that keeps only the edges that leave these vertices, if a short one can name them."""
    if not len(keys):
        return "false"
    if len(keys) > LONGEST_FILTER or not (pa.types.is_integer(keys.type) or keys.type == TEXT):
        return None
    literals = (
        str(key) if isinstance(key, int) else "'" + key.replace("'", "''") + "'" for key in keys.to_pylist()
    )
    text = f"source IN ({', '.join(literals)})"
    return text if len(text) <= LONGEST_FILTER and text.isprintable() else None
