"""Routes that give a pattern, or one of its matches, as a small graph to draw."""

from typing import Annotated

from fastapi import APIRouter, Query

from pregel.engine.patterns.pattern import Pattern
from pregel.errors import Conflict, NotFound
from pregel.jobs import formats
from pregel.operations import diagrams
from pregel.schema.diagrams import Diagram

from .arguments import JobId, Offset, TheService

router = APIRouter(tags=["exploring"])


@router.get("/pattern")
def parse_pattern(text: Annotated[str, Query(examples=["(a)-[x]->(b)"])]) -> Diagram:
    """A pattern's vertices and edges. A mistake is refused as a search would refuse it."""
    return diagrams.of_pattern(_parsed(text))


@router.get("/jobs/{id}/match")
def get_match(service: TheService, id: JobId, offset: Offset = 0) -> Diagram:
    """One row of a search, on its pattern. An edge is directed only if its real direction is known."""
    job = service.jobs.get(id)
    if job.pattern is None:
        raise Conflict(f"job {id} is not a search for a pattern")
    pattern, rows = _parsed(job.pattern), service.jobs.rows(id)
    if offset >= len(rows):
        raise NotFound(f"there is no match in row {offset + 1:,}: the job has {len(rows):,} rows")
    [row] = formats.json_rows(rows.page(offset, 1))

    def draw() -> Diagram:
        if (graph := service.jobs.present_graph(job)) is None:
            return diagrams.of_match(pattern, row, False, None)
        steps = service.graphs.get(job.graph).made_from
        has_changed = any(step.operation == "append" and step.created > job.created for step in steps)
        return diagrams.of_match(pattern, row, graph.directed, None if has_changed else graph)

    return service.graphs.on_newest_version(draw)


def _parsed(text: str) -> Pattern:
    from pregel.engine.patterns.syntax import parse  # Only a pattern should wait for the parser to load.

    return parse(text)
