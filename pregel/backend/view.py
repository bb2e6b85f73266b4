"""A stored graph as an argument of networkx's functions. Its edges stay where they are stored."""

import bisect
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pregel.backend.adjacency import EXACT
from pregel.backend.columns import Columns
from pregel.backend.degrees import total_degrees
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Positions, Weights, run_job
from pregel.client import Graph, PregelClient, exchange
from pregel.errors import Conflict
from pregel.graph.key_objects import to_python
from pregel.graph.key_spelling import spell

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

    def __init__(self, client: PregelClient, record: Graph) -> None:
        self.client, self.record = client, record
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
            raise NotImplementedError(f"the column {attribute!r} is of the type {columns[attribute]}")
        name = '"' + attribute.replace('"', '""') + '"'
        limit = EXACT // max(len(self), 1) if kind is int else 1e290  # No path may add up to more than fits.
        unusual = self.client.edges(self.record, f"{name} IS NULL OR NOT ({name} > 0 AND {name} < {limit})")
        values = np.asarray(unusual[attribute].to_numpy(), np.float64)
        if not (np.abs(values) < limit).all():
            raise NotImplementedError(f"a cell of {attribute!r} is null, NaN, or too large")
        return Weights(attribute, kind, not len(values), bool((values < 0).any()))

    def unit_weights(self) -> Weights:
        raise NotImplementedError("a stored graph's parallel and mutual edges add up only by their weights")

    def run(self, algorithm: str, weights: Weights = UNWEIGHTED, **options: Any) -> Columns:
        columns = run_job(self.client, self.record.name, algorithm, weights, options)
        if columns.job and columns.job.graph_id != self.record.id:
            raise Conflict(f"{self.record.name!r} changed during the call: call again")
        return columns
