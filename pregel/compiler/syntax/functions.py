"""Turns a function into its syntax tree, and the rewritten tree into a function again."""

import __future__

import ast
import bisect
import contextlib
import dis
import itertools
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from pregel.compiler.syntax import refusals, runtime
from pregel.compiler.syntax.loops import LoopWriter
from pregel.program.sources import source_of

# Python picks among these by what the rest of the file imports, and they do not change the meaning.
_SKIPPED = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


def rewritten(function: Any) -> Any:
    """The function in plain loops, with its lines. It is left as it is if its true source is unknown."""
    code = function.__code__
    definition = _parsed(code)
    if definition is None:
        return function
    writer = LoopWriter(definition, {*function.__globals__, *code.co_freevars})
    has_work = writer.has_work(definition) or any(map(refusals.is_refused, ast.walk(definition)))
    if not has_work or not is_source_of(definition, code):
        return function
    definition.body = writer.rewrite(refusals.RefusalWriter().visit(definition).body)
    new = _compiled(definition, code)
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in new.co_freevars)
    names = function.__globals__ | runtime.GLOBALS | refusals.GLOBALS
    copy = FunctionType(new, names, None, function.__defaults__, closure)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def is_source_of(definition: ast.FunctionDef, code: CodeType) -> bool:
    """A file may be edited after its import, and an import hook may compile something else than it says."""
    try:
        return _comparable(_compiled(definition, code)) == _comparable(code)
    except SyntaxError:
        return False


@contextlib.contextmanager
def _without_syntax_warnings() -> Iterator[None]:
    """Python gave them when it first read the source. Before version 3.12, some were deprecations."""
    with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


def _parsed(code: CodeType) -> ast.FunctionDef | None:
    """An indented function is parsed under an `if`, since dedenting it would change its long strings."""
    source = source_of(code) or ""
    is_indented = source[:1].isspace()
    try:
        with _without_syntax_warnings():
            module = ast.parse("if True:\n" * is_indented + source)
    except SyntaxError:
        return None
    ast.increment_lineno(module, code.co_firstlineno - 1 - is_indented)
    found = next((node for node in ast.walk(module) if isinstance(node, ast.FunctionDef)), None)
    return found if found and found.name == code.co_name else None


def _compiled(definition: ast.FunctionDef, original: CodeType) -> CodeType:
    """Compiles a definition inside a dummy function and class, for its free variables and name mangling.

    The dummy class gets leading underscores, which mangling ignores, so that it does not hide the real one.
    """
    scopes = original.co_qualname.split(".")
    pairs = itertools.pairwise(scopes)
    classes = [scope for scope, inner in pairs if scope.isidentifier() and inner != "<locals>"]
    owner = "___" + "".join(classes[-1:])
    module: Any = ast.parse(f"def _pregel_scope({', '.join(original.co_freevars)}):\n class {owner}: pass")
    module.body[0].body[0].body = [definition]
    flags = original.co_flags & __future__.annotations.compiler_flag
    with _without_syntax_warnings():
        code: CodeType = compile(module, original.co_filename, "exec", flags, dont_inherit=True)
    for name in "_pregel_scope", owner, definition.name:
        code = next(each for each in code.co_consts if isinstance(each, CodeType) and each.co_name == name)
    return code.replace(co_qualname=original.co_qualname)


def _comparable(code: CodeType) -> list[Any]:
    """What must be equal in two compilations of one function."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in _SKIPPED]
    offsets = [step.offset for step in steps]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect.bisect_left(offsets, step.argval)
        if isinstance(step.argval, CodeType):
            return _comparable(step.argval)
        if step.opname == "KW_NAMES":
            return code.co_consts[step.arg or 0]
        return sorted(map(ascii, step.argval)) if isinstance(step.argval, frozenset) else ascii(step.argval)

    names = [step.opname.replace("LOAD_METHOD", "LOAD_ATTR").replace("_BORROW", "") for step in steps]
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return [parameters, names, [argument(step) for step in steps]]
