"""The object that networkx loads as the backend. It loads the engine only when a job is to run."""

import importlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pregel.backend.converted import ConvertedGraph
from pregel.backend.dispatch import FUNCTIONS
from pregel.backend.graph import BackendGraph
from pregel.backend.info import MODULES

if TYPE_CHECKING:
    from pregel.client import Graph, PregelClient


class Interface:
    """Each dispatched function is an attribute."""

    def __init__(self) -> None:
        for module in MODULES:
            importlib.import_module(f"{__package__}.{module}")
        vars(self).update(FUNCTIONS)

    def can_run(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        return name in FUNCTIONS and FUNCTIONS[name].can_run(args, kwargs)

    def should_run(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool | str:
        return name in FUNCTIONS and FUNCTIONS[name].should_run(args, kwargs)

    def convert_from_nx(self, graph: Any, *_: Any, **__: Any) -> BackendGraph:
        """Ignores the options that say which attributes to keep: all are read from the original graph."""
        return graph if isinstance(graph, BackendGraph) else ConvertedGraph(graph)

    def convert_to_nx(self, result: Any, *, name: str | None = None) -> Any:
        return result.to_networkx() if isinstance(result, BackendGraph) else result

    def on_start_tests(self, items: Sequence[Any]) -> None:
        from pregel.backend.left_out import mark_left_out

        mark_left_out(items)

    def stored_view(self, client: "PregelClient", record: "Graph") -> BackendGraph:
        from pregel.backend.view import GraphView

        return GraphView(client, record)


interface = Interface()
