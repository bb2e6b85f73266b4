"""Teaches numba about `Struct`: its fields, properties, methods, loops and operators."""

import operator
import weakref
from dataclasses import dataclass
from typing import Any

from numba import types
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from pregel.compiler import words
from pregel.compiler.numba_internals import (
    AttributeTemplate,
    RefType,
    cgutils,
    cpu_target,
    impl_ret_borrowed,
    iternext_impl,
)


@dataclass(frozen=True)
class Shape:
    """The members of a struct's type. Each function is a dispatcher, and a class's constant is a getter."""

    fields: dict[str, tuple[int, Any]]  # offset and type
    distances: dict[str, int]  # in words, to the fields that are structs in the same arena
    methods: dict[str, Any]
    functions: dict[str, Any]  # called without `self`
    getters: dict[str, Any]
    setters: dict[str, Any]
    constants: dict[str, int]  # set on the instance by `Struct._constants`
    frozen: bool  # true of a program, whose fields cannot be set

    def region(self, field: str) -> words.Region:
        """A field's alias region. Compiled code sets only ints, but a callback may set any field."""
        calls_back = any(isinstance(kind, types.ExternalFunctionPointer) for _, kind in self.fields.values())
        return words.Region(field, self.frozen or not (calls_back or self.fields[field][1] == types.int64))


SHAPES: weakref.WeakValueDictionary[str, Shape] = weakref.WeakValueDictionary()
"""The shapes by type name. numba never frees a type, so a shape is kept alive by its `Translation`."""


class StructType(types.Type):  # type: ignore[misc]
    @property
    def shape(self) -> Shape:
        return SHAPES[self.name]


class CollectionType(StructType, types.IterableType):  # type: ignore[misc]
    @property
    def iterator_type(self) -> Any:
        return _IteratorType(self, return_type(self.shape.methods["_item"], self, types.int64))


class _IteratorType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, collection: CollectionType, item: Any) -> None:
        self.collection = collection
        super().__init__(f"Cursor({collection})", item)


class MethodType(types.Callable):  # type: ignore[misc]
    """The type of a function that is bound to its first argument."""

    def __init__(self, owner: Any, function: Any) -> None:
        self.owner, self.function = owner, types.Dispatcher(function)
        super().__init__(f"Method({owner}, {function.__name__})")

    @property
    def key(self) -> Any:
        return self.owner, self.function

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        def plain(kind: Any) -> Any:
            return kind if isinstance(kind, types.StringLiteral) else types.unliteral(kind)

        named = {name: plain(kind) for name, kind in dict(kws).items()}
        found = self.function.get_call_type(context, (self.owner, *map(plain, args)), named)
        return found and found.as_method()

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return self.function.get_impl_key(signature)


register_model(StructType)(words.PointerModel)
register_model(CollectionType)(words.PointerModel)


