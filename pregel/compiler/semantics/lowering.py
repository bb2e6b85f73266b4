"""Turns typed IR into LLVM's, by our rules where one handles a call, and with checks in a user's code."""

import operator
from types import CodeType
from typing import Any

from numba import types

from pregel.compiler import fallback
from pregel.compiler.numba_internals import Lower, cgutils, ir
from pregel.compiler.semantics import conversions
from pregel.compiler.semantics.arithmetic import negated_power
from pregel.compiler.semantics.inference import RuleSignature
from pregel.compiler.semantics.named_tuples import ReplaceType
from pregel.compiler.semantics.rules import Emitter, base_type, is_number

_CONTAINERS = types.List, types.ListType, types.Set, types.DictType, types.Array
_DIVISIONS = {getattr(operator, i + name) for name in ("truediv", "floordiv", "mod") for i in ("", "i")}


class Lowering(Lower):  # type: ignore[misc]
    @property
    def _users_code(self) -> CodeType | None:
        code: CodeType | None = self.metadata["users_code"]
        return code

    @property
    def _emitter(self) -> Emitter:
        return Emitter(self.context, self.builder, self._users_code, self.loc.line)

    def lower_inst(self, statement: Any) -> None:
        if self._users_code is None:
            super().lower_inst(statement)
            return
        try:
            self._check(statement)
            super().lower_inst(statement)
        except Exception as error:  # numba has no one class for what it cannot compile.
            if fallback.is_our_fault(error):
                raise
            raise fallback.explained([error], self._users_code, self.loc.line) from None

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr" and isinstance(result, ReplaceType):
            (kind,), (record,) = self._load(expression.value)
            record = self._emitter.cast(record, kind, result.owner)
            self.incref(result, record)
            return record
        call = self.fndesc.calltypes.get(expression)
        if not isinstance(call, RuleSignature):
            return super().lower_expr(result, expression)
        code = self._emitter
        kinds, values = self._arguments(expression)
        values = [code.cast(*each) for each in zip(values, kinds, call.kinds, strict=True)]
        if call.bound:
            values.insert(0, self.loadvar(expression.func.name))
        value = call.emit(code, *values)
        return code.cast(self.context.get_dummy_value() if value is None else value, call.return_type, result)

    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        """No rule handles `array ** -k`, so numba compiles it as an ordinary power."""
        function = operator.pow if function is negated_power else function
        return super().lower_binop(result, expression, function)

    def _arguments(self, expression: Any) -> tuple[list[Any], list[Any]]:
        """The types and values of an operator's or a call's arguments. Keywords come last."""
        if expression.op == "unary":
            return self._load(expression.value)
        if expression.op != "call":
            return self._load(expression.lhs, expression.rhs)
        kinds, values = self._load(*expression.args)
        if expression.vararg is not None:
            (starred,), (items,) = self._load(expression.vararg)
            kinds += starred
            values += cgutils.unpack_tuple(self.builder, items, len(starred))
        named_kinds, named_values = self._load(*(variable for _, variable in expression.kws))
        return kinds + named_kinds, values + named_values

    def _load(self, *variables: Any) -> tuple[list[Any], list[Any]]:
        return [self.typeof(each.name) for each in variables], [self.loadvar(each.name) for each in variables]

    def _check(self, statement: Any) -> None:
        """Guards each conversion that numba is about to make for this statement."""
        match statement:
            case ir.SetItem():
                self._check_access(operator.setitem, statement.target, statement.index, statement.value)
            case ir.StaticSetItem():
                self._check_access(operator.setitem, statement.target, statement.index_var, statement.value)
            case ir.DelItem():
                self._check_access(operator.delitem, statement.target, statement.index)
            case ir.Assign(value=ir.Var()):
                self._check_assignment(statement.value, self.typeof(statement.target.name))
            case ir.Assign(value=ir.Expr()):
                self._check_expression(statement.value, self.typeof(statement.target.name))

    def _check_expression(self, expression: Any, result: Any) -> None:
        match expression.op:
            case "cast":
                self._check_assignment(expression.value, result)
            case "getitem":
                self._check_access(operator.getitem, expression.value, expression.index)
            case "static_getitem" if expression.index_var is not None:
                self._check_access(operator.getitem, expression.value, expression.index_var)
            case "binop" | "inplace_binop":
                self._check_access(expression.fn, expression.lhs, expression.rhs)
                if expression.fn in _DIVISIONS:
                    self._check_divisor(expression.lhs, expression.rhs)
                conversions.check_lists(self.fndesc.calltypes[expression].return_type, result)
            case "build_tuple":
                for item, wanted in zip(expression.items, result, strict=True):
                    self._check_assignment(item, wanted)
            case "build_list" | "build_set" if isinstance(result, _CONTAINERS):
                for item in expression.items:
                    self._check_assignment(item, result.dtype)
            case "build_map" if isinstance(result, types.DictType):
                for pair in expression.items:
                    for kind, value, wanted in zip(*self._load(*pair), result.keyvalue_type, strict=True):
                        conversions.check_item(self._emitter, result, value, kind, wanted)
            case "call" if isinstance(self.typeof(expression.func.name), types.NumberClass):
                for kind, value in zip(*self._arguments(expression), strict=True):
                    if isinstance(kind, types.Float) and isinstance(result, types.Integer):
                        conversions.check_numpy_int(self._emitter, result, kind, value)
            case "call" if isinstance(method := self.typeof(expression.func.name), types.BoundFunction):
                name = fallback.method_name(method)
                kinds, values = self._arguments(expression)
                conversions.check_container_call(self._emitter, name, [method.this, *kinds], [None, *values])

    def _check_access(self, operation: Any, *operands: Any) -> None:
        if isinstance(base_type(self.typeof(operands[0].name)), _CONTAINERS):
            conversions.check_container_call(self._emitter, operation, *self._load(*operands))

    def _check_divisor(self, *operands: Any) -> None:
        """numba's own check gives no line, and running numpy operands again as Python would raise nothing."""
        kinds, (_, divisor) = self._load(*operands)
        if all(map(is_number, kinds)) and not getattr(kinds[1], "literal_value", 0):
            self._emitter.fail_if(cgutils.is_scalar_zero(self.builder, divisor), "division by zero")

    def _check_assignment(self, variable: Any, wanted: Any) -> None:
        given = self.typeof(variable.name)
        if given == wanted:
            return
        conversions.check_lists(given, wanted)
        conversions.check_widening(self._emitter, self.loadvar(variable.name), given, wanted)
