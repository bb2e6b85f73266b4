"""What every command shares: the options for settings, a client, and how it ends."""

import contextlib
import functools
import inspect
import signal
import sys
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import BaseModel

from pregel.cli import flags, process
from pregel.errors import BadParameter, PregelError, PregelWarning
from pregel.schema.mentions import spell
from pregel.schema.options import Options

if TYPE_CHECKING:
    from pregel.client import PregelClient


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pregel {version('pregel')}")
        raise typer.Exit


def shared_options(
    context: typer.Context,
    json: Annotated[bool, typer.Option("--json", help="Print the record alone, as JSON.")] = False,
    home: Annotated[Path | None, typer.Option(help="The folder that holds graphs and jobs.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    url: Annotated[str | None, typer.Option(help="Drive the server at this address.")] = None,
    token: Annotated[str | None, typer.Option(help="The server's token; safer in PREGEL_TOKEN.")] = None,
    engine: Annotated[str | None, typer.Option(help="auto, ray, or inline to stay in this process.")] = None,
    ray_address: Annotated[str | None, typer.Option(help="Join this Ray cluster.")] = None,
    program_dir: Annotated[Path | None, typer.Option(help="A folder of programs to run by name.")] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Print pregel's version."),
    ] = False,
) -> None:
    """They may come before the command's name or after it, so each level adds to one dictionary."""
    given = {name: value for name, value in context.params.items() if name in _SHARED and value}
    context.ensure_object(dict).update(given)


_SHARED = inspect.signature(shared_options).parameters
_HELP = """Graph algorithms as vertex programs, compiled and run on Ray.

\b
  pregel ingest dump.xml.bz2
  pregel run pagerank
  pregel run inbound-count -o counts.csv
  pregel serve"""

# The help is plain, because rich takes longer to import than all the rest.
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
app.callback(help=_HELP)(shared_options)
delete = typer.Typer(no_args_is_help=True, help="Delete a job or a graph, and give its disk back.")
app.add_typer(delete, name="delete")


class Invocation(contextlib.ExitStack):
    def __init__(self, options: dict[str, Any]) -> None:
        super().__init__()
        self.json = options.pop("json", False)
        self._owns_process = options.pop("owns_process", False)
        self.settings = options
        self.stdout = sys.stdout
        if self.json:  # the record has standard output to itself, whatever a user's program prints
            self.enter_context(contextlib.redirect_stdout(sys.stderr))

    def print_json(self, records: BaseModel | Sequence[BaseModel]) -> None:
        if isinstance(records, Sequence):
            print(f"[{','.join(record.model_dump_json() for record in records)}]", file=self.stdout)
        else:
            print(records.model_dump_json(), file=self.stdout)

    @functools.cached_property
    def client(self) -> "PregelClient":
        from pregel.client import PregelClient

        if self._owns_process:
            process.keep_arrow_from_pandas()
        progress = None
        if sys.stderr.isatty():
            from pregel.cli.progress import ProgressLine

            progress = self.enter_context(contextlib.closing(ProgressLine())).show

        class CommandClient(PregelClient):
            interface = "cli"

        return self.enter_context(CommandClient(progress=progress, **self.settings))


def command(
    group: typer.Typer,
    model: type[Options] | None = None,
    summary: str | None = None,
    optional: Collection[str] = (),
) -> Callable[[Callable[..., None]], None]:
    """Adds a command, which has the shared options and gets an `Invocation` as its first argument.

    The fields of a model become flags, which the command gets as keywords, and its docstring begins the help.
    In the command's own docstring, lines that start with `$` are examples. `optional` names the model's
    required fields that the command can fill in itself.
    """

    def add(body: Callable[..., None]) -> None:
        def invoke(**arguments: Any) -> None:
            context = arguments["context"]
            shared_options(**{name: arguments.pop(name) for name in _SHARED})
            with _reporting_errors(), Invocation(context.obj) as invocation:
                options = flags.given_options(model, arguments) if model else {}
                body(invocation, **arguments, **options)

        _, *declared = inspect.signature(body).parameters.values()
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for parameter in (
                *declared,
                *(flags.parameters_of(model, optional) if model else ()),
                *_SHARED.values(),
            )
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        text, _, examples = str(inspect.getdoc(body)).partition("$ ")
        paragraphs = summary or (inspect.getdoc(model) if model else None), text.strip(), f"\b\n$ {examples}"
        help = "\n\n".join(filter(None, paragraphs)).replace("\n$ ", "\n  ")
        group.command(body.__name__.replace("_", "-"), help=help)(invoke)

    return add


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    signal.signal(signal.SIGTERM, _terminate)
    warnings.simplefilter("always", PregelWarning)
    warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
    try:
        yield
    except (PregelError, OSError) as error:
        tell(f"error: {spell(str(error), 'cli')}")
        raise typer.Exit(2 if isinstance(error, BadParameter) else 1) from None
    except KeyboardInterrupt:
        tell("stopped by Ctrl-C")
        raise typer.Exit(128 + signal.SIGINT) from None


def tell(line: str) -> None:
    print(line, file=sys.stderr)


def _terminate(number: int, _: object) -> None:
    """Unwinds, so that running jobs write a checkpoint and Ray ends."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)