@register_model(MethodType)
class BoundModel(models.ProxyModel):  # type: ignore[misc]
    """A bound method is held as the object that it is bound to."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind)
        self._proxied_model = manager.lookup(kind.owner)


@register_model(_IteratorType)
class _IteratorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        position = types.EphemeralPointer(types.int64)
        super().__init__(
            manager, kind, [("of", kind.collection), ("position", position), ("end", types.int64)]
        )


def return_type(function: Any, *args: Any) -> Any:
    return types.Dispatcher(function).get_call_type(cpu_target.typing_context, args, {}).return_type


def call(context: Any, builder: Any, function: Any, kinds: Any, args: Any) -> Any:
    callee = types.Dispatcher(function)
    signature = callee.get_call_type(context.typing_context, tuple(kinds), {})
    args = [context.cast(builder, *cast) for cast in zip(args, kinds, signature.args, strict=True)]
    return context.get_function(callee, signature)(builder, args)


@unbox(StructType)  # type: ignore[untyped-decorator]
def _from_address(kind: Any, number: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(number), words.WORD.as_pointer()))


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        shape = struct.shape
        if name in shape.fields:
            return shape.fields[name][1]
        if name in shape.constants:
            return types.boolean if isinstance(shape.constants[name], bool) else types.int64
        if name in shape.getters:
            return types.unliteral(return_type(shape.getters[name], struct))
        if name in shape.functions:
            return types.Dispatcher(shape.functions[name])
        return MethodType(struct, shape.methods[name]) if name in shape.methods else None


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, struct: StructType, value: Any, name: str) -> Any:
    shape = struct.shape
    if name in shape.distances:
        return builder.gep(value, [words.WORD(shape.distances[name])])
    if name in shape.fields:
        offset, kind = shape.fields[name]
        return words.load(
            context, builder, kind, builder.gep(value, [words.WORD(offset)]), shape.region(name)
        )
    if name in shape.constants:
        constant = shape.constants[name]
        return cgutils.bool_t(constant) if isinstance(constant, bool) else words.WORD(constant)
    if name in shape.getters:
        found = call(context, builder, shape.getters[name], [struct], [value])
        kind = return_type(shape.getters[name], struct)
        return context.cast(builder, found, kind, types.unliteral(kind))
    return context.get_dummy_value() if name in shape.functions else value


def assignment(target: StructType, name: str, value: Any) -> Any:
    """Types `target.name = value`. numba's own rule would silently cast 0.5 to 0 for an int attribute."""
    if name in target.shape.setters:
        return_type(target.shape.setters[name], target, types.unliteral(value))
        return types.none(target, types.unliteral(value))
    if name in target.shape.fields and not target.shape.region(name).fixed:
        return types.none(target, target.shape.fields[name][1])
    return None


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    shape = signature.args[0].shape
    if name in shape.setters:
        call(context, builder, shape.setters[name], signature.args, args)
    else:
        offset, kind = shape.fields[name]
        words.store(
            context, builder, kind, args[1], builder.gep(args[0], [words.WORD(offset)]), shape.region(name)
        )


@lower_builtin("getiter", CollectionType)  # type: ignore[untyped-decorator]
def _begin(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    span = call(context, builder, signature.args[0].shape.methods["_span"], signature.args, args)
    first, end = cgutils.unpack_tuple(builder, span, 2)
    iterator = context.make_helper(builder, signature.return_type)
    iterator.of, iterator.position, iterator.end = args[0], cgutils.alloca_once_value(builder, first), end
    return impl_ret_borrowed(context, builder, signature.return_type, iterator._getvalue())


@lower_builtin("iternext", _IteratorType)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.NEW)  # type: ignore[untyped-decorator]
def _advance(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    collection = signature.args[0].collection
    iterator = context.make_helper(builder, signature.args[0], args[0])
    blocks = "look", "extend", "step", "found", "done"
    look, extend, step, found, done = map(builder.append_basic_block, blocks)

    def ask(method: str) -> Any:
        kinds = [collection, types.int64]
        return call(context, builder, collection.shape.methods[method], kinds, [iterator.of, position])

    result.set_valid(False)
    builder.branch(look)
    builder.position_at_end(look)
    position = builder.load(iterator.position)
    builder.cbranch(builder.icmp_signed("<", position, iterator.end), step, extend)
    builder.position_at_end(extend)
    iterator.end = ask("_extend")
    builder.cbranch(builder.icmp_signed("<", position, iterator.end), step, done)
    builder.position_at_end(step)
    builder.store(builder.add(position, words.WORD(1)), iterator.position)
    builder.cbranch(ask("_holds"), found, look)
    builder.position_at_end(found)
    result.set_valid(True)
    result.yield_(ask("_item"))
    builder.branch(done)
    builder.position_at_end(done)


def _operator(function: Any, method: str) -> None:
    @words.builtin(function, StructType)
    def rule(*kinds: Any) -> words.TypedBody:
        body = kinds[0].shape.methods.get(method)
        if body is None:
            return None
        result = return_type(body, *kinds)
        return result, lambda context, builder, _, args: call(context, builder, body, kinds, args)


_operator(len, "__len__")
_operator(bool, "__bool__")
_operator(operator.contains, "__contains__")
_operator(operator.getitem, "__getitem__")
_operator(operator.setitem, "__setitem__")
