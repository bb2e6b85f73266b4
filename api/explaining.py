"""Routes that say what a key, a result's row or a stored column means, as the web page asks them."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from pregel.engine.results.ranks import ranks
from pregel.graph.completion import resolve
from pregel.operations.results import stored_results
from pregel.schema.exploring import Ranks, ResultColumn
from pregel.schema.records import HopDirection, Page

from .arguments import GraphName, JobId, Offset, TheService

router = APIRouter(tags=["exploring"])

Typed = Annotated[str, Query(description="A key as someone has typed it.", examples=["moon"])]
RankLimit = Annotated[int, Query(ge=0, le=100)]


class Found(BaseModel):
    vertex: int | str


@router.get("/graphs/{name}/key")
def find_key(service: TheService, name: GraphName, text: Typed) -> Found:
    """That key, or else the only one that differs just in case, accents, spaces or percent-encoding."""
    return Found(vertex=service.graphs.read(name, lambda graph: resolve(graph, text)))


@router.get("/jobs/{id}/key")
def find_key_of_result(service: TheService, id: JobId, text: Typed) -> Found:
    return Found(vertex=resolve(service.jobs.vertex_rows(id), text))


@router.get("/jobs/{id}/key-columns")
def list_key_columns_of_result(service: TheService, id: JobId) -> Page[str]:
    """The names of the columns beside `vertex` that hold keys of vertices, or lists of them."""
    names = service.jobs.vertex_rows(id).key_columns
    return Page(items=names, total=len(names))


@router.get("/jobs/{id}/ranks")
def list_ranks(service: TheService, id: JobId, offset: Offset = 0, limit: RankLimit = 10) -> Ranks:
    """The ranks of a page of rows. Rows that tie share a rank."""
    return ranks(service.jobs.vertex_rows(id), offset, limit)


@router.get("/jobs/{id}/hops")
def list_hops(service: TheService, id: JobId) -> Page[HopDirection]:
    """For each hop of the path that a search found, which way the edge that it took points in the graph.

    That is `unknown` if the graph is gone, or has changed too much to tell.
    """
    directions = service.graphs.on_newest_version(lambda: service.jobs.path_directions(id))
    return Page(items=directions, total=len(directions))


@router.get("/graphs/{name}/result-columns")
def list_result_columns(service: TheService, name: GraphName) -> Page[ResultColumn]:
    """The vertex columns that jobs have stored, and what each was computed on."""
    columns = service.graphs.read(name, stored_results)
    return Page(items=columns, total=len(columns))
