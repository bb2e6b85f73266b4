"""The result of a search for a pattern."""

from pregel.client.job_rows import JobRows
from pregel.client.service import TableRows
from pregel.errors import Conflict
from pregel.schema.mentions import option, spell


class Matches(JobRows):
    """A row for each match of a pattern. With `count=True` it has no rows, and `len` is their number."""

    def __len__(self) -> int:
        """The number of matches."""
        return int(self.job.summary["matches"])

    def _rows_to_save(self) -> TableRows:
        if self.job.params["count"]:
            cause = f"job {self.job.id} has no rows to save: match again without {option('count', True)}"
            raise Conflict(spell(cause, self._saver.interface))
        return self._rows

    def _title(self) -> str:
        pattern = " ".join(str(self.job.pattern).split())
        return f"{self._amount()} of {pattern} in {self.job.graph!r}, job {self.job.id}"

    def _caption(self, shown: int) -> str:
        return f"{self.job.pattern} in {self.job.graph}: {shown} of {self._amount()}"

    def _amount(self) -> str:
        return f"{len(self):,} {'match' if len(self) == 1 else 'matches'}"
