"""Publishes a graph with a column dropped or renamed. That writes too little to need a job."""

from pregel.errors import Conflict
from pregel.jobs import disk_space
from pregel.jobs.home import Home
from pregel.jobs.versions import NewVersion
from pregel.operations.models import ColumnChange
from pregel.schema.records import Graph, Origin


def publish_column_change(home: Home, graph: Graph, request: ColumnChange) -> Graph:
    """Raises `Conflict` if another version is published meanwhile, and can then be called on that one."""
    version = NewVersion(home)
    step = Origin(operation=request.verb, params=request.model_dump(exclude_none=True))
    try:
        with disk_space.writing_to(home.folder):
            version.begin()
            request.perform(home.graph(graph.id), version.folder)
        with home.store.writing():
            if home.store.graph(graph.name).id != graph.id:
                raise Conflict(f"{graph.name!r} has changed in the meantime: try again")
            return version.publish_as(graph.name, True, [*graph.made_from, step])
    finally:
        version.clear()
        home.collect_garbage(jobs=False)
