"""Makes a client's messages name options as Python does, or as the command line does if it is the caller."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from pregel import doors
from pregel.errors import PregelError
from pregel.records import T


def naming_own_options(cls: type[T]) -> type[T]:
    """Has every public method rewrite the messages in its errors and records, for the client's door."""

    def wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
            try:
                return doors.spelled(method(self, *arguments, **keywords), self._door)
            except PregelError as error:
                error.args = (doors.spell(str(error), self._door),)
                raise

        return call

    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, wrapped(member))
    return cls
