"""The arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

from pregel.cli import completion
from pregel.cli.outcome import TOP
from pregel.operations.models.tables import RAW

JobId = Annotated[
    str,
    Argument(metavar="JOB", help="The job's id, as `pregel jobs` shows it.", autocompletion=completion.jobs),
]
GraphName = Annotated[
    str, Argument(metavar="GRAPH", help="The graph's name.", autocompletion=completion.graphs)
]
Top = Annotated[int | None, Option(min=0, help=f"How many rows to show.  [default: {TOP}]")]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="FILE|FOLDER/",
        help="Write every row to a .csv, .tsv, .xlsx, .jsonl or .parquet file, or a folder of Parquet parts.",
    ),
]
TableName = Annotated[str | None, Option(metavar="NAME", help="Take this table of the result.")]
Raw = Annotated[bool, Option("--raw", help=RAW)]
Mirror = Annotated[str | None, Option(metavar="URL", help="Where wikis are downloaded from.")]
