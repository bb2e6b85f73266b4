"""The search for a pattern. The job service does its work."""

import re
from typing import Annotated

from pydantic import Field, StrictBool

from pregel.operations.models.jobs import CheckpointSeconds
from pregel.schema.options import Count, Options, Shown, Threads
from pregel.schema.records import example


class Match(Options):
    """Find a pattern in a graph, with a row for each match."""

    model_config = example(pattern="(a)->(b)->(a)", where="a < b", select=["a", "b"], limit=100)

    pattern: Annotated[str, Shown("PATTERN", is_argument=True)] = Field(
        kw_only=False,
        description="Paths with commas between them, such as `(a)-[x]->(b)->(c), NOT (a)->(c)`.",
    )
    where: Annotated[str | None, Shown("SQL")] = Field(
        default=None,
        kw_only=False,
        description="A SQL expression that each match must pass. It sees names such as a (the key), "
        "a.country, a.in_degree and x.amount.",
    )
    select: Annotated[str | list[str] | None, Shown("A,B", is_repeated=True)] = Field(
        default=None,
        kw_only=False,
        description="The columns, which are such names, or `x.*` for all those of x. By default, they are "
        "the named vertices.",
    )
    limit: Count | None = Field(default=None, description="Stop after this many matches.")
    count: StrictBool = Field(default=False, description="Only count the matches, and store no rows.")
    workers: Count | None = Field(
        default=None, description="How many workers. By default, one for each node."
    )
    threads: Threads | None = Field(
        default=None, description="How many threads each worker has. By default, one for each core."
    )
    checkpoint_seconds: CheckpointSeconds | None = Field(
        default=None, description="Seconds between checkpoints."
    )

    @property
    def columns(self) -> list[str] | None:
        """`select` as a list. One text may hold several names, but each item of a list is one name."""
        return split_names(self.select) if isinstance(self.select, str) else self.select


def split_names(text: str) -> list[str]:
    """Splits at the commas that are not inside double quotes."""
    return [name.strip() for name in re.findall(r'(?:"[^"]*"|[^,])+', text) if name.strip()]
