"""What `engine=auto` means for one job: Ray, unless starting Ray would take longer than the work."""

from typing import Literal

from pregel import cluster
from pregel.graph.stored import StoredGraph
from pregel.settings import Settings

INLINE_GRAPH_SIZE = 5_000_000  # This counts vertices plus edges.
INLINE_INPUT_BYTES = 32_000_000

# Whoever gives one of these asks for processes of their own, or for a job that survives their loss.
RAY_OPTIONS = ("workers", "ray_address", "checkpoint_every", "checkpoint_seconds")


def is_small(graph: StoredGraph) -> bool:
    size: int = graph.vertices + graph.edges
    return size <= INLINE_GRAPH_SIZE


def choose(settings: Settings, options: dict[str, object], small: bool) -> Literal["ray", "inline"]:
    """`options` are the job's own, with None for those that were not given."""
    if options.get("compiled") is False:
        return "inline"
    if settings.engine != "auto":
        return settings.engine
    given = options, settings.model_dump(exclude_unset=True)
    asks_for_ray = any(source.get(name) is not None for source in given for name in RAY_OPTIONS)
    return "inline" if small and not asks_for_ray and not cluster.ray_is_running() else "ray"
