"""Rewrites the IR of a user's function before type inference, for what types alone cannot show."""

import copy
import enum
import operator
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from numba import TypingError, types

from pregel.compiler import words
from pregel.compiler.numba_internals import (
    compute_cfg_from_blocks,
    exception_check,
    ir,
    ir_utils,
    update_definitions,
)
from pregel.compiler.semantics.arithmetic import negated_power
from pregel.compiler.semantics.enums import as_ints
from pregel.compiler.semantics.interpreter import write_line
from pregel.compiler.semantics.rules import Emitter, Typed, rule
from pregel.errors import BadParameter


def refusals(function: Any) -> Iterator[Exception]:
    """What numba would compile, but not with Python's meaning."""
    for block in function.blocks.values():
        for value in (statement.value for statement in block.find_insts(ir.Assign)):
            if isinstance(value, ir.Global) and value.value is exception_check:
                # A handler would also catch the failures of our checks, where Python raises nothing.
                yield TypingError("try cannot be compiled", loc=value.loc)


def rewrite(function: Any) -> None:
    """Takes numba's IR, once the comprehensions and inner functions are inlined."""
    update_definitions(function)
    for block in function.blocks.values():
        for statement in block.find_insts(ir.Assign):
            _rewrite_value(function, statement)
            _rewrite_enum(function, statement)
    _check_unassigned(function)
    update_definitions(function)


def _rewrite_value(function: Any, statement: Any) -> None:
    value = statement.value
    if isinstance(value, ir.Global | ir.FreeVar):
        if value.value is print:
            statement.value = ir.Global("print", write_line, value.loc)
        elif value.value is isinstance:
            # The answer would come from the variable's one type, and not from the value that it holds.
            statement.value = ir.Global("isinstance", _refused, value.loc)
    elif isinstance(value, ir.Expr) and value.op == "call" and value.kws:
        callee = ir_utils.guard(ir_utils.get_definition, function, value.func)
        if getattr(callee, "value", None) is BadParameter:
            # numba gives an exception no keywords. `message` and `parameter` sort as they are declared.
            value.args, value.kws = [*value.args, *(given for _, given in sorted(value.kws))], ()
    elif isinstance(value, ir.Expr) and value.op == "binop" and value.fn is operator.pow:
        exponent = ir_utils.guard(ir_utils.get_definition, function, value.rhs)
        if isinstance(exponent, ir.Expr) and exponent.op == "unary" and exponent.fn is operator.neg:
            value.fn = negated_power


def _refused() -> None:
    """numba has no type for this function, and so refuses a global that stands for it."""


def _rewrite_enum(function: Any, statement: Any) -> None:
    """Puts ints in place of the members of an `IntEnum`."""
    value = statement.value
    if isinstance(value, ir.Global | ir.FreeVar):
        statement.value = copy.copy(value)
        statement.value.value = as_ints(value.value)
    elif isinstance(value, ir.Expr) and value.op == "getattr":
        constant, owner = _constant(function, value), _constant(function, value.value)
        if isinstance(constant, enum.IntEnum) or (isinstance(owner, enum.IntEnum) and constant is not None):
            statement.value = ir.Const(as_ints(constant), value.loc)


def _constant(function: Any, source: Any) -> Any:
    """What a global, or a dotted name through modules and enums, stands for. It is None if unknown."""
    source = ir_utils.guard(ir_utils.get_definition, function, source)
    if isinstance(source, ir.Expr) and source.op == "getattr":
        owner = _constant(function, source.value)
        if isinstance(owner, enum.IntEnum):
            return getattr(owner, source.attr) if source.attr in ("name", "value") else None
        return getattr(owner, source.attr, None) if isinstance(owner, ModuleType | enum.EnumType) else None
    return source.value if isinstance(source, ir.Global | ir.FreeVar) else None


def require_assigned(assigned: bool) -> None:
    """Is inserted before each read of a local that may have no value yet."""


words.declare(require_assigned)


@rule(require_assigned)
def _require_assigned(function: Any, kind: Any) -> Typed:
    def emit(code: Emitter, assigned: Any) -> Any:
        code.fail_if(code.builder.not_(assigned), "a local variable is read before it has a value")

    return types.none, emit


