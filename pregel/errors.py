"""The one exception tree. Each error has a message, which names the cause and the way out."""

import difflib
from collections.abc import Callable, Collection


class PregelError(Exception):
    """Anything that pregel refuses or fails to do. If an option is at fault, `field` has its name."""

    field: str | None = None
    parameter: str | None = None


class BadInput(PregelError):
    """A file or an in-memory graph cannot be read as a graph."""


class TooLarge(BadInput):
    """A body, an upload or what a file unpacks to is past a server's limit."""


class BadParameter(PregelError):
    """A parameter, an option, a setting or a program's declaration is wrong.

    A program raises it to refuse one of its parameters, which `parameter` then names.
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter


class UnknownAlgorithm(BadParameter):
    """No algorithm has this name."""


class NotFound(PregelError):
    """Something that was asked for does not exist."""


class UnknownGraph(NotFound):
    """No graph has this name."""


class UnknownJob(NotFound):
    """No job has this id."""


class UnknownVertex(NotFound):
    """No vertex has this key."""


class UnknownTable(NotFound, KeyError):
    """The result has no table of this name. It is a `KeyError` too, since the tables are a mapping."""

    __str__ = Exception.__str__  # A `KeyError` would put its message in quotes.


class Conflict(PregelError):
    """The request does not fit the present state of a job or a graph."""


class DamagedData(PregelError):
    """Stored files are missing or altered."""


class NewerFormat(DamagedData):
    """Stored files were written by a later version of pregel."""


class ClusterError(PregelError):
    """Ray cannot be reached, or cannot give what the work needs."""


class StorageError(PregelError):
    """The store cannot be reached, or refuses a request."""


class JobFailed(PregelError):
    """A job ended without a result."""


class QueueFull(PregelError):
    """Too many jobs are waiting. The same request may succeed later."""


class Unauthorized(PregelError):
    """The server wants a token, and got none or another."""


class Forbidden(PregelError):
    """The server does not do this for anyone, such as reading outside its `import_dir`."""


class ServerError(PregelError):
    """The server cannot be started or reached, or does not answer as a pregel server does."""


class PregelWarning(UserWarning):
    """The work succeeded, but perhaps not as its caller expects."""


def unknown_table(name: str, known: Collection[str]) -> UnknownTable:
    way_out = did_you_mean(str(name), known) if known else "its program has no Table"
    return UnknownTable(f"the result has no table {name!r}: {way_out}")


def no_vertex_rows(job: str) -> Conflict:
    return Conflict(f"job {job} is a match, which has no row for a vertex: read or save all its rows")


def no_tables(job: str) -> UnknownTable:
    return UnknownTable(f"job {job} is a match, which has no tables beside its rows")


def did_you_mean(
    name: str, known: Collection[str], otherwise: str | None = None, show: Callable[[str], str] = str
) -> str:
    """The way out of a misspelt name. If no known one is near, that is `otherwise`, or else their list."""
    if near := difflib.get_close_matches(name[:200], known, 1):
        return f"did you mean {show(near[0])}?"
    return otherwise or f"there are {', '.join(map(show, known))}"


def rebuilt(
    name: str | None, message: str, parameter: str | None, field: str | None, otherwise: type[PregelError]
) -> PregelError:
    """An error that was stored or sent by the name of its class."""
    found = globals().get(name or "")
    kind = found if isinstance(found, type) and issubclass(found, PregelError) else otherwise
    error = kind(message)
    error.parameter, error.field = parameter, field
    return error


def public_name(error: PregelError) -> str:
    """The name under which `rebuilt` finds its class, or the nearest base of an internal one."""
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ == __name__)
