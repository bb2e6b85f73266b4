"""Routes that show the groups in a column of a graph or of a job's result."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Query

from pregel.jobs.service import Service
from pregel.operations.group_columns import GroupColumn
from pregel.schema.exploring import GroupMap, OpenedGroup
from pregel.schema.records import Page

from . import drawings
from .arguments import DEFAULT_PAGE, GraphName, JobId, Limit, Offset, TheService

router = APIRouter(tags=["exploring"])

T = TypeVar("T")

By = Annotated[str, Query(description="The column whose values are the groups.")]
Level = Annotated[int, Query(ge=1, description="Of Leiden's or Louvain's `levels`. The coarsest is 1.")]
Value = Annotated[str, Query(description="The group's value in the column.")]
Divided = Annotated[str | None, Query(description="The value of a group whose subgroups are wanted.")]


def _of_graph(service: Service, name: str, by: str, question: Callable[[GroupColumn], T]) -> T:
    return service.graphs.read(name, lambda graph: question(GroupColumn(graph, by)))


def _of_result(service: Service, id: str, by: str, question: Callable[[GroupColumn], T]) -> T:
    def ask() -> T:
        graph, result = service.jobs.result_on_its_graph(id)
        return question(GroupColumn(graph, by, result, service.jobs.get(id).algorithm))

    return service.graphs.on_newest_version(ask)


@router.get("/graphs/{name}/map")
def map_groups(
    service: TheService, name: GraphName, by: By, level: Level = 1, group: Divided = None, offset: Offset = 0
) -> GroupMap:
    """The 40 largest groups after `offset`, and the edges between them."""
    return _of_graph(service, name, by, lambda column: drawings.of_groups(column, level, group, offset))


@router.get("/jobs/{id}/map")
def map_groups_of_result(
    service: TheService, id: JobId, by: By, level: Level = 1, group: Divided = None, offset: Offset = 0
) -> GroupMap:
    return _of_result(service, id, by, lambda column: drawings.of_groups(column, level, group, offset))


@router.get("/graphs/{name}/group")
def get_group(service: TheService, name: GraphName, by: By, group: Value, level: Level = 1) -> OpenedGroup:
    """One group, with a filter for its members and a drawing of the 30 of highest in-degree."""
    return _of_graph(service, name, by, lambda column: drawings.of_group(column, level, group))


@router.get("/jobs/{id}/group")
def get_group_of_result(
    service: TheService, id: JobId, by: By, group: Value, level: Level = 1
) -> OpenedGroup:
    return _of_result(service, id, by, lambda column: drawings.of_group(column, level, group))


@router.get("/graphs/{name}/members")
def list_members(
    service: TheService,
    name: GraphName,
    by: By,
    group: Value,
    level: Level = 1,
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Page[dict[str, Any]]:
    """A group's vertices with their columns, from the highest in-degree down."""
    return _of_graph(
        service, name, by, lambda column: drawings.members_of(column, level, group, offset, limit)
    )


@router.get("/jobs/{id}/members")
def list_members_in_result(
    service: TheService,
    id: JobId,
    by: By,
    group: Value,
    level: Level = 1,
    offset: Offset = 0,
    limit: Limit = DEFAULT_PAGE,
) -> Page[dict[str, Any]]:
    return _of_result(
        service, id, by, lambda column: drawings.members_of(column, level, group, offset, limit)
    )
