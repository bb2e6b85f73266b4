"""Vertex programs in plain Python, compiled and run on Ray."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from pregel import program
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
from pregel.process import garbage_collection
from pregel.program import *  # noqa: F403

if TYPE_CHECKING:
    from pregel import testing as testing
    from pregel.client import Graph, Job, Matches, PregelClient, Result

# From a checkout, ./pregel shadows the installed package, which alone holds algorithms/ and api/.
__path__ = pkgutil.extend_path(__path__, __name__)

__all__ = [
    "BadInput",
    "BadParameter",
    "ClusterError",
    "Conflict",
    "DamagedData",
    "Forbidden",
    "Graph",
    "Job",
    "JobFailed",
    "Matches",
    "NotFound",
    "PregelClient",
    "PregelError",
    "PregelWarning",
    "QueueFull",
    "Result",
    "ServerError",
    "StorageError",
    "TooLarge",
    "Unauthorized",
    "UnknownAlgorithm",
    "UnknownGraph",
    "UnknownJob",
    "UnknownTable",
    "UnknownVertex",
]
__all__ += program.__all__


def __getattr__(name: str) -> Any:
    """Loads the client and `testing` on first use: workers and `pregel --help` do without them."""
    if name == "testing":
        return importlib.import_module("pregel.testing")
    if name in __all__:
        with garbage_collection.importing():
            return getattr(importlib.import_module("pregel.client"), name)
    raise AttributeError(f"module 'pregel' has no attribute {name!r}")
