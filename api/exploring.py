"""Routes that answer questions about a graph or a result, as the web page asks them."""

from typing import Annotated

from fastapi import APIRouter, Query

from pregel.graph.completion import complete
from pregel.schema.exploring import Drawing, Place
from pregel.schema.records import Page

from . import drawings
from .arguments import GraphName, JobId, TheService, VertexKey

router = APIRouter(tags=["exploring"])

Text = Annotated[str, Query(max_length=300, description="A part of a key. Case and accents are ignored.")]
KeyLimit = Annotated[int, Query(ge=1, le=100)]


@router.get("/graphs/{name}/keys")
def complete_key(service: TheService, name: GraphName, text: Text, limit: KeyLimit = 8) -> Page[int | str]:
    """Keys that begin with the text, and then those that have it elsewhere."""
    keys = service.graphs.read(name, lambda graph: complete(graph, text, limit)).to_pylist()
    return Page(items=keys, total=len(keys))


@router.get("/jobs/{id}/keys")
def complete_key_of_result(
    service: TheService, id: JobId, text: Text, limit: KeyLimit = 8
) -> Page[int | str]:
    keys = complete(service.jobs.vertex_rows(id), text, limit).to_pylist()
    return Page(items=keys, total=len(keys))


@router.get("/jobs/{id}/place")
def find_place(service: TheService, id: JobId, vertex: VertexKey) -> Place:
    """Where a vertex's row is in the result."""
    return Place(offset=service.jobs.vertex_rows(id).place(vertex))


@router.get("/graphs/{name}/neighborhood")
def get_neighborhood(service: TheService, name: GraphName, vertex: VertexKey) -> Drawing:
    """A vertex and its 30 neighbours of highest in-degree, with their columns and edges."""
    return service.graphs.read(name, lambda graph: drawings.of_neighborhood(graph, vertex))
