"""The command line. The flags are made from the operations' models, so even `--help` imports pydantic.

What a command needs beyond that, such as numpy, Arrow, numba and Ray, is imported only when it runs.
"""

from pregel.cli import graphs, jobs, process, serving, streams  # noqa: F401  (These add the commands.)
from pregel.cli.invocation import app


def main() -> None:
    process.collect_less_often()
    with process.leaving_workers_behind(), streams.outliving_their_reader():
        app(prog_name="pregel", obj={"owns_process": True})
