"""Says why a program could not be compiled, and at which of its lines.

numba rewraps an error as text at each call that it passes on its way out. The innermost function of the
user's therefore writes the explanation into that text, between two marks, where the outermost finds it.
"""

import dis
import operator
import re
from types import CodeType
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS

_EXPLANATION = re.compile("⟦(.*?)⟧")
_LONGEST_CAUSE = 200

# These name the syntax behind an instruction that numba does not know.
_SYNTAX = {
    "DICT_MERGE": "** in a call",
    "UNPACK_EX": "* in an assignment",
    "IMPORT_NAME": "an import inside a function",
    "(STORE|DELETE)_GLOBAL": "a change to a global",
    "LOAD_BUILD_CLASS": "a class inside a function",
    r"MATCH_\w+": "a pattern other than a constant",
}

# These turn numba's words for common causes into Python's.
_PLAIN_WORDS = {
    **{
        rf"Use of unsupported opcode \({op}\).*": f"{name} cannot be compiled" for op, name in _SYNTAX.items()
    },
    r"The 'with \(context manager\).*": "with cannot be compiled",
    r"Multiple argument raise.*": "raise with from cannot be compiled",
    r"Unknown attribute 'add' of type \w*(iter|Cursor).*": "a set comprehension cannot be compiled",
    r"The use of a reflected (\w+).* variable '(\w+)' in globals.*": r"the global \2 (\1) cannot be compiled",
    r"Cannot infer the type of variable '(\w+).*": r"\1 is never given an item, which would give its type",
    r"\('wrong tuple length.*'(expected \d+, got \d+)'\)": r"wrong number of values to unpack (\1)",
    r"No definition for lowering (.*)": r"\1 cannot be compiled",
    r"Untyped global name '(\w+)'.*'(builtin_function\w*|function|type)'.*": r"\1() cannot be compiled",
    r"Untyped global name '(\w+)'.*type of <class '([\w.]+)'>.*": r"the global \1 (\2) cannot be compiled",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'.*": r"\2.\1 cannot be compiled",
    r"Unknown attribute '(\w+)' of type (?:Literal\[)?(?:reflected )?(\w+).*": r"\2.\1 cannot be compiled",
    r"(format spec in f-strings|Use of unsupported opcode \((FORMAT_WITH_SPEC|CONVERT_VALUE)).*": (
        "a format or conversion in an f-string, as in {x:.3f}, cannot be compiled"
    ),
    r"The use of yield in a closure.*": "a generator expression cannot be compiled; a list comprehension can",
    r"Cannot unify (.*) and (.*) for '(\w+).*": r"the variable \3 holds both \1 and \2",
    r"Cannot unify (.*) and (.*) for '\$.*": r"an expression gives both \1 and \2",
    r"\*args in function call should be a tuple, got (\w+).*": r"* in a call cannot take a \1",
    r"Illegal IR, del found.*": "del of a variable cannot be compiled",
    r"Literal\[(\w+)\]\(.*?\)": r"\1",
    r"OptionalType\((\w+)\)": r"\1 | None",
    r"\b(Uni)?Tuple\(": "tuple(",
    r"\bTupleParameter\b": "tuple parameter",
    r"<iv=.*?>": "",
    r"\brange_state_\w+": "range",
    r"\bunicode_type\b": "str",
    r"\b(int|float)64\b": r"\1",
}


def fallback_reason(error: Exception) -> str:
    found = _EXPLANATION.search(str(error))
    return found[1] if found else _cause(error)


def is_explained(error: Exception) -> bool:
    return _EXPLANATION.search(str(error)) is not None


def explained(error: Exception, code: CodeType, line: int | None = None) -> Exception:
    """The error of a user's function, with its cause and line marked, unless a callee has done that."""
    if is_explained(error):
        return error
    place = f"{code.co_filename}, line {line or _line(error, code)}"
    marked: Exception = TypingError(f"⟦{place}: {_cause(error)}⟧", highlighting=False)
    return marked


