"""numpy's rules for writing into an array and for masks, which numba leaves out.

numpy reads an operand that overlaps its output as if it had been copied first. It also refuses shapes that do
not match. Once a user's function has been typed, a guard is put before each statement to which those rules
apply. A guard costs a few comparisons for a whole array.
"""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import TypingError, types

from pregel.compiler import words
from pregel.compiler.machine_code import unlinked
from pregel.compiler.numba_internals import (
    arrays_may_overlap,
    cgutils,
    impl_ret_borrowed,
    ir,
    update_definitions,
)
from pregel.compiler.semantics.inference import RuleSignature
from pregel.compiler.semantics.rules import Emit, Emitter, base_type

# These work element by element, as ufuncs do. Each is listed with the position of its argument `out`.
_ITEMWISE = {np.clip: 3, np.round: 2, np.around: 2}
# In these, `out` cannot be guarded. A method's position does not count its array.
_UNGUARDED = {np.outer: 2, (types.Array, "clip"): 2}
_FUSED = "unary", "binop", "call"
_POWERS = operator.pow, operator.ipow, np.power


def _guard() -> None:
    """A placeholder callee for the guards that are inserted into the IR. It is never called."""


words.declare(_guard)


def add_guards(state: Any) -> None:
    """Takes the state of numba's pipeline, just after type inference."""
    for block in state.func_ir.blocks.values():
        guarded = _GuardedBlock(state, block.scope)
        for statement in block.body:
            guarded.add(statement)
        block.body = guarded.body
    update_definitions(state.func_ir)


