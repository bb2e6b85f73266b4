"""Calls from compiled code into Python, which take the GIL: `print`, `str`, `repr` and f-strings."""

import collections
import functools
import sys
from typing import Any

from numba import types

from pregel.compiler import words
from pregel.compiler.fallback import type_name
from pregel.compiler.numba_internals import cgutils
from pregel.compiler.semantics.rules import Emitter, Typed, refuse, rule


def call_python(code: Emitter, function: Any, kinds: Any, values: Any, result: Any) -> Any:
    """The function must be one that pickle can name. What it raises goes on through the compiled code."""
    context, builder = code.context, code.builder
    python, environment = context.get_python_api(builder), context.get_env_manager(builder)
    gil = python.gil_ensure()
    objects = [python.unserialize(python.serialize_object(function))]
    for value, kind in zip(values, kinds, strict=True):
        value = code.cast(value, kind, types.unliteral(kind))
        context.nrt.incref(builder, types.unliteral(kind), value)  # Boxing takes over a reference.
        objects.append(python.from_native_value(_printable(kind), value, environment))

    def pass_on_errors(failed: Any) -> None:
        with cgutils.if_unlikely(builder, failed):
            for each in objects:
                python.decref(each)
            python.gil_release(gil)
            context.call_conv.return_exc(builder)

    pass_on_errors(python.c_api_error())
    objects.append(python.call_function_objargs(objects[0], objects[1:]))
    pass_on_errors(cgutils.is_null(builder, objects[-1]))
    native = python.to_native_value(result, objects[-1])
    pass_on_errors(native.is_error)
    for each in objects:
        python.decref(each)
    python.gil_release(gil)
    return native.value


def _printable(kind: Any) -> Any:
    """The type as which a value is handed to Python.

    A named tuple goes as a copy of its class, because cached code may be loaded where the user's module
    has another name.
    """
    kind = types.unliteral(kind)
    if isinstance(kind, types.Optional):
        return types.Optional(_printable(kind.type))
    if isinstance(kind, types.List | types.Set):
        return kind.copy(dtype=_printable(kind.dtype))
    if isinstance(kind, types.BaseAnonymousTuple):
        return type(kind)(*_items(kind))
    if isinstance(kind, types.BaseNamedTuple) and _prints_plainly(kind.instance_class):
        copy = collections.namedtuple(kind.instance_class.__name__, kind.fields)  # type: ignore[misc]
        return type(kind)(*_items(kind), copy)
    if isinstance(kind, types.Number | types.Boolean | types.NoneType | types.UnicodeType | types.Array):
        return kind
    raise refuse(f"compiled code cannot turn {type_name(kind)} into text")


def _items(kind: Any) -> tuple[Any, ...]:
    """What the constructor of a tuple's type takes to describe its items."""
    if isinstance(kind, types.UniTuple | types.NamedUniTuple):
        return _printable(kind.dtype), kind.count
    return ([_printable(item) for item in kind],)


def _prints_plainly(cls: Any) -> bool:
    inherited = cls.__str__ is object.__str__ and cls.__format__ is object.__format__
    return inherited and cls.__repr__.__module__ == collections.__name__


def write_line(*values: Any, sep: str | None = " ", end: str | None = "\n", flush: bool = False) -> None:
    """`print`, in one write, so that the lines of several threads do not mix."""
    if sys.stdout is not None:
        text = (" " if sep is None else sep).join(map(str, values))
        sys.stdout.write(text + ("\n" if end is None else end))
        if flush:
            sys.stdout.flush()


def _write_line(keywords: tuple[str, ...], *arguments: Any) -> None:
    count = len(arguments) - len(keywords)
    write_line(*arguments[:count], **dict(zip(keywords, arguments[count:], strict=True)))


words.declare(write_line)


@rule(write_line, takes_none=True)
def _print(function: Any, *kinds: Any, **options: Any) -> Typed:
    if not options.keys() <= {"sep", "end", "flush"}:
        raise refuse("a compiled print() takes no keywords but sep, end and flush")
    every, write = [*kinds, *options.values()], functools.partial(_write_line, tuple(options))
    return types.none, lambda code, *values: call_python(code, write, every, values, types.none)


@rule(str, repr, takes_none=True)
def _text(function: Any, kind: Any) -> Typed:
    if function is str and types.unliteral(kind) == types.unicode_type:
        return None
    text = types.unicode_type
    return text, lambda code, value: call_python(code, function, [kind], [value], text)
