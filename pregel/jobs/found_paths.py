"""Tells which way the edges point along the path that a job found."""

from pregel.errors import Conflict, UnknownVertex
from pregel.jobs.home import Home
from pregel.jobs.versions import current_version, may_have_grown
from pregel.operations.paths import hop_directions
from pregel.schema.records import Graph, HopDirection, Job

MAX_LOOKUPS = 500  # The edges of later hops are not looked up, since a filter takes milliseconds for each.
_SEARCHES = ("bfs", "sssp")


def path_directions(home: Home, job: Job) -> list[HopDirection]:
    """One for each hop of the `path` in the job's summary."""
    path = job.summary.get("path")
    if not isinstance(path, list):
        raise Conflict(f"job {job.id} has found no path")
    hops = max(len(path) - 1, 0)
    unknown: list[HopDirection] = ["unknown"] * hops
    try:
        graph = current_version(home, job.graph, job.lineage or str(job.graph_id))
    except Conflict:
        return unknown
    if not graph.directed:
        return ["undirected"] * hops
    followed = job.params.get("direction", "out") if job.algorithm in _SEARCHES else "both"
    if followed != "both":
        is_forward = (followed == "out") != job.part.get("reverse", False)
        return ["forward" if is_forward else "backward"] * hops
    if _may_have_other_edges(home.store.graph(job.graph), job):
        return unknown
    weight = (job.params.get("weight") or "weight") if job.algorithm == "sssp" else None
    try:
        known = hop_directions(graph, path[: MAX_LOOKUPS + 1], job.part.get("edges"), weight)
    except UnknownVertex:  # A user's program may mean something else by `path`.
        return unknown
    return known + unknown[len(known) :]


def _may_have_other_edges(graph: Graph, job: Job) -> bool:
    """Whether the graph has gained edges since the job, or a column that the job read may have changed."""
    read = f"{job.part.get('edges') or ''}{job.params.get('weight') or ''}".casefold()
    stores = [step.params.get("store") for step in graph.made_from if step.created > job.created]
    is_rewritten = any(name is None or str(name).casefold() in read for name in stores)
    return may_have_grown(graph, job.created) or (bool(read) and is_rewritten)