class _GuardedBlock:
    """Collects a block's statements, each after its guards."""

    def __init__(self, state: Any, scope: Any) -> None:
        self._state, self._scope = state, scope
        self.body: list[Any] = []
        self._unread: dict[str, Any] = {}  # the assignments of temporary arrays that nothing has read yet

    def add(self, statement: Any) -> None:
        self._place = statement.loc
        self._keep_order(statement)
        match statement:
            case ir.SetItem():
                statement.index = self._index_to_write(statement.target, statement.index)
                statement.value = self._items_to_write(statement.target, statement.value)
            case ir.StaticSetItem():
                self._check_masks(statement.target, statement.index_var)
                statement.value = self._items_to_write(statement.target, statement.value)
            case ir.Assign(value=ir.Expr()):
                self._add_expression(statement.value)
        self.body.append(statement)

    def _keep_order(self, statement: Any) -> None:
        """numba would fuse `a * 2 + f(a)` into one loop, and so compute `a * 2` after `f` has changed `a`.

        It does not fuse across a plain assignment, so one is put in wherever something may write in between.
        """
        for variable in statement.list_vars():
            self._unread.pop(variable.name, None)
        if self._may_write(statement):
            for assignment in self._unread.values():
                target, assignment.target = assignment.target, self._scope.make_temp(self._place)
                self._state.typemap[assignment.target.name] = self._state.typemap[target.name]
                self.body.append(ir.Assign(assignment.target, target, self._place))
            self._unread.clear()
        is_computed = isinstance(statement, ir.Assign) and getattr(statement.value, "op", None) in _FUSED
        if is_computed and statement.target.is_temp and self._is_array(statement.target):
            self._unread[statement.target.name] = statement

    def _may_write(self, statement: Any) -> bool:
        operation = getattr(statement.value, "op", None) if isinstance(statement, ir.Assign) else None
        if operation != "call":
            return operation == "inplace_binop" or isinstance(statement, ir.SetItem | ir.StaticSetItem)
        callee = self._kind(statement.value.func)
        of_array = isinstance(getattr(callee, "this", None), types.Array)
        return not (of_array or isinstance(callee, types.Function | types.NumberClass))

    def _add_expression(self, expression: Any) -> None:
        match expression.op:
            case "getitem":
                self._check_masks(expression.value, expression.index)
            case "static_getitem" if expression.index_var is not None:
                self._check_masks(expression.value, expression.index_var)
            case "binop":
                self._check_power(expression.fn, [expression.lhs, expression.rhs])
            case "inplace_binop":
                self._check_power(expression.fn, [expression.lhs, expression.rhs])
                if self._is_array(expression.lhs):
                    expression.rhs = self._operand(expression.lhs, expression.rhs)
            case "call":
                self._add_call(expression)

    def _add_call(self, call: Any) -> None:
        function = getattr(self._kind(call.func), "typing_key", None)
        if isinstance(function, np.ufunc):
            first_output = function.nin
        elif function is np.dot:
            first_output = 2
        elif (first_output := (_ITEMWISE | _UNGUARDED).get(function, 0)) == 0:
            return
        self._check_power(function, call.args[:2])
        keywords = dict(call.kws)
        outputs = [*call.args[first_output:], *(keywords[name] for name in keywords if name == "out")]
        outputs = list(filter(self._is_array, outputs))
        starred = len(self._kind(call.vararg)) if call.vararg else 0
        if (outputs and function in _UNGUARDED) or (starred and starred + len(call.args) > first_output):
            raise self._refusal("this call cannot be compiled with `out`; assign its result to `out[:]`")
        for output in outputs:
            first = function in _ITEMWISE and (keywords.get("a") or call.args[0])
            if first and self._kind(output).dtype != self._item(first):
                raise self._refusal("this call cannot be compiled with an `out` of another type")
            guard = self._unshared if function is np.dot else self._operand  # numba checks `dot`'s shapes.
            inputs = [guard(output, operand) for operand in call.args[:first_output]]
            call.args = [*inputs, *call.args[first_output:]]
            call.kws = [(name, given if name == "out" else guard(output, given)) for name, given in call.kws]

    def _operand(self, output: Any, operand: Any) -> Any:
        """What to read in place of an operand, while `output` is written item by item."""
        if not self._is_array(operand) or operand.name == output.name:
            return operand
        self._call(_check_broadcast, types.none, output, operand)
        return self._unshared(output, operand)

    def _unshared(self, output: Any, operand: Any) -> Any:
        if not self._is_array(operand):
            return operand
        return self._call(_copy_if_overlapping, self._kind(operand), output, operand)

    def _index_to_write(self, target: Any, index: Any) -> Any:
        self._check_masks(target, index)
        has_arrays = any(isinstance(part, types.Array) for part in _parts(self._kind(index)))
        if self._is_array(target) and has_arrays:
            return self._call(_copy_if_overlapping, self._kind(index), target, index)
        return index

    def _items_to_write(self, target: Any, items: Any) -> Any:
        """numba copies an array that is assigned to a slice of itself, but not a list."""
        kind = self._kind(items)
        if isinstance(kind, types.List) and self._kind(target) == kind:
            return self._call(_copy_list, kind, items)
        return items

    def _check_masks(self, array: Any, index: Any) -> None:
        if self._is_array(array) and any(map(_is_mask, _parts(self._kind(index)))):
            self._call(_check_mask_shapes, types.none, array, index)

    def _check_power(self, function: Any, operands: list[Any]) -> None:
        if function in _POWERS and len(operands) == 2:
            of_numpy = function is np.power or any(map(self._is_array, operands))
            if of_numpy and all(isinstance(self._item(each), types.Integer) for each in operands):
                self._call(_check_exponent, types.none, operands[1])

    def _call(self, guard: Any, result: Any, *operands: Any) -> Any:
        """Adds a call that `guard` compiles, given the operands' types. Returns the result's variable."""
        state, place, kinds = self._state, self._place, list(map(self._kind, operands))
        callee, returned = self._scope.make_temp(place), self._scope.make_temp(place)
        call, emit = ir.Expr.call(callee, list(operands), (), place), guard(*kinds)
        state.typemap[callee.name] = state.typingctx.resolve_value_type(_guard)
        state.typemap[returned.name] = result
        state.calltypes[call] = RuleSignature(result, emit, kinds, False)
        self.body += [ir.Assign(ir.Global("guard", _guard, place), callee, place)]
        self.body += [ir.Assign(call, returned, place)]
        return returned

    def _kind(self, variable: Any) -> Any:
        kind = self._state.typemap[variable.name]
        return base_type(kind) if isinstance(kind, types.Optional) else kind

    def _item(self, variable: Any) -> Any:
        """The type of an array's items, or of a number."""
        return self._kind(variable).dtype if self._is_array(variable) else self._kind(variable)

    def _is_array(self, variable: Any) -> bool:
        return isinstance(self._kind(variable), types.Array)

    def _refusal(self, cause: str) -> TypingError:
        return TypingError(cause, loc=self._place, highlighting=False)


def _parts(index: Any) -> list[Any]:
    return list(index) if isinstance(index, types.BaseTuple) else [index]


