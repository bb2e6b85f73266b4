"""Ingests small tables, or the start of large ones, and throws the graph away.

A form can so ask what is ambiguous before there is a job, and the questions are those of the real readers.
"""

import codecs
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from pregel.errors import BadInput, BadParameter
from pregel.graph.building.blocks import Scratch
from pregel.graph.stored import StoredGraph
from pregel.ingest import archives
from pregel.ingest.edgelist.parquet import first_rows
from pregel.ingest.formats import FORMATS, is_parquet, open_input
from pregel.ingest.json_rows import is_json_array
from pregel.ingest.options import IngestOptions
from pregel.ingest.pipeline import build_from_lists, check
from pregel.ingest.preview import first_lines, members
from pregel.ingest.vertex_keys import KnownKeys
from pregel.ingest.vertex_tables import KEY, NoMatches, read_tables
from pregel.ingest.whole_tables import open_tables, read_whole
from pregel.ingest.workbooks import is_workbook
from pregel.mapreduce.input_files import InputFile
from pregel.mapreduce.runner import Runner
from pregel.mapreduce.shuffle import read_bucket
from pregel.process.listener import Listener
from pregel.schema.mentions import field_of
from pregel.schema.previews import Question, TableMatch, Trial
from pregel.settings import Settings

T = TypeVar("T")

_MOST_WHOLE_BYTES, _SAMPLE_BYTES, _SAMPLE_ROWS = 2 << 20, 1 << 20, 50_000
# A trial goes on with these answers, so that it finds every question at once.
_ASSUMED: dict[str, Any] = {"decimal": "point", "date_order": "dmy", "bipartite": False}


class Part(NamedTuple):
    """A file, and whether it is all of its input."""

    path: Path
    is_whole: bool


def trial(edges: Part, vertices: Part | None, options: IngestOptions, settings: Settings) -> Trial:
    with tempfile.TemporaryDirectory(dir=edges.path.parent) as name, archives.naming_members(Path(name)):
        run = _Run(options, Runner(settings.model_copy(update={"engine": "inline"}), Listener()), Path(name))
        edges, vertices = run.sampled(edges), vertices and run.sampled(vertices)
        found = Trial(is_sample=not all(part.is_whole for part in (edges, vertices) if part))
        if options.link_by:
            run.asking(lambda: run.read_records(edges.path), edges)
        elif graph := run.asking(lambda: run.build(edges.path), edges):
            found.vertices, found.edges, found.edge_columns = graph.vertices, graph.edges, graph.edge_columns
            if vertices:
                found.table = run.asking(lambda: run.match(vertices.path, graph), vertices, "vertices")
        found.questions = run.questions
        return found


class _Run:
    def __init__(self, options: IngestOptions, runner: Runner, folder: Path) -> None:
        self.questions: list[Question] = []
        self._options, self._runner, self._folder = options, runner, folder

    def sampled(self, part: Part) -> Part:
        path, *others = members(part.path, self._options, self._folder)
        file = InputFile.open(path, None, self._options.max_unpack_ratio)
        is_whole = part.is_whole and not others
        if is_workbook(file.first_chunk()):
            return Part(path, is_whole)  # It is converted whole, as it was for its preview.
        head = file.head(_MOST_WHOLE_BYTES + 1 if part.is_whole else _SAMPLE_BYTES)
        if is_json_array(head.removeprefix(codecs.BOM_UTF8)):
            return Part(path, is_whole)
        if is_parquet(head):
            rows = first_rows(file, _SAMPLE_ROWS)
            if len(rows) < _SAMPLE_ROWS:
                return Part(path, is_whole)
            pq.write_table(pa.table(rows), copy := self._new_folder() / "sample.parquet")
            return Part(copy, False)
        if part.is_whole and len(head) <= _MOST_WHOLE_BYTES:
            return Part(path, is_whole)
        return Part(first_lines(file, _SAMPLE_BYTES, self._options, self._folder), False)

    def asking(self, read: Callable[[], T], part: Part, blamed: str | None = None) -> T | None:
        """Notes why `read` fails. `blamed` is the field for an error that names none."""
        try:
            return read()
        except (BadInput, BadParameter) as error:
            text = archives.named(str(error), self._folder)
        field = field_of(text)
        is_answered = field in _ASSUMED and any(question.field == field for question in self.questions)
        # A sample may end inside a row, so only the job can tell whether a row is bad.
        if (field or part.is_whole) and not is_answered:
            self.questions.append(Question(text=text, field=field or blamed))
        if field not in _ASSUMED or getattr(self._options, field) is not None:
            return None
        self._options = self._options.model_copy(update={field: _ASSUMED[field]})
        return self.asking(read, part, blamed)

    def build(self, path: Path) -> StoredGraph | None:
        opened = open_input({path: ()}, self._options)
        # Other formats leave nothing to ask, and may declare any number of vertices in a few bytes.
        if not isinstance(opened, list) or not opened[0].has_columns:
            return None
        build_from_lists(
            opened, {}, self._options, self._runner, self._scratch(), folder := self._new_folder()
        )
        return StoredGraph(folder)

    def match(self, path: Path, graph: StoredGraph) -> TableMatch:
        left, right = (graph.reading.get("ends") or {}).get("names") or ("", "")
        ends = KnownKeys(graph.folder, sides=(left, right) if graph.reading.get("bipartite") else None)
        try:
            (table,) = read_tables({path: ()}, self._options, ends, self._runner, self._scratch())
        except NoMatches:
            return TableMatch(key=None, rows=self._read_cells(path, self._options), matches=0)
        found = (ends.keys.find_all(read_bucket(batch.file)[KEY]) for batch in table.batches)
        matches = sum(int((ids >= 0).sum()) for ids in found)
        return TableMatch(key=table.key.name, rows=table.rows, matches=matches)

    def read_records(self, path: Path) -> None:
        """Records are not linked, since a few of them can make very many edges."""
        options = self._options
        check([path], options)
        if not re.match(FORMATS["jsonl"].opening, InputFile.open(path).first_chunk()):
            self._read_cells(path, options.model_copy(update={"vertex_sheet": options.sheet}))

    def _read_cells(self, path: Path, options: IngestOptions) -> int:
        """Gives each column its type, and returns the number of rows."""
        (opened,) = open_tables({path: ()}, options)
        table = read_whole(opened, options, KnownKeys(), self._scratch(), self._runner.memory_budget)
        for name in table.names:
            table.column(name)
        return table.rows

    def _scratch(self) -> Scratch:
        return Scratch(self._new_folder(), 1)

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))
