"""The arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

from pregel.cli import completion
from pregel.cli.outcome import TOP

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
        "--output", "-o", metavar="FILE", help="Write every row to a .csv, .tsv, .jsonl or .parquet file."
    ),
]
Raw = Annotated[bool, Option("--raw", help="In CSV and TSV, leave text that looks like a formula as it is.")]
Workers = Annotated[int | None, Option(min=1, help="How many workers; by default, one for each node.")]
Threads = Annotated[int | None, Option(min=1, help="Threads in each worker; by default, one for each core.")]
Replace = Annotated[bool, Option("--replace", help="Replace the graph of that name.")]
Columns = Annotated[
    str | None, Option(metavar="SRC,DST[,WEIGHT]", help="The columns to read. A+B makes a tuple.")
]
EdgeColumns = Annotated[str | None, Option(metavar="A,B|*", help="Further columns of the edges to keep.")]
Vertices = Annotated[str | None, Option(metavar="FILE", help="A table with a row for each vertex.")]
KeyColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="Where that table has its keys, as A or A+B.")
]
Repeats = Annotated[str | None, Option(metavar="sum|min|max|keep", help="What becomes of repeated edges.")]
Encoding = Annotated[str | None, Option(help="A text file's encoding, if not UTF-8.")]
Format = Annotated[str | None, Option(help="The files' format, such as adjlist; by default it is detected.")]
DecimalMark = Annotated[
    str | None, Option(metavar="point|comma", help="The decimal mark of numbers in text.")
]
DateOrder = Annotated[
    str | None,
    Option(metavar="dmy|mdy|ymd", help="The order of day, month and year in dates like 01/02/2025."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook that has the edges.")]
VertexSheet = Annotated[str | None, Option(metavar="NAME", help="The sheet that has the table of vertices.")]
Mirror = Annotated[str | None, Option(metavar="URL", help="Where wikis are downloaded from.")]
