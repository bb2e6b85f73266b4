"""How compiled code reads and writes the words that `Layout` and `Struct` describe."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import config, types
from numba.extending import lower_builtin, models, register_model

from pregel.compiler.numba_internals import AbstractTemplate, cgutils, infer_global, signature
from pregel.program.values import Layout

WORD = ir.IntType(64)
TypedBody = tuple[Any, Callable[..., Any]] | None

CHECKS_BOUNDS = bool(config.BOUNDSCHECK)
"""numba's own checks miss a struct's arrays, which are bare pointers. So with NUMBA_BOUNDSCHECK=1 each of
those points at three words instead: the address of index 0, the first valid index, and the end."""


class PointerType(types.Type):  # type: ignore[misc]
    """A struct's array, without a length or a reference count. Narrow integers are read as int64."""

    def __init__(self, item: Any, stored: Any = None) -> None:
        self.item, self.stored = item, stored
        super().__init__(f"Array({stored or item})")

    @property
    def key(self) -> Any:
        return self.item, self.stored


@register_model(PointerType)
class PointerModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


def builtin(function: Any, *first: type) -> Callable[[Callable[..., TypedBody]], None]:
    """Gives `function` a compiled body, for calls whose first arguments have types of the classes `first`.

    The decorated function takes the arguments' types. It returns the result's type together with a function
    that emits the LLVM code, or None to refuse the call.
    """

    def register(rule: Callable[..., TypedBody]) -> None:
        class Template(AbstractTemplate):  # type: ignore[misc]
            key = function

            def generic(self, args: Any, kws: Any) -> Any:
                args = [types.unliteral(arg) for arg in args]
                found = rule(*args) if all(map(isinstance, args, first)) else None
                return found and signature(found[0], *args)

        def lower(context: Any, builder: Any, called: Any, args: Any) -> Any:
            found = rule(*called.args)
            assert found is not None
            value = found[1](context, builder, called, args)
            return context.get_dummy_value() if value is None else value

        infer_global(function, types.Function(Template))
        lower_builtin(function, *first, types.VarArg(types.Any))(lower)

    return register


def emits(function: Any, result: Any = types.none) -> Callable[[Callable[..., Any]], None]:
    """Like `builtin`, for a function with one result type. The decorated function emits the LLVM code."""

    def register(emit: Callable[..., Any]) -> None:
        builtin(function)(lambda *_: (result, emit))

    return register


def declare(function: Any) -> None:
    """Lets compiled code name a function of ours, whose calls a rule in `semantics` compiles."""
    builtin(function)(lambda *_: None)


def type_of(layout: Layout, writable: bool = False) -> Any:
    if layout.fields:
        found = types.BaseTuple.from_types([type_of(field, writable) for field in layout.fields], layout.kind)
    else:
        found = {float: types.float64, bool: types.boolean}.get(layout.kind, types.int64)
    if layout.is_array:
        found = types.Array(found, 1, "C", readonly=not writable)
    return types.Optional(found) if layout.optional else found


def width(kind: Any) -> int:
    if isinstance(kind, types.Optional):
        return width(kind.type) + 1
    if isinstance(kind, types.BaseTuple):
        return sum(map(width, kind))
    return 4 if kind == types.unicode_type else 2 if isinstance(kind, types.Array) else 1


def fits(given: Any, wanted: Any) -> bool:
    """Whether `Layout.pack` would take such a value. An absent optional raises when it is converted."""
    if isinstance(given, types.Optional):
        return fits(given.type, wanted)
    if isinstance(wanted, types.Optional):
        return given == types.none or fits(given, wanted.type)
    if isinstance(wanted, types.BaseTuple):
        same_length = isinstance(given, types.BaseTuple) and len(given) == len(wanted)
        return same_length and all(map(fits, given, wanted))
    if isinstance(wanted, types.Array):
        return isinstance(given, types.Array) and given.ndim == 1 and fits(given.dtype, wanted.dtype)
    is_integer = isinstance(given, types.Integer | types.Boolean | types.IntEnumMember)
    return is_integer or (isinstance(given, types.Float) and wanted != types.int64)


def convert(context: Any, builder: Any, value: Any, given: Any, wanted: Any, copy: Any = None) -> Any:
    """Like numba's cast, which does not convert named tuples.

    `copy` takes an array's value and the two types, and makes its copy. Without it, arrays are borrowed.
    """
    if given == wanted and copy is None:
        return value
    if isinstance(wanted, types.Optional):
        if given == types.none:
            return context.make_optional_none(builder, wanted.type)
        present = cgutils.true_bit
        if isinstance(given, types.Optional):
            parts = context.make_helper(builder, given, value)
            value, given, present = parts.data, given.type, cgutils.as_bool_bit(builder, parts.valid)
        if copy is not None:  # An absent array must count as empty, whatever its words happen to hold.
            value = builder.select(present, value, value.type(None))
        held = convert(context, builder, value, given, wanted.type, copy)
        return _optional(context, builder, wanted, held, present)
    if isinstance(given, types.Optional):
        held = context.cast(builder, value, given, given.type)
        return convert(context, builder, held, given.type, wanted, copy)
    if isinstance(wanted, types.Array):
        return value if copy is None else copy(value, given, wanted)
    if isinstance(wanted, types.BaseTuple):
        fields = zip(cgutils.unpack_tuple(builder, value, len(given)), given, wanted, strict=True)
        converted = [convert(context, builder, *field, copy=copy) for field in fields]
        return context.make_tuple(builder, wanted, converted)
    return context.cast(builder, value, given, wanted)


