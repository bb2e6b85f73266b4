"""How far a search has come: the segments that are left, and the rows so far. That is all of a checkpoint."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

from pregel import storage
from pregel.engine.patterns.rounds import Findings, Segment, Span
from pregel.storage import Checksums, Location

FORMAT = storage.Format("checkpoint of a match", 1)


@dataclasses.dataclass
class SearchProgress:
    fingerprint: str  # of the plan, to which the positions belong
    pending: list[Segment]  # in order
    matches: int = 0
    spans: list[Span] = dataclasses.field(default_factory=list)  # in order
    files: Checksums = dataclasses.field(default_factory=dict)
    bytes: int = 0
    rounds: int = 0

    def deal(self, workers: int, each: int) -> list[list[Segment]]:
        """Takes out the first segments for a round, about `each` for a worker. Too few are first cut up."""
        pieces = max(workers * each // len(self.pending), 1)
        segments = [piece for segment in self.pending for piece in _cut(segment, pieces)]
        dealt, self.pending = segments[: workers * each], segments[workers * each :]
        return [dealt[worker::workers] for worker in range(workers)]

    def add(self, findings: Sequence[Findings]) -> None:
        for own in findings:
            self.pending += own.unfinished
            self.matches += own.matches
            self.spans += own.spans
            self.bytes += own.bytes
        self.pending.sort()
        self.spans.sort(key=lambda span: span.cursor)
        self.rounds += 1

    def add_files(self, saved: Sequence[Checksums]) -> None:
        """Call this before `save`, and at the end. It keeps only the files that have rows of the answer."""
        known = collections.ChainMap(self.files, *saved)
        self.files = {span.file: known[span.file] for span in self.spans}

    def keep_first(self, limit: int) -> None:
        """Drops all that lies after the first `limit` rows so far. Earlier segments may still add rows."""
        if self.matches < limit:
            return
        kept, self.matches = [], 0
        for span in self.spans:
            if self.matches < limit:
                kept.append(span._replace(rows=min(span.rows, limit - self.matches)))
                self.matches += kept[-1].rows
        self.spans, self.matches = kept, limit
        self.pending = [segment for segment in self.pending if kept and segment.cursor < kept[-1].cursor]

    def settled_matches(self) -> int:
        """How many of the matches come before all segments that are left. Counted ones have no order."""
        if not self.spans:
            return self.matches
        return sum(span.rows for span in self.spans if span.cursor < self.pending[0].cursor)

    def save(self, folder: Location) -> None:
        storage.seal(folder, FORMAT, {}, vars(self))

    @classmethod
    def load(cls, folder: Location, rows_folder: Location) -> "SearchProgress":
        """Raises `DamagedData` unless the checkpoint and all its rows are intact."""
        saved = cls(**storage.Sealed(folder, FORMAT).facts)
        saved.pending = [Segment(tuple(cursor), stop) for cursor, stop in saved.pending]
        saved.spans = [Span(tuple(cursor), *place) for cursor, *place in saved.spans]  # type: ignore[arg-type]
        storage.ListedFiles(rows_folder, saved.files).verify()
        return saved


def _cut(segment: Segment, pieces: int) -> list[Segment]:
    """Cuts only between positions of the first step."""
    pieces = min(pieces, segment.size)
    stops = [segment.cursor[0] + segment.size * piece // pieces for piece in range(1, pieces + 1)]
    return [Segment(segment.cursor, stops[0]), *(Segment((a,), b) for a, b in itertools.pairwise(stops))]