def _check_unassigned(function: Any) -> None:
    """Where a local may be read before it is assigned, tracks its assignment in a flag and checks it."""
    blocks = function.blocks
    unsafe_reads = _unsafe_reads(blocks)
    saves = _saves_and_restores(blocks, unsafe_reads)
    saved = {variable.name for statement in saves.values() for variable in statement.list_vars()}
    for block in blocks.values() if saved else ():
        for statement in block.body:
            read = {*unsafe_reads.get(id(statement), ()), *saved.intersection(_reads(statement))}
            unsafe_reads[id(statement)] = [] if id(statement) in saves else sorted(read)
    entry = blocks[min(blocks)]
    scope = entry.scope
    names = sorted(saved.union(*unsafe_reads.values()))
    flags = {name: scope.redefine(f"$assigned_{name}", entry.loc) for name in names}
    for block in blocks.values() if flags else ():
        body = [ir.Assign(ir.Const(False, block.loc), flag, block.loc) for flag in flags.values()]
        body = body if block is entry else []
        for statement in block.body:
            at = statement.loc
            for name in unsafe_reads.get(id(statement), ()):
                callee, unused = scope.make_temp(at), scope.make_temp(at)
                body.append(ir.Assign(ir.Global("require_assigned", require_assigned, at), callee, at))
                body.append(ir.Assign(ir.Expr.call(callee, [flags[name]], (), at), unused, at))
            body.append(statement)
            if isinstance(statement, ir.Assign) and statement.target.name in flags:
                assigned = flags[statement.value.name] if id(statement) in saves else ir.Const(True, at)
                body.append(ir.Assign(assigned, flags[statement.target.name], at))
        block.body = body


def _saves_and_restores(blocks: dict[int, Any], unsafe_reads: dict[int, list[str]]) -> dict[int, Any]:
    """By their ids, the copies that push a possibly unassigned local on Python's stack, or pop it.

    From Python 3.12 on, a comprehension does this to a local that has the name of its own variable. That is
    no read, so these copies pass the local's flag on, and it is checked where the value is used.
    """
    assignments = (each for block in blocks.values() for each in block.find_insts(ir.Assign))
    copies = [
        each
        for each in assignments
        if isinstance(each.value, ir.Var) and (_is_on_stack(each.target) or _is_on_stack(each.value))
    ]
    pending, found = [each for each in copies if id(each) in unsafe_reads], {}
    while pending:
        copy = pending.pop()
        found[id(copy)] = copy
        pending += [each for each in copies if each.value.name == copy.target.name and id(each) not in found]
    return found


def _is_on_stack(variable: Any) -> bool:
    """numba calls a stack slot that outlives a block `$phi`, and spells that `_vphi` when it inlines."""
    return variable.name.startswith("$phi") or "_vphi" in variable.name


def _unsafe_reads(blocks: dict[int, Any]) -> dict[int, list[str]]:
    """By the id of a statement, the locals that it reads and that not every path to it has assigned."""
    graph = compute_cfg_from_blocks(blocks)
    assigns = {
        label: {each.target.name for each in block.find_insts(ir.Assign) if not each.target.is_temp}
        for label, block in blocks.items()
    }
    unassigned: dict[int, set[str]] = {label: set() for label in blocks}  # on some path to the block
    unassigned[min(blocks)] = set().union(*assigns.values())
    pending = [min(blocks)]
    while pending:
        label = pending.pop()
        leaving = unassigned[label] - assigns[label]
        for successor, _ in graph.successors(label):
            if not leaving <= unassigned[successor]:
                unassigned[successor] |= leaving
                pending.append(successor)

    unsafe_reads = {}
    for label, missing in unassigned.items():
        for statement in blocks[label].body if missing else ():
            if names := sorted(missing.intersection(_reads(statement))):
                unsafe_reads[id(statement)] = names
            if isinstance(statement, ir.Assign):
                missing.discard(statement.target.name)
    return unsafe_reads


def _reads(statement: Any) -> list[str]:
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return [source.name]
    return [variable.name for variable in source.list_vars()] if isinstance(source, ir.Inst) else []
