"""Type inference that asks our rules before numba's."""

import inspect
import operator
from typing import Any

from numba import TypingError, types

from pregel.compiler import arrays, fallback, structs, words
from pregel.compiler.fallback import type_name
from pregel.compiler.numba_internals import Context, Signature, TypeInferer
from pregel.compiler.semantics import arithmetic, enums, optionals, vectors  # noqa: F401  (They add rules.)
from pregel.compiler.semantics.conversions import truncates
from pregel.compiler.semantics.named_tuples import ReplaceType, unified
from pregel.compiler.semantics.rules import RULES, Emit, base_type, refuse


class RuleSignature(Signature):  # type: ignore[misc]
    """The signature of a call that a rule handles. It lists no arguments, so numba's passes skip it."""

    def __init__(self, result: Any, emit: Emit, kinds: list[Any], bound: bool) -> None:
        super().__init__(result, (), None)
        self.emit, self.kinds = emit, kinds
        self.bound = bound  # whether `emit` takes the callee's value before the arguments


class TypingContext(Context):  # type: ignore[misc]
    """A view of numba's context: it shares all that is registered there, and changes nothing."""

    __slots__ = ("_shared",)

    def __init__(self, shared: Any) -> None:
        self.__dict__, self._shared = vars(shared), shared  # type: ignore[misc]

    def __eq__(self, other: object) -> bool:
        """numba keeps what it compiles for a library call forever, by context. All views share that entry."""
        return self._shared is getattr(other, "_shared", other)

    def __hash__(self) -> int:
        return hash(self._shared)

    def resolve_getattr(self, owner: Any, name: str) -> Any:
        if name == "_replace" and isinstance(base_type(owner), types.BaseNamedTuple):
            return ReplaceType(base_type(owner))
        return super().resolve_getattr(owner, name)

    def resolve_setattr(self, target: Any, name: str, value: Any) -> Any:
        if isinstance(target, structs.StructType):
            return structs.assignment(target, name, value)
        return super().resolve_setattr(target, name, value)

    def resolve_setitem(self, target: Any, index: Any, value: Any) -> Any:
        try:
            return super().resolve_setitem(target, index, value)
        except TypingError:
            if isinstance(target, words.PointerType):
                cause = f"{type_name(value)} cannot be stored as {type_name(target.item)}"
            else:
                cause = f"{type_name(target)}[{type_name(index)}] = {type_name(value)} cannot be compiled"
            raise refuse(cause) from None

    def unify_pairs(self, first: Any, second: Any) -> Any:
        """numba would keep signed and unsigned ints of 64 bits together in a float."""
        both = super().unify_pairs(first, second)
        classes = {getattr(kind, "instance_class", None) for kind in (first, second)}
        if both is None and isinstance(first, types.BaseNamedTuple) and len(classes) == 1:
            return unified(self, first, second)
        if both == types.float64 and all(isinstance(kind, types.Integer) for kind in (first, second)):
            return None
        return both


class Inference(TypeInferer):  # type: ignore[misc]
    is_user_code = False
    """Whether the function is a user's, and not the engine's."""

    def errors(self) -> list[Exception]:
        """Infers the types, and goes on past each error, so that the user sees them all at once."""
        self._untyped_globals: list[Exception] = []
        self.build_constraint()
        return [*self._untyped_globals, *(self.propagate(raise_errors=False) or ())]

    def typeof_global(self, statement: Any, target: Any, value: Any) -> None:
        try:
            super().typeof_global(statement, target, value)
        except TypingError as error:
            self._untyped_globals.append(error)

    def resolve_call(self, callee: Any, positional: Any, named: Any) -> Any:
        function = getattr(callee, "typing_key", callee)
        if by_rule := self._apply_rule(callee, function, positional, named):
            return by_rule
        if function is arrays.copy_to_heap and not words.fits(
            types.unliteral(positional[2]), positional[1].item
        ):
            raise refuse(f"{type_name(positional[2])} cannot be stored as {type_name(positional[1].item)}")
        if function is arithmetic.negated_power:
            callee = self.context.resolve_value_type(operator.pow)
        if not self.is_user_code:
            return super().resolve_call(callee, positional, named)
        if _is_get_of_empty_dict(callee) and len(positional) == 2:
            # The default's type stands in until an item is stored, and then this call is typed again.
            return Signature(types.unliteral(positional[1]), tuple(positional), None)
        try:
            signature = super().resolve_call(callee, positional, named)
        except TypingError as error:
            if fallback.is_explained(error):
                raise
            signature = None
        except AttributeError:  # numba raises this for `a += b` where the result does not fit in the array.
            if not (positional and isinstance(positional[0], types.Array)):
                raise
            signature = None
        if signature is None or self._truncates(callee, positional, signature):
            empty = isinstance(callee, types.BoundFunction) and not callee.this.is_precise()
            until = " before an item has been stored, which gives the types" if empty else ""
            raise refuse(f"{fallback.call_name(callee, positional, named)} cannot be compiled{until}")
        return signature

    def _apply_rule(self, callee: Any, function: Any, positional: Any, named: Any) -> RuleSignature | None:
        bound = isinstance(callee, types.NamedTupleClass | types.IntEnumClass | ReplaceType)
        found = vectors.rule_for(function, positional) or RULES.get(type(callee) if bound else function)
        if found is None or (found.users_only and not self.is_user_code):
            return None
        kinds = [
            base_type(kind) if isinstance(kind, types.Optional) and not found.takes_none else kind
            for kind in (*positional, *named.values())
        ]
        arguments = kinds[: len(positional)]
        keywords = dict(zip(named, kinds[len(positional) :], strict=True))
        try:
            typed = found.apply(function, *arguments, **keywords)
        except TypeError:
            if _accepts(found.apply, arguments, keywords):
                raise
            return None
        return typed and RuleSignature(*typed, kinds, bound)

    def _truncates(self, callee: Any, positional: Any, signature: Any) -> bool:
        """numba takes `range(2.5)` for `range(2)`. A container's methods have checks of their own."""
        if any(isinstance(kind, types.List | types.Set) for kind in positional[:1]):
            return False
        return isinstance(callee, types.Function) and any(map(truncates, positional, signature.args))


def _is_get_of_empty_dict(callee: Any) -> bool:
    is_of_dict = isinstance(callee, types.BoundFunction) and isinstance(callee.this, types.DictType)
    return is_of_dict and not callee.this.is_precise() and fallback.method_name(callee) == "get"


def _accepts(apply: Any, arguments: list[Any], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(apply).bind(None, *arguments, **keywords)
    except TypeError:
        return False
    return True
