"""What the dispatched functions need of a graph, whether it came from networkx or is stored.

A node's position is its place in the graph's own order, and every array here is indexed by position.
"""

import contextlib
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from pregel.backend.declining import Declined
from pregel.errors import PregelError, PregelWarning

if TYPE_CHECKING:
    from pregel.backend.columns import Columns
    from pregel.client import PregelClient

Node = Hashable
Positions = NDArray[np.int64]

ALWAYS_WEIGHTED = ("sssp", "spanning-forest")  # These have no parameter `weighted`.


class Weights(NamedTuple):
    """The weights that a call asks for. They are all finite."""

    column: str | None = None  # None if every edge weighs 1
    kind: type | None = int  # int or float; None if they are mixed, or if a float would round their sum
    positive: bool = True
    negative: bool = False  # whether any is
    values: NDArray[np.float64] | None = None  # by edge, unless the graph is stored with them


UNWEIGHTED = Weights()


def in_rising_order(values: NDArray[Any]) -> Positions:
    """The positions of the values, without the negative ones, which stand for null."""
    return np.argsort(values, kind="stable")[np.count_nonzero(values < 0) :]


class BackendGraph(ABC):
    __networkx_backend__ = "pregel"

    @abstractmethod
    def is_directed(self) -> bool: ...

    @abstractmethod
    def is_multigraph(self) -> bool: ...

    @abstractmethod
    def number_of_edges(self) -> int: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __contains__(self, node: object) -> bool: ...

    @abstractmethod
    def to_networkx(self) -> Any: ...

    @abstractmethod
    def without_edges(self) -> Any:
        """A new networkx graph with the same nodes and their attributes."""

    @abstractmethod
    def refresh(self) -> None:
        """Forgets whatever may have changed since the last call."""

    @abstractmethod
    def nodes_at(self, positions: Positions | None = None) -> list[Node]:
        """The nodes at these positions, by default all."""

    @abstractmethod
    def position(self, node: Node) -> int: ...

    @abstractmethod
    def key(self, node: Node) -> int | str:
        """What the engine calls this node."""

    @abstractmethod
    def loops(self) -> Positions:
        """A position for each edge from a node to itself."""

    @abstractmethod
    def read_weights(self, attribute: Hashable) -> Weights:
        """An edge without the attribute weighs 1. Declines weights that are not finite numbers."""

    @abstractmethod
    def edge_ends(self) -> tuple[Positions, Positions]:
        """The source and the target of each edge. An undirected edge is listed once."""

    @abstractmethod
    def subgraph(self, nodes: Iterable[Node]) -> Any:
        """A new networkx graph of these nodes and the edges among them, with their attributes."""

    @abstractmethod
    def run(self, algorithm: str, weights: Weights = UNWEIGHTED, **options: Any) -> "Columns": ...

    def number_of_nodes(self) -> int:
        return len(self)

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes_at())

    def weights(self, attribute: Hashable | None, zeros: bool = True, negatives: bool = False) -> Weights:
        """Declines zeros and negative weights, unless they are allowed."""
        weights = UNWEIGHTED if attribute is None else self.read_weights(attribute)
        if (weights.negative and not negatives) or not (zeros or weights.positive):
            raise Declined("weight", f"a weight is {'negative' if weights.negative else 'zero'}")
        return weights

    def require(self, node: Node, error: type[Exception] = nx.NodeNotFound, role: str = "Node") -> None:
        if node not in self:
            raise error(f"{role} {node} is not in G")

    def require_nodes(self, concept: str) -> None:
        if not len(self):
            raise nx.NetworkXPointlessConcept(f"G has no nodes. {concept} is undefined for it")

    def selected(self, nbunch: Any) -> list[Node]:
        """The nodes of an nbunch, which is one node or an iterable. Those that are not here are ignored."""
        if nbunch in self:
            return [nbunch]
        try:
            return [node for node in dict.fromkeys(nbunch) if node in self]
        except TypeError:
            raise nx.NetworkXError(f"{nbunch!r} is not in the graph, nor is it a sequence of nodes") from None

    def by_node(self, values: Sequence[Any], nbunch: Any = None) -> dict[Node, Any]:
        if nbunch is None:
            return dict(zip(self.nodes_at(), values, strict=True))
        return {node: values[self.position(node)] for node in self.selected(nbunch)}

    def grouped(self, labels: NDArray[np.int64]) -> list[list[Node]]:
        """The nodes that share each label, by rising label. A node whose label is negative is in no group."""
        order = in_rising_order(labels)
        starts = np.flatnonzero(np.diff(labels[order], prepend=-1)).tolist()
        return list(map(self.nodes_at(order).__getitem__, map(slice, starts, [*starts[1:], None])))

    def in_edge_order(self, layer: list[Node], previous: Iterable[Node], last: bool = False) -> list[Node]:
        """Sorts a layer by the first edge, or the last, that leads to each node from the previous layer.

        A stored graph does not keep the order in which its edges were added, so it leaves the layer as it is.
        """
        return layer


def run_job(
    client: "PregelClient", graph: str, algorithm: str, weights: Weights, options: dict[str, Any]
) -> "Columns":
    """Runs a job, and deletes it once its result has been read."""
    from pregel.backend.columns import Columns

    if weights.column not in (None, "weight"):
        options = options | {"weight": weights.column}
    elif weights.column and algorithm not in ALWAYS_WEIGHTED:
        options = options | {"weighted": True}
    given = {name: value for name, value in options.items() if value is not None}
    job = client.submit(algorithm, graph, **given)
    try:
        client.wait(job, cancel_on_interrupt=True)
        with warnings.catch_warnings():
            # networkx has an exception for the first, and the advice in the second names no argument of its.
            warnings.filterwarnings("ignore", ".*(did not converge|is quadratic)", PregelWarning)
            result = client.result(job)
        return Columns(result.to_arrow(), result.job, dict(result.tables))
    finally:
        with contextlib.suppress(PregelError):
            client.delete_job(job)
