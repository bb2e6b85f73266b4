"""What `engine=auto` means for one job: Ray where the work dwarfs the seconds that it takes to start."""

from typing import Literal

from pregel import cluster
from pregel.engine.patterns.pattern import Pattern
from pregel.graph.stored import StoredGraph
from pregel.settings import Settings

# A graph's size is its vertices plus its edges. At these sizes a job takes several times Ray's start.
INLINE_GRAPH_SIZE = 500_000_000
INLINE_INPUT_BYTES = 4_000_000_000

# A small job shares the cores of large ones. It also stays inline if its program runs as Python.
SMALL_GRAPH_SIZE = 5_000_000
SMALL_INPUT_BYTES = 32_000_000
SMALL_SEARCH_STEPS = 1_000_000_000

# Whoever gives one of these asks for processes of their own, or for a job that survives their loss.
RAY_OPTIONS = ("workers", "ray_address", "checkpoint_every", "checkpoint_seconds")


def size_of(graph: StoredGraph) -> int:
    return graph.vertices + graph.edges


def is_small_search(pattern: Pattern, graph: StoredGraph) -> bool:
    """Whether the search is sure to end soon. One hub of a small graph can give a pattern 10^15 matches.

    No tree of n edges has more matches than the star of n edges, which has at most the sum of the degrees to
    the power of n. A pattern's other edges only rule matches out, unless the graph has parallel edges.
    """
    power = len(pattern.edges) if graph.repeats == "keep" else len(pattern.vertices) - 1
    _, histograms = graph.size()
    # The degrees in bin b are below 2^b, and a vertex has at most twice the larger of its two degrees.
    steps: int = sum(
        vertices * 2 ** ((bits + 1) * power)
        for bins in histograms
        for bits, vertices in enumerate(bins)
        if bits
    )
    return size_of(graph) <= SMALL_GRAPH_SIZE and steps <= SMALL_SEARCH_STEPS


def choose(settings: Settings, options: dict[str, object], is_brief: bool) -> Literal["ray", "inline"]:
    """`options` are the job's own, with None for those that were not given."""
    if options.get("compiled") is False:
        return "inline"
    if settings.engine != "auto":
        return settings.engine
    given = options, settings.model_dump(exclude_unset=True)
    asks_for_ray = any(source.get(name) is not None for source in given for name in RAY_OPTIONS)
    return "inline" if is_brief and not asks_for_ray and not cluster.ray_is_running() else "ray"
