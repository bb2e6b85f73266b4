"""Routes that read a result of the algorithm `clusters` one cluster at a time."""

from typing import Any

from fastapi import APIRouter

from pregel.jobs import formats
from pregel.operations import clusters
from pregel.schema.records import Page

from .arguments import DEFAULT_PAGE, JobId, Limit, Offset, TheService, VertexKey

router = APIRouter(tags=["exploring"], prefix="/jobs/{id}/clusters")


@router.get("")
def list_clusters(
    service: TheService, id: JobId, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Page[dict[str, Any]]:
    """Each `cluster` with its `size` and its `survivor`, largest first."""
    rows, total = clusters.largest_first(service.jobs.vertex_rows(id), offset, limit)
    return Page(items=formats.json_rows(rows), total=total)


@router.get("/members")
def list_cluster_members(
    service: TheService, id: JobId, vertex: VertexKey, offset: Offset = 0, limit: Limit = DEFAULT_PAGE
) -> Page[dict[str, Any]]:
    """The vertices in this one's cluster, the survivor first, with the columns that the graph has now."""
    result, job = service.jobs.vertex_rows(id), service.jobs.get(id)
    rows, total = service.graphs.on_newest_version(
        lambda: clusters.members(result, service.jobs.present_graph(job), vertex, offset, limit)
    )
    return Page(items=formats.json_rows(rows), total=total)
