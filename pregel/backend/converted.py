"""A networkx graph as the backend sees it. It is read and stored only when a job needs it."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from pregel.backend import remembered
from pregel.backend.adjacency import EdgeArrays
from pregel.backend.graph import UNWEIGHTED, BackendGraph, Node, Positions, Weights, run_job

if TYPE_CHECKING:
    from pregel.backend.columns import Columns
    from pregel.backend.scratch import StoredCopy

TINY_GRAPH = 1_000  # nodes and edges; a second thread would take longer to set up than the whole job
SMALL_GRAPH = 100_000  # edges; more partitions would only add files


class ConvertedGraph(BackendGraph):
    """networkx keeps this in the graph's cache, and drops it when nodes or edges change.

    A weight can be assigned without networkx's knowledge, so the weights are read anew for each call.
    """

    def __init__(self, original: Any) -> None:
        self.original = original
        self._adjacency: EdgeArrays | None = None
        self._copy: StoredCopy | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """A graph is pickled and deep-copied with its cache, and the stored copy must stay behind."""
        return type(self), (self.original,)

    @property
    def adjacency(self) -> EdgeArrays:
        if self._adjacency is None:
            self._adjacency = EdgeArrays(self.original)
        return self._adjacency

    def is_directed(self) -> bool:
        return bool(self.original.is_directed())

    def is_multigraph(self) -> bool:
        return bool(self.original.is_multigraph())

    def number_of_edges(self) -> int:
        return len(self.adjacency.sources)

    def __len__(self) -> int:
        return len(self.original)

    def __contains__(self, node: object) -> bool:
        return node in self.original

    def to_networkx(self) -> Any:
        return self.original

    def without_edges(self) -> Any:
        graph = type(self.original)()
        graph.graph.update(self.original.graph)
        graph.add_nodes_from(self.original.nodes(data=True))
        return graph

    def refresh(self) -> None:
        """A subgraph view or a reversed view keeps its cache when the graph under it changes."""
        if hasattr(self.original, "_graph"):
            self._adjacency = self._copy = None

    def nodes_at(self, positions: Positions | None = None) -> list[Node]:
        nodes = self.adjacency.nodes
        return nodes if positions is None else list(map(nodes.__getitem__, positions.tolist()))

    def position(self, node: Node) -> int:
        return self.adjacency.index[node]

    def key(self, node: Node) -> int:
        return self.position(node)

    def loops(self) -> Positions:
        sources = self.adjacency.sources
        return sources.compress(sources == self.adjacency.targets)

    def read_weights(self, attribute: Hashable) -> Weights:
        return self.adjacency.weights(attribute)

    def edge_ends(self) -> tuple[Positions, Positions]:
        return self.adjacency.sources, self.adjacency.targets

    def subgraph(self, nodes: Iterable[Node]) -> Any:
        return self.original.subgraph(nodes).copy()

    def in_edge_order(self, layer: list[Node], previous: Iterable[Node], last: bool = False) -> list[Node]:
        neighbors = chain.from_iterable(map(self.original._adj.__getitem__, previous))
        step = -1 if last else 1
        return list(dict.fromkeys(list(filter(set(layer).__contains__, neighbors))[::step]))[::step]

    def run(self, algorithm: str, weights: Weights = UNWEIGHTED, **options: Any) -> "Columns":
        from pregel.backend.columns import Columns

        if not len(self):
            return Columns()
        if len(self) + self.number_of_edges() > TINY_GRAPH:
            return self._run_job(algorithm, weights, options)
        kind = self.is_directed(), self.is_multigraph()
        key = remembered.request_key(self.adjacency, weights, kind, algorithm, options=options)
        if key and (answer := remembered.recall(key)):
            return answer
        answer = self._run_job(algorithm, weights, options | {"threads": 1})
        if key:
            remembered.keep(key, answer)
        return answer

    def _run_job(self, algorithm: str, weights: Weights, options: dict[str, Any]) -> "Columns":
        from pregel.backend.scratch import scratch_home

        home, copy = scratch_home(self.number_of_edges() <= SMALL_GRAPH), self._copy
        if not (copy and copy.home is home and copy.has_weights(weights)):  # A fork has other homes.
            copy = self._copy = home.store(self.adjacency, weights, self.is_directed(), self.is_multigraph())
        home.delete_unused()
        return run_job(home.client, copy.name, algorithm, weights, options)
