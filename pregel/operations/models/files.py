"""The operations that read files.

Their fields with `exclude=True` hold the input itself. Each interface turns those into files in its own way,
and a job's record leaves them out.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from pregel.errors import BadParameter
from pregel.operations.models.base import Destination, GraphOperation, Sources
from pregel.schema.mentions import option
from pregel.schema.options import GraphName, Options, Shown
from pregel.schema.reading import Columns, EdgeListOptions, KeyColumn, NewGraphOptions, TableOptions
from pregel.schema.records import INGEST

if TYPE_CHECKING:
    from pregel.ingest.options import IngestOptions
    from pregel.operations.workspace import RunningJob

VertexTable = Annotated[
    Any, Shown("FILE"), Field(exclude=True, description="A table with a row for each vertex.")
]


class FileOperation(GraphOperation):
    files_are_vertices: ClassVar[bool] = False  # whether the main input is read as a table of vertices is

    @property
    def inputs(self) -> tuple[Any, Any]:
        """What is read as edges, and what as a table of vertices."""
        files, vertices = self._given()
        return (None, files) if self.files_are_vertices else (files, vertices)

    def _given(self) -> tuple[Any, Any]:
        """The caller's main input, and any table of vertices beside it."""
        raise NotImplementedError

    def reading(self, sources: Sources) -> "IngestOptions":
        from pregel.ingest.options import IngestOptions

        return IngestOptions.of(self, max_unpack_ratio=sources.max_unpack_ratio)


class Ingest(NewGraphOptions, FileOperation):
    """Make a graph from MediaWiki dumps, edge lists, graph files or records.

    In Python, the source may also be a table, a graph or a matrix in memory. If the ingest fails, nothing has
    changed.
    """

    verb = INGEST

    source: Annotated[Any, Shown("[FILE]...", is_argument=True, is_repeated=True)] = Field(
        default=None, kw_only=False, exclude=True, description="Dumps, edge lists, or folders of them."
    )
    name: Annotated[GraphName | None, Shown("NAME")] = Field(
        default=None,
        kw_only=False,
        description="The graph's name. By default, it is that of the first file, without extensions.",
        examples=["wiki"],
    )
    replace: bool = Field(default=False, description="Replace the graph of that name.")
    vertices: VertexTable = None
    wiki: Annotated[str | None, Shown("DATABASE")] = Field(
        default=None, pattern=r"^[a-z0-9_]{2,64}$", description="Download this wiki, such as simplewiki."
    )
    date: Annotated[str | None, Shown("YYYY-MM-DD")] = Field(
        default=None,
        pattern=r"^[0-9]{4}-?[0-9]{2}-?[0-9]{2}$",
        description="The date of the dump to download. By default, the newest is taken.",
    )

    def _given(self) -> tuple[Any, Any]:
        self._require_one_source(has_files=self.source is not None)
        return self.source, self.vertices

    @property
    def destination(self) -> Destination:
        return Destination(self.name, self.replace)

    def check(self, sources: Sources) -> None:
        from pregel.ingest import pipeline

        self._require_one_source(has_files=bool(sources.edges))
        if self.date and not self.wiki:
            raise BadParameter(
                f"{option('date')} chooses the dump that {option('wiki')} downloads: leave it out"
            )
        if self.wiki and self.link_by:
            raise BadParameter(
                f"{option('link_by')} is for tables of records, and a wiki is none: leave it out"
            )
        pipeline.check(sources.edges, self.reading(sources), sources.vertices)

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        from pregel.graph.stored import StoredGraph
        from pregel.ingest.pipeline import ingest

        files, options = sources.edges, self.reading(sources)
        if self.wiki:
            from pregel.ingest.mirror.downloads import download

            files = download(self.wiki, self.date, options, job.settings, job.listener)
        ingest(
            files, options, job.folder, job.scratch, job.settings, job.listener, sources.vertices, job.local
        )
        return list(StoredGraph(job.folder).report["warnings"])

    def _require_one_source(self, has_files: bool) -> None:
        if has_files == bool(self.wiki):
            raise BadParameter(f"give either files to read, or a wiki to download with {option('wiki')}")


class Append(EdgeListOptions, FileOperation):
    """Add edges and vertices to a graph, as if they had been part of its input.

    By default, the new input is read as the graph's own was. Only a graph that has no rule for repeats yet
    can be given one.
    """

    verb = "append"

    source: Annotated[Any, Shown("[FILE]...", is_argument=True, is_repeated=True)] = Field(
        default=None, kw_only=False, exclude=True, description="Edge lists, or folders of them."
    )
    vertices: VertexTable = None

    def _given(self) -> tuple[Any, Any]:
        if self.source is None and self.vertices is None:
            raise BadParameter(f"there is nothing to append: give edge lists, or {option('vertices')}")
        return [] if self.source is None else self.source, self.vertices

    @property
    def destination(self) -> Destination:
        return Destination(None, replace=False)

    def check(self, sources: Sources) -> None:
        from pregel.ingest import archives, pipeline
        from pregel.ingest.folders import list_files
        from pregel.operations import append

        options = append.reading_options(sources.graph, self.reading(sources))
        if not archives.has_archive(files := list_files(sources.edges, may_be_empty=True)):
            append.open_lists(sources.graph, files, options, pipeline.CHECKED_PARTS)
        pipeline.check(sources.edges, options, sources.vertices)

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        from pregel.operations.append import append

        graph, options = sources.graph, self.reading(sources)
        draft, warnings = append(graph, sources.edges, sources.vertices, options, job.workspace(graph))
        draft.seal()
        return warnings


class _JoinedTable(Options):
    """This is a base class so that the table comes before the key among a join's positional arguments."""

    table: Annotated[Any, Shown("FILE", is_argument=True)] = Field(
        default=None,
        kw_only=False,
        exclude=True,
        description="A table with a row for each vertex, or each edge.",
    )


class Join(TableOptions, _JoinedTable, FileOperation):
    """Add a table's columns to a graph's vertices or edges."""

    verb = "join"
    files_are_vertices = True

    key: KeyColumn = Field(default=None, kw_only=False)
    replace: bool = Field(
        default=False,
        kw_only=False,
        description="Replace whole columns of the same names. A vertex or edge with no row loses its value.",
    )
    repeats: Literal["sum", "min", "max"] | None = Field(
        default=None, description="How to merge the rows that lead to one vertex or edge."
    )
    edges: bool = Field(default=False, description="The rows are edges, with a source and a target.")
    columns: Annotated[Columns | None, Shown("SRC,DST")] = Field(
        default=None, description="The columns of the source and the target, if the rows are edges."
    )

    def _given(self) -> tuple[Any, Any]:
        if self.table is None:
            raise BadParameter("there is nothing to join: give a path or a table")
        return self.table, None

    @property
    def destination(self) -> Destination:
        return Destination(None, self.replace)

    def check(self, sources: Sources) -> None:
        from pregel.ingest import pipeline
        from pregel.operations import join

        join.check(options := self.reading(sources))
        pipeline.check([], options, sources.vertices)

    def perform(self, sources: Sources, job: "RunningJob") -> list[str]:
        from pregel.operations.edge_join import join_edges
        from pregel.operations.join import join

        graph, options, joining = sources.graph, self.reading(sources), join_edges if self.edges else join
        draft, warnings = joining(graph, sources.vertices, options, self.replace, job.workspace(graph))
        draft.seal()
        return warnings
