"""Says why a program could not be compiled, and at which of its lines.

numba wraps an error in a new one at each level of calls, and keeps only its text. So the explanation is
written into that text between the marks ⟦ and ⟧, from where `fallback_reason` extracts it at the end.
"""

import dis
import operator
import re
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import numba
from numba import NumbaError, TypingError, UnsupportedBytecodeError, types

from pregel.compiler.numba_internals import OPERATORS_TO_BUILTINS

_EXPLANATION = re.compile("⟦(.*?)⟧")
_LONGEST_CAUSE = 200
_PREGEL, _NUMBA = Path(__file__).parents[1], Path(numba.__file__).parent

# These errors only follow from an earlier one, which left some variable without a type.
_CONSEQUENCE = re.compile(r"Undecided type|\bundefined\b|before an item has been stored")
_NO_SOURCE = "cannot be compiled in a lambda, or without the function's source"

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
    r"Untyped global name '([^']+ cannot be compiled)'.*": r"\1",
    r"The 'with \(context manager\).*": "with cannot be compiled",
    r"Multiple argument raise.*": "raise with from cannot be compiled",
    r"Unknown attribute 'add' of type \w*(iter|Cursor).*": f"a set comprehension {_NO_SOURCE}",
    r"length_of_iterator.*": f"np.array() of a list that this loop fills {_NO_SOURCE}",
    r"^(Untyped global name ')?(any|all)['(].*": rf"\2() {_NO_SOURCE}",
    r"^(min|max)\(.*\b(key|default)=.*": rf"\1() with \2= {_NO_SOURCE}",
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
    r"The use of yield in a closure.*": (
        "a generator expression compiles only directly in a for or in a built-in such as sum(), "
        "outside a lambda, and with the function's source"
    ),
    r"Cannot unify (.*) and (.*) for '(\w+).*": r"the variable \3 holds both \1 and \2",
    r"Cannot unify (.*) and (.*) for '\$.*": r"an expression gives both \1 and \2",
    r"\*args in function call should be a tuple, got (\w+).*": r"* in a call cannot take a \1",
    r"Illegal IR, del found.*": "del of a variable cannot be compiled",
    r"Literal\[(\w+)\]\(.*?\)": r"\1",
    r"OptionalType\((\w+)\)": r"\1 | None",
    r"\b(Uni)?Tuple\(": "tuple(",
    r"\bTupleParameter\b": "tuple parameter",
    r"Cannot resolve setattr: \((\w+)\)\.(\w+) = .*": r"\1.\2 cannot be set in compiled code",
    r"IntEnum class<\w+>\((\w+)\)": r"\1",
    r"\b(?:readonly )?array\((\w+), \dd, \w\)": r"array of \1",
    r"<iv=.*?>": "",
    r"(?<=\w)__\d+\b": "",
    r"\bCursor\((\w+)\)": r"iterator over \1",
    r"\b(InEdges)\b": "Edges",
    r"\b(CombinedMessages|MailboxReader)\b": "Messages",
    r"\breflected ": "",
    r"\brange_state_\w+": "range",
    r"\bunicode_type\b": "str",
    r"\b(int|float)64\b": r"\1",
}


def fallback_reason(error: Exception) -> str:
    """Every cause, each on a line of its own."""
    return "\n".join(_explanations([error])) or _cause(error)


def is_our_fault(error: Exception) -> bool:
    """Whether the error is a crash in pregel's code, and not a refusal by us or by numba.

    numba refuses some code with Python's own exceptions, so what counts is whose function raised.
    """
    files = [Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
    owners = [folder for file in files for folder in (_PREGEL, _NUMBA) if file.is_relative_to(folder)]
    return not isinstance(error, NumbaError | UnsupportedBytecodeError) and owners[-1:] == [_PREGEL]


def is_explained(error: Exception) -> bool:
    return _EXPLANATION.search(str(error)) is not None


def explained(errors: list[Exception], code: CodeType, line: int | None = None) -> Exception:
    """Joins the errors of a user's function into one, whose text marks the line and cause of each.

    An error that a callee has explained stays as it is. One that only follows from another is left out.
    """
    causes = [error for error in errors if is_explained(error) or not _CONSEQUENCE.search(str(error))]
    found: list[tuple[int, str]] = []
    for error in causes or errors[:1]:
        at = line or _line(error, code)
        texts = _explanations([error]) or [f"{code.co_filename}, line {at}: {_cause(error)}"]
        found += [(_line_in(text, code) or at, text) for text in texts]
    return _marked(text for _, text in sorted(found, key=operator.itemgetter(0)))


def merged(errors: list[Exception]) -> Exception:
    """Joins the errors of an engine function, which may call several refused functions of the user's."""
    texts = _explanations(errors)
    return _marked(texts) if texts else errors[0]


def unknown_syntax(code: CodeType) -> Iterator[Exception]:
    """numba stops at the first instruction that it does not know, so this finds the others."""
    for step in dis.get_instructions(code):
        for pattern, name in _SYNTAX.items():
            if re.fullmatch(pattern, step.opname) and step.positions:
                yield _marked(
                    [f"{code.co_filename}, line {step.positions.lineno}: {name} cannot be compiled"]
                )


def _explanations(errors: list[Exception]) -> list[str]:
    return list(dict.fromkeys(text for error in errors for text in _EXPLANATION.findall(str(error))))


def _marked(texts: Iterable[str]) -> Exception:
    error: Exception = TypingError("".join(f"⟦{text}⟧" for text in dict.fromkeys(texts)), highlighting=False)
    return error


def _line_in(explanation: str, code: CodeType) -> int | None:
    found = re.match(rf"{re.escape(code.co_filename)}, line (\d+)", explanation)
    return int(found[1]) if found else None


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
    cause = _without_salt(re.sub(r"\. Raised from .*", "", cause)).rstrip(":")
    for pattern, words in _PLAIN_WORDS.items():
        cause = re.sub(pattern, words, cause)
    return cause[:_LONGEST_CAUSE]


def _without_salt(name: str) -> str:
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
    return _without_salt(str(kind))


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
