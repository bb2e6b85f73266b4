"""The operations that make a new graph out of a stored one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field, StrictInt

from pregel.operations.models.base import Destination, GraphOperation, Sources
from pregel.operations.models.columns import Aggregates
from pregel.program.model import Direction
from pregel.schema.options import GraphName, Shown
from pregel.schema.records import example

if TYPE_CHECKING:
    from pregel.operations.workspace import RunningJob


def _spelling_mappings(given: object) -> object:
    """Arrow gives a key that is a tuple as a mapping of its parts."""
    from pregel.graph.key_spelling import spell

    if isinstance(given, list):
        return list(map(_spelling_mappings, given))
    return spell(given) if isinstance(given, Mapping) and given else given


GivenKey = StrictInt | str | list[StrictInt | str]  # A list is the parts of a tuple.
Centres = StrictInt | str | Annotated[list[GivenKey], Field(min_length=1)]


class _Reshaping(GraphOperation):
    name: Annotated[GraphName, Shown("NAME", is_argument=True)] = Field(
        kw_only=False, description="The new graph's name."
    )
    replace: bool = Field(default=False, description="Replace the graph of that name.")

    @property
    def destination(self) -> Destination:
        return Destination(self.name, self.replace)


class Subgraph(_Reshaping):
    """Make a graph of some of another's vertices and edges.

    It keeps what passes the two filters, then what is near some vertices, and then the largest component.
    """

    verb = "subgraph"
    model_config = example(name="moon", around="Moon", hops=2)

    vertices: Annotated[str | None, Shown("SQL")] = Field(
        default=None, kw_only=False, description="A SQL expression that each vertex must pass."
    )
    edges: Annotated[str | None, Shown("SQL")] = Field(
        default=None, kw_only=False, description="A SQL expression that each edge must pass."
    )
    around: Annotated[Centres | None, BeforeValidator(_spelling_mappings), Shown("KEY", is_repeated=True)] = (
        Field(
            default=None, kw_only=False, description="Keep what is near this vertex, or near any of several."
        )
    )
    hops: int = Field(default=1, ge=0, lt=2**31, kw_only=False, description="How many edges away is near.")
    direction: Direction = Field(default="both", kw_only=False, description="Which way the hops go.")
    largest_component: bool = Field(
        default=False, kw_only=False, description="Keep only the largest component of what is left."
    )
    preview: bool = Field(default=False, description="Only describe the new graph, and store nothing.")

    @property
    def centres(self) -> list[GivenKey]:
        if self.around is None:
            return []
        return self.around if isinstance(self.around, list) else [self.around]

    @property
    def destination(self) -> Destination:
        return Destination(self.name, self.replace, self.preview)

    def check(self, sources: Sources) -> None:
        from pregel.operations.subgraph import check

        check(sources.graph, self)

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        from pregel.operations.subgraph import subgraph

        subgraph(sources.graph, self, job.workspace(sources.graph), job.run_program).seal()
        return []


class Contract(_Reshaping):
    """Make a graph with a vertex for each value of a vertex column, and one edge for each pair of them."""

    verb = "contract"
    model_config = example(name="rings", by="ring", aggregate={"amount": "sum"})

    by: Annotated[str | None, Shown("COLUMN")] = Field(
        default=None,
        kw_only=False,
        description="The vertex column. Without it, only repeated edges are merged.",
    )
    aggregate: Aggregates = Field(default={}, kw_only=False)

    def check(self, sources: Sources) -> None:
        from pregel.operations.contract import check

        check(sources.graph, self)

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        from pregel.operations.contract import contract

        contract(sources.graph, self, job.workspace(sources.graph)).seal()
        return []