def _line(error: Exception, code: CodeType) -> int:
    location = getattr(error, "loc", None)
    if getattr(location, "filename", None) == code.co_filename:
        return int(location.line)  # type: ignore[union-attr]
    found = re.search(rf"{re.escape(code.co_filename)} \((\d+)", str(error))
    return int(found[1]) if found else _line_of_statement(str(error), code)


def _line_of_statement(message: str, code: CodeType) -> int:
    """numba gives no place when it refuses `with ... as` or `raise ... from`."""
    for step in dis.get_instructions(code):
        culprit = (step.opname in ("BEFORE_WITH", "LOAD_SPECIAL") and "context manager" in message) or (
            (step.opname, step.arg) == ("RAISE_VARARGS", 2) and "argument raise" in message
        )
        if culprit and step.positions and step.positions.lineno:
            return step.positions.lineno
    return code.co_firstlineno


def _cause(error: Exception) -> str:
    """numba reports from the innermost call outwards, so its first line is the cause."""
    lines = [line.strip() for line in re.sub(r"\x1b\[[0-9;]*m", "", str(error)).splitlines()]
    causes = (line for line in lines if line and not line.startswith("Failed in"))
    cause = next(causes, "numba cannot compile this")
    cause = _unsalted(re.sub(r"\. Raised from .*", "", cause)).rstrip(":")
    for pattern, words in _PLAIN_WORDS.items():
        cause = re.sub(pattern, words, cause)
    return cause[:_LONGEST_CAUSE]


def _unsalted(name: str) -> str:
    return re.sub(r"(?<=\w)_[0-9a-f]{20,24}\b", "", name)


def type_name(kind: Any) -> str:
    """A numba type, as a Python programmer would write it."""
    kind = types.unliteral(kind)
    match kind:
        case types.Optional():
            return f"{type_name(kind.type)} | None"
        case types.List() | types.Set():
            return f"{type(kind).__name__.lower()}[{type_name(kind.dtype)}]"
        case types.DictType():
            return f"dict[{type_name(kind.key_type)}, {type_name(kind.value_type)}]"
        case types.BaseNamedTuple():
            return str(kind.instance_class.__name__)
        case types.BaseTuple():
            return f"tuple[{', '.join(map(type_name, kind))}]"
        case types.Array():
            return "array"
        case types.NoneType():
            return "None"
    return _unsalted(str(kind))


def method_name(bound: Any) -> str:
    """numba keys a method either as `(type, "sort")` or as `"list.append"`."""
    key = bound.typing_key
    return str(key[1] if isinstance(key, tuple) else key).rpartition(".")[2]


def call_name(callee: Any, positional: Any, named: Any) -> str:
    """A call or an operator, with the types of its arguments in place of the arguments."""
    arguments = [*map(type_name, positional), *(f"{name}={type_name(kind)}" for name, kind in named.items())]
    function = getattr(callee, "typing_key", callee)
    if function is operator.getitem:
        return f"{arguments[0]}[{arguments[1]}]"
    if function is operator.contains:
        return f"{arguments[1]} in {arguments[0]}"
    if symbol := OPERATORS_TO_BUILTINS.get(function):
        return f" {symbol} ".join(arguments) if len(arguments) == 2 else f"{symbol} {arguments[0]}"
    if isinstance(callee, types.BoundFunction):
        name = f"{type_name(callee.this).partition('[')[0]}.{method_name(callee)}"
    else:
        function = getattr(getattr(function, "function", function), "dispatcher", function)
        module = getattr(function, "__module__", None) or ""
        name = getattr(function, "__name__", None) or ("iter" if function == "getiter" else str(function))
        name = f"{module.partition('.')[0]}.{name}" if module.startswith(("numpy", "math")) else name
    return f"{name}({', '.join(arguments)})"
