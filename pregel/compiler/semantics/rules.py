"""Rules, each of which replaces numba's typing and machine code for some calls or operators."""

from collections.abc import Callable
from types import CodeType
from typing import Any, NamedTuple, TypeVar

from llvmlite import ir
from numba import TypingError, types

from pregel.compiler.checks import CheckFailed, CodeSite
from pregel.compiler.numba_internals import cgutils

Emit = Callable[..., Any]
"""Takes an `Emitter` and the arguments' LLVM values, and returns a new reference to the result, if any."""

Typed = tuple[Any, Emit] | None
"""The result's type and its code. None leaves the call to numba."""

F = TypeVar("F", bound=Callable[..., Typed])


class Rule(NamedTuple):
    """`apply` takes the function and its arguments' types. It raises `TypingError` to refuse the call."""

    apply: Callable[..., Typed]
    takes_none: bool  # If not, an optional argument is unwrapped first, and None raises `TypeError`.
    users_only: bool  # The engine's own code is written for numba's meaning, and needs no checks.


RULES: dict[Any, Rule] = {}
"""The rules by function. This is filled at import, and never grows afterwards."""


def rule(*functions: Any, takes_none: bool = False, users_only: bool = True) -> Callable[[F], F]:
    def register(apply: F) -> F:
        RULES.update(dict.fromkeys(functions, Rule(apply, takes_none, users_only)))
        return apply

    return register


def base_type(kind: Any) -> Any:
    """The type without its None, and without the value that a literal carries."""
    return types.unliteral(kind.type if isinstance(kind, types.Optional) else kind)


def is_integer(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def is_number(kind: Any) -> bool:
    return is_integer(kind) or isinstance(kind, types.Float)


def refuse(cause: str) -> TypingError:
    return TypingError(cause, highlighting=False)


class Emitter(NamedTuple):
    """Writes the machine code of one instruction."""

    context: Any
    builder: Any
    code: CodeType | None  # of the user's function, or None in the engine's
    line: int

    def cast(self, value: Any, given: Any, wanted: Any) -> Any:
        return self.context.cast(self.builder, value, given, wanted)

    def call(self, function: Any, kinds: Any, values: Any, result: Any) -> Any:
        """Calls numba's own version of a function, and casts what it returns to `result`."""
        typing = self.context.typing_context
        callee = typing.resolve_value_type(function)
        signature = callee.get_call_type(typing, tuple(kinds), {})
        arguments = [self.cast(*each) for each in zip(values, kinds, signature.args, strict=True)]
        returned = self.context.get_function(callee, signature)(self.builder, arguments)
        return self.cast(returned, signature.return_type, result)

    def intrinsic(self, name: str, *values: Any) -> Any:
        """Calls one of LLVM's functions from floats to a float."""
        kind = values[0].type
        shape = ir.FunctionType(kind, [kind] * len(values))
        return self.builder.call(self.builder.module.declare_intrinsic(f"llvm.{name}", [kind], shape), values)

    def fail_if(self, condition: Any, cause: str) -> None:
        if self.code is not None:
            with cgutils.if_unlikely(self.builder, condition):
                arguments = cause, *CodeSite.of(self.code, self.line)
                self.context.call_conv.return_user_exc(self.builder, CheckFailed, arguments)

    def unwrap(self, value: Any, kind: Any) -> tuple[Any, Any]:
        """Whether the value is not None, and what it holds if so."""
        if not isinstance(kind, types.Optional):
            return cgutils.true_bit, self.cast(value, kind, base_type(kind))
        parts = self.context.make_helper(self.builder, kind, value)
        return cgutils.as_bool_bit(self.builder, parts.valid), parts.data

    def choose(self, condition: Any, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        """A conditional expression, which runs the code of one side only."""
        builder, incoming = self.builder, []
        with builder.if_else(condition) as branches:
            for branch, emit in zip(branches, (then, otherwise), strict=True):
                with branch:
                    incoming.append((emit(), builder.block))
        result = builder.phi(incoming[0][0].type)
        for value, block in incoming:
            result.add_incoming(value, block)
        return result
