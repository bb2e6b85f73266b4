"""Vertex programs in plain Python, compiled and run on Ray."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from pregel import collector
from pregel.errors import (
    BadInput,
    BadParameter,
    ClusterError,
    Conflict,
    DamagedData,
    Forbidden,
    JobFailed,
    NotFound,
    PregelError,
    PregelWarning,
    QueueFull,
    ServerError,
    StorageError,
    TooLarge,
    Unauthorized,
    UnknownAlgorithm,
    UnknownGraph,
    UnknownJob,
    UnknownTable,
    UnknownVertex,
)
from pregel.program import (
    Aggregator,
    Algorithm,
    AlgorithmGraph,
    AlgorithmJob,
    Array,
    Edge,
    EdgeColumn,
    GASProgram,
    GraphSize,
    Max,
    Messages,
    Min,
    Partition,
    PartitionProgram,
    Property,
    Rows,
    Scratch,
    Sets,
    Shared,
    Step,
    StepRun,
    Sum,
    Sums,
    Table,
    Tally,
    Totals,
    Vertex,
    VertexColumn,
    VertexId,
    VertexProgram,
    before_start,
    first,
    on_edge,
    priority,
    running_max,
    running_min,
    step,
)

if TYPE_CHECKING:
    from pregel import testing as testing
    from pregel.client import Graph, Job, PregelClient, Result

# From a checkout, ./pregel shadows the installed package, which alone holds algorithms/ and api/.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "Aggregator",
    "Algorithm",
    "AlgorithmGraph",
    "AlgorithmJob",
    "Array",
    "BadInput",
    "BadParameter",
    "ClusterError",
    "Conflict",
    "DamagedData",
    "Edge",
    "EdgeColumn",
    "Forbidden",
    "GASProgram",
    "Graph",
    "GraphSize",
    "Job",
    "JobFailed",
    "Max",
    "Messages",
    "Min",
    "NotFound",
    "Partition",
    "PartitionProgram",
    "PregelClient",
    "PregelError",
    "PregelWarning",
    "Property",
    "QueueFull",
    "Result",
    "Rows",
    "Scratch",
    "ServerError",
    "Sets",
    "Shared",
    "Step",
    "StepRun",
    "StorageError",
    "Sum",
    "Sums",
    "Table",
    "Tally",
    "TooLarge",
    "Totals",
    "Unauthorized",
    "UnknownAlgorithm",
    "UnknownGraph",
    "UnknownJob",
    "UnknownTable",
    "UnknownVertex",
    "Vertex",
    "VertexColumn",
    "VertexId",
    "VertexProgram",
    "before_start",
    "first",
    "on_edge",
    "priority",
    "running_max",
    "running_min",
    "step",
]


def __getattr__(name: str) -> Any:
    """Loads the client and `testing` on first use: workers and `pregel --help` do without them."""
    if name == "testing":
        return importlib.import_module("pregel.testing")
    if name in __all__:
        with collector.importing():
            return getattr(importlib.import_module("pregel.client"), name)
    raise AttributeError(f"module 'pregel' has no attribute {name!r}")