def array_at(context: Any, builder: Any, kind: Any, address: Any, length: Any) -> Any:
    """A numba array over memory that it does not own. The address is a pointer of any type."""
    made, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
    size, data = WORD(context.get_abi_sizeof(item)), builder.bitcast(address, item.as_pointer())
    context.populate_array(made, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
    return made._getvalue()


def prefetch(builder: Any, address: Any, locality: int) -> None:
    shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], shape)
    for_reading, level, data = map(cgutils.int32_t, (0, locality, 1))
    builder.call(hint, [builder.bitcast(address, cgutils.voidptr_t), for_reading, level, data])


class Region(NamedTuple):
    """What LLVM may assume of some words, so that it need not read them again after every store."""

    name: str  # words in regions of different names never overlap
    fixed: bool = False  # whether the words never change while compiled code runs

    def mark(self, access: Any) -> Any:
        metadata = access.module.add_metadata
        kind = metadata([self.name, metadata(["pregel"]), WORD(0)])
        access.set_metadata("tbaa", metadata([kind, kind, WORD(0)]))
        if self.fixed:
            access.set_metadata("invariant.load", metadata([]))
        return access


def load(context: Any, builder: Any, kind: Any, address: Any, region: Region) -> Any:
    def word(offset: int, of: Any) -> Any:
        return load(context, builder, of, builder.gep(address, [WORD(offset)]), region)

    if isinstance(kind, types.Optional):
        return _optional(context, builder, kind, word(0, kind.type), word(width(kind.type), types.boolean))
    if isinstance(kind, types.BaseTuple):
        fields = [word(sum(map(width, kind.types[:index])), field) for index, field in enumerate(kind)]
        return context.make_tuple(builder, kind, fields)
    if isinstance(kind, types.Array):
        items = builder.inttoptr(word(0, types.int64), cgutils.voidptr_t)
        return array_at(context, builder, kind, items, word(1, types.int64))
    if kind == types.unicode_type:
        text = context.make_helper(builder, kind)
        text.data, text.length = word(0, types.voidptr), word(1, types.int64)
        text.kind, text.is_ascii = (builder.trunc(word(n, types.int64), cgutils.int32_t) for n in (2, 3))
        text.hash = WORD(-1)
        return text._getvalue()
    if kind == types.boolean:
        return builder.icmp_signed("!=", region.mark(builder.load(address, typ=WORD)), WORD(0))
    return region.mark(builder.load(builder.bitcast(address, context.get_value_type(kind).as_pointer())))


def store(context: Any, builder: Any, kind: Any, value: Any, address: Any, region: Region) -> None:
    if isinstance(kind, types.Optional):
        parts = context.make_helper(builder, kind, value)
        fields = [(kind.type, parts.data), (types.boolean, cgutils.as_bool_bit(builder, parts.valid))]
    elif isinstance(kind, types.BaseTuple):
        fields = list(zip(kind, cgutils.unpack_tuple(builder, value, len(kind)), strict=True))
    elif isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        fields = [(types.int64, builder.ptrtoint(array.data, WORD)), (types.int64, array.nitems)]
    else:
        value = builder.zext(value, WORD) if kind == types.boolean else value
        region.mark(builder.store(value, builder.bitcast(address, value.type.as_pointer())))
        return
    for field, part in fields:
        store(context, builder, field, part, address, region)
        address = builder.gep(address, [WORD(width(field))])


def origin(context: Any, builder: Any, array: Any, index: Any, count: Any) -> Any:
    """The address of index 0 of a struct's array, of which `count` items from `index` on will be used."""
    if not CHECKS_BOUNDS:
        return array
    address, first, end = (builder.load(builder.gep(array, [WORD(at)])) for at in range(3))
    before = builder.icmp_signed("<", index, first)
    beyond = builder.icmp_signed(">", builder.add(index, count), end)
    is_outside = builder.and_(builder.or_(before, beyond), builder.icmp_signed("!=", count, WORD(0)))
    with cgutils.if_unlikely(builder, is_outside):
        context.call_conv.return_user_exc(builder, IndexError, (f"out of bounds in {builder.module.name}",))
    return builder.inttoptr(address, WORD.as_pointer())


def element(context: Any, builder: Any, called: Any, args: Any, count: Any = None) -> Any:
    """The address of `array[index]`, which are the call's first two arguments. `count` is 1 by default."""
    array = called.args[0]
    index = context.cast(builder, args[1], called.args[1], types.int64)
    if isinstance(array, types.Array):  # a contiguous numpy array
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [index])
    start = origin(context, builder, args[0], index, count or WORD(1))
    if array.stored is None:
        return builder.gep(start, [builder.mul(index, WORD(width(array.item)))])
    return builder.gep(builder.bitcast(start, context.get_data_type(array.stored).as_pointer()), [index])


def _optional(context: Any, builder: Any, kind: Any, value: Any, present: Any) -> Any:
    made = context.make_helper(builder, kind)
    made.data, made.valid = value, present
    return made._getvalue()


@builtin(operator.getitem, PointerType)
def _read(array: Any, index: Any) -> TypedBody:
    def lower(context: Any, builder: Any, called: Any, args: Any) -> Any:
        address, region = element(context, builder, called, args), Region(array.name)
        if array.stored is None:
            return load(context, builder, array.item, address, region)
        return context.cast(builder, region.mark(builder.load(address)), array.stored, array.item)

    return (array.item, lower) if fits(index, types.int64) else None


@builtin(operator.setitem, PointerType)
def _write(array: Any, index: Any, value: Any) -> TypedBody:
    def lower(context: Any, builder: Any, called: Any, args: Any) -> Any:
        address, region = element(context, builder, called, args), Region(array.name)
        item = convert(context, builder, args[2], value, array.item)
        if array.stored is None:
            store(context, builder, array.item, item, address, region)
        else:
            region.mark(builder.store(context.cast(builder, item, array.item, array.stored), address))

    return (types.none, lower) if fits(value, array.item) else None