def _is_mask(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.dtype == types.boolean


def _shape(code: Emitter, kind: Any, array: Any) -> list[Any]:
    parts = code.context.make_array(kind)(code.context, code.builder, array)
    return list(cgutils.unpack_tuple(code.builder, parts.shape, kind.ndim))


def _check_broadcast(output_kind: Any, operand_kind: Any) -> Emit:
    def emit(code: Emitter, output: Any, operand: Any) -> Any:
        builder, mismatch = code.builder, cgutils.bool_t(operand_kind.ndim > output_kind.ndim)
        shapes = _shape(code, output_kind, output), _shape(code, operand_kind, operand)
        for wanted, given in zip(*map(reversed, shapes), strict=False):
            differs = builder.icmp_signed("!=", wanted, given)
            stretches = builder.icmp_signed("==", given.type(1), given)
            mismatch = builder.or_(mismatch, builder.and_(differs, builder.not_(stretches)))
        code.fail_if(mismatch, "an operand cannot be broadcast to the shape of the array that is written")

    return emit


def _check_mask_shapes(array_kind: Any, index_kind: Any) -> Emit:
    def emit(code: Emitter, array: Any, index: Any) -> Any:
        is_tuple = isinstance(index_kind, types.BaseTuple)
        parts = cgutils.unpack_tuple(code.builder, index, len(index_kind)) if is_tuple else [index]
        shape, kinds = _shape(code, array_kind, array), _parts(index_kind)
        for kind, part, axis in zip(kinds, parts, _first_axes(kinds, array_kind.ndim), strict=True):
            mask_shape = _shape(code, kind, part) if _is_mask(kind) else []
            for wanted, given in zip(shape[axis:], mask_shape, strict=False):
                # numpy lets an empty mask index an axis of any length.
                differs = code.builder.icmp_signed("!=", wanted, given)
                differs = code.builder.and_(differs, cgutils.is_not_null(code.builder, given))
                code.fail_if(differs, "a boolean mask does not have the length of the axis that it indexes")

    return emit


def _first_axes(kinds: list[Any], dimensions: int) -> Iterator[int]:
    """For each part of an index, the first of the array's axes to which it applies."""
    counts = [
        kind.ndim if _is_mask(kind) else int(kind not in (types.none, types.ellipsis)) for kind in kinds
    ]
    axis = 0
    for kind, count in zip(kinds, counts, strict=True):
        yield axis
        axis += dimensions - sum(counts) if kind == types.ellipsis else count


def _copy_if_overlapping(output_kind: Any, operand_kind: Any) -> Emit:
    """The operand is an array, or an index that is a tuple with arrays in it."""

    def emit(code: Emitter, output: Any, operand: Any) -> Any:
        context, builder = code.context, code.builder

        def unshared(kind: Any, value: Any) -> Any:
            def borrowed() -> Any:
                return impl_ret_borrowed(context, builder, kind, value)

            if not isinstance(kind, types.Array):
                return borrowed()
            overlaps = arrays_may_overlap(context, builder, (output_kind, output), (kind, value))
            copy = _fortran_copy if kind.layout == "F" else _copy
            return code.choose(overlaps, lambda: code.call(copy, [kind], [value], kind), borrowed)

        if not isinstance(operand_kind, types.BaseTuple):
            return unshared(operand_kind, operand)
        parts = cgutils.unpack_tuple(builder, operand, len(operand_kind))
        return context.make_tuple(builder, operand_kind, list(map(unshared, operand_kind, parts)))

    return emit


def _copy_list(kind: Any) -> Emit:
    return lambda code, items: code.call(_copy, [kind], [items], kind)


def _check_exponent(kind: Any) -> Emit:
    def emit(code: Emitter, exponent: Any) -> Any:
        test = _any_negative if isinstance(kind, types.Array) else _negative
        negative = code.call(test, [kind], [exponent], types.boolean)
        code.fail_if(negative, "numpy takes no int to a negative power; make the base a float")

    return emit


@unlinked
def _copy(items: Any) -> Any:
    return items.copy()


@unlinked
def _fortran_copy(array: Any) -> Any:
    return array.T.copy().T


@unlinked
def _negative(number: Any) -> Any:
    return number < 0


@unlinked
def _any_negative(array: Any) -> Any:
    return array.size > 0 and array.min() < 0
