"""Decorators that give the client's methods their options, and their messages Python's spelling."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast, overload

from pregel.client.arguments import plain
from pregel.errors import PregelError
from pregel.schema.options import Options, checked
from pregel.schema.spelling import spell_error, spelled

P = ParamSpec("P")
Request = TypeVar("Request", bound=Options)
Client = TypeVar("Client")
Target = TypeVar("Target")
Second = TypeVar("Second")
Answer = TypeVar("Answer")


class taking(Generic[P, Request]):
    """Lets a method whose last argument is a model be called with that model's fields instead.

    Type checkers see the fields too, because they take them from the model's constructor. An option that is
    None counts as not given.
    """

    def __init__(self, model: Callable[P, Request]) -> None:
        self._model = cast(type[Options], model)

    @overload
    def __call__(
        self, method: Callable[[Client, Request], Answer]
    ) -> Callable[Concatenate[Client, P], Answer]: ...

    @overload
    def __call__(
        self, method: Callable[[Client, Target, Request], Answer]
    ) -> Callable[Concatenate[Client, Target, P], Answer]: ...

    @overload
    def __call__(
        self, method: Callable[[Client, Target, Second, Request], Answer]
    ) -> Callable[Concatenate[Client, Target, Second, P], Answer]: ...

    def __call__(self, method: Callable[..., Answer]) -> Callable[..., Answer]:
        model, declared = self._model, inspect.signature(method)
        leading = list(declared.parameters.values())[:-1]
        signature = declared.replace(parameters=[*leading, *_parameters(model)])

        @functools.wraps(method)
        def call(*arguments: Any, **keywords: Any) -> Answer:
            known = {name: keywords.pop(name) for name in signature.parameters if name in keywords}
            given = signature.bind_partial(*arguments, **known).arguments
            targets = {target.name: given.pop(target.name) for target in leading if target.name in given}
            return method(**targets, request=request_of(model, given | keywords))

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = _documented(inspect.getdoc(method) or inspect.getdoc(model), model)
        return call


def showing(model: type[Options]) -> Callable[[Callable[P, Answer]], Callable[P, Answer]]:
    """Adds the model's fields to the signature and the help of a method that takes any keywords."""

    def show(method: Callable[P, Answer]) -> Callable[P, Answer]:
        declared = inspect.signature(method)
        *named, keywords = declared.parameters.values()
        signature = declared.replace(parameters=[*named, *_parameters(model), keywords])
        method.__signature__ = signature  # type: ignore[attr-defined]
        method.__doc__ = _documented(inspect.getdoc(method), model)
        return method

    return show


def request_of(model: type[Request], given: dict[str, Any]) -> Request:
    fields = model.model_fields
    inputs = {name for name, field in fields.items() if field.exclude}
    values = {
        name: value if name in inputs else plain(value)
        for name, value in given.items()
        if value is not None or name not in fields
    }
    return checked(model, values)


def spelling_messages(cls: type[Client]) -> type[Client]:
    """Has every public method spell the options in its errors and records, for the client's `interface`."""

    def wrapped(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
            try:
                return spelled(method(self, *arguments, **keywords), self.interface)
            except PregelError as error:
                spell_error(error, self.interface)
                raise

        return call

    for name, member in list(vars(cls).items()):
        if inspect.isfunction(member) and not name.startswith("_"):
            setattr(cls, name, wrapped(member))
    return cls


def _parameters(model: type[Options]) -> list[inspect.Parameter]:
    """Those that may be given by position come first."""
    kinds = inspect.Parameter
    parameters = [
        inspect.Parameter(
            name,
            kinds.POSITIONAL_OR_KEYWORD if field.kw_only is False else kinds.KEYWORD_ONLY,
            default=kinds.empty if field.is_required() else field.default,
            annotation=field.annotation,
        )
        for name, field in model.model_fields.items()
    ]
    return sorted(parameters, key=lambda parameter: parameter.kind)


def _documented(summary: str | None, model: type[Options]) -> str:
    lines = (f"{each.name}: {model.model_fields[each.name].description}" for each in _parameters(model))
    wrapped = (textwrap.fill(line, 100, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines)
    return "\n".join([f"{summary}\n\nArgs:", *wrapped])
