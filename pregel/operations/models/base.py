"""What the job service needs to know of an operation that writes a graph."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from pregel.errors import Conflict
from pregel.schema.mentions import option
from pregel.schema.options import Options

if TYPE_CHECKING:
    from pregel.graph.stored import StoredGraph
    from pregel.operations.workspace import RunningJob
    from pregel.storage import Location


class Sources(NamedTuple):
    """What an operation reads."""

    stored: "StoredGraph | None"  # Only an ingest has none.
    edges: "Sequence[Location]"
    vertices: "Sequence[Location]"
    max_unpack_ratio: int | None  # A server limits what an archive may unpack to.

    @property
    def graph(self) -> "StoredGraph":
        assert self.stored is not None
        return self.stored


class Destination(NamedTuple):
    """Where the graph that an operation has written is published."""

    name: str | None  # None makes it the next version of the graph that was worked on.
    replace: bool  # It may take the place of a graph of that name or, as a version, of vertex columns.
    is_preview: bool = False  # A preview is described, and then thrown away.


def name_in_use(name: str, field: str = "name") -> Conflict:
    way_out = f"choose another {option(field)}, or use {option('replace', True)}"
    return Conflict(f"a graph is already named {name!r}: {way_out}")


class GraphOperation(Options):
    verb: ClassVar[str]  # the name of its command, its route and its jobs

    @property
    def destination(self) -> Destination:
        raise NotImplementedError

    def check(self, sources: Sources) -> None:
        """Refuses at submission what can be told from the options and the first bytes of any files."""
        raise NotImplementedError

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        """Seals a graph in the job's folder, and returns warnings."""
        raise NotImplementedError
