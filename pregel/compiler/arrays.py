"""Operations on the arrays inside values, each with one body for Python and another for compiled code."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from pregel.compiler import blocks, structs, words
from pregel.compiler.memory import Cells

LINE_WORDS = 8  # in a cache line
PREFETCHED_WORDS = 128  # The processor fetches the rest of a longer array by itself.


def kept(heap: Any, cells: Cells, value: Any) -> Any:
    """The value as it would be read back from these cells, with its arrays copied into the heap."""
    layout = cells.layout
    if not layout.arrays:
        is_float = layout.kind is float and layout.is_plain(value)  # An int may have to wrap.
        return value if is_float else layout.built(iter(layout.flat(value)))
    flat = layout.flat(value)
    for at, code in layout.arrays.items():
        address, length = heap.take(flat[at + 1]), flat[at + 1]
        blocks.view(address, length, code, writable=True)[:] = flat[at]
        flat[at] = blocks.view(address, length, code, cells.writable)
    return layout.built(iter(flat))


def writable(array: Any) -> Any:
    """A view through which an array of floats in a heap can be changed."""
    return blocks.view(array.ctypes.data, len(array), "d", writable=True)


def copy_words(target: int, source: int, count: int) -> None:
    """Takes two addresses."""
    ctypes.memmove(target, source, 8 * count)


def same_words(first: int, second: int, count: int) -> bool:
    """Takes two addresses."""
    return ctypes.string_at(first, 8 * count) == ctypes.string_at(second, 8 * count)


def prefetch_arrays(value: Any) -> None:
    """Starts to fetch the items of the value's arrays into the cache."""


def items_of(array: Any, first: int, end: int) -> Any:
    """Part of a struct's array, as a read-only numpy array."""
    items = np.asarray(array)[first:end]
    items.flags.writeable = False
    return items


def writable_items_of(array: Any, first: int, end: int) -> Any:
    """The same, but it can be changed."""
    return np.asarray(array)[first:end]


@words.builtin(kept)
def _kept(heap: Any, cells: Any, value: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def copy(array: Any, given: Any, wanted: Any) -> Any:
            source = context.make_array(given)(context, builder, array)
            take, length = heap.shape.methods["take"], source.nitems
            address = structs.call(context, builder, take, [heap, types.int64], [args[0], length])
            target = builder.inttoptr(address, context.get_data_type(wanted.dtype).as_pointer())
            if (given.dtype, given.layout) == (wanted.dtype, "C"):
                cgutils.raw_memmove(builder, target, source.data, length, 8)
            else:
                with cgutils.for_range(builder, length) as loop:
                    at = cgutils.get_item_pointer(context, builder, given, source, [loop.index])
                    item = context.unpack_value(builder, given.dtype, at)
                    item = context.cast(builder, item, given.dtype, wanted.dtype)
                    builder.store(item, builder.gep(target, [loop.index]))
            return words.array_at(context, builder, wanted, target, length)

        has_arrays = any(_arrays_in(cells.item))
        return words.convert(context, builder, args[2], value, cells.item, copy if has_arrays else None)

    return (cells.item, lower) if words.fits(value, cells.item) else None


@words.builtin(writable)
def _writable(array: Any) -> words.Lowering:
    """An array in a heap has no count of references to raise."""
    return array.copy(readonly=False), lambda context, builder, signature, args: args[0]


@words.builtin(copy_words)
def _copy_words(*_: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, source = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memmove(builder, target, source, args[2], 8)
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(same_words)
def _same_words(*_: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = [builder.inttoptr(address, words.WORD.as_pointer()) for address in args[:2]]
        different = cgutils.alloca_once_value(builder, words.WORD(0))
        with cgutils.for_range(builder, args[2]) as loop:
            bits = builder.xor(*(builder.load(builder.gep(array, [loop.index])) for array in arrays))
            builder.store(builder.or_(builder.load(different), bits), different)
        return cgutils.is_null(builder, builder.load(different))

    return types.boolean, lower


@words.builtin(prefetch_arrays)
def _prefetch_arrays(value: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for path, kind in _arrays_in(value):
            held = builder.extract_value(args[0], path) if path else args[0]
            array, most = context.make_array(kind)(context, builder, held), words.WORD(PREFETCHED_WORDS)
            end = builder.select(builder.icmp_signed("<", array.nitems, most), array.nitems, most)
            with cgutils.for_range_slice(builder, words.WORD(0), end, words.WORD(LINE_WORDS)) as (index, _):
                words.prefetch(builder, builder.gep(array.data, [index]), 3)
        return context.get_dummy_value()

    return types.none, lower


@words.builtin(items_of, words.ArrayType)
def _items_of(array: Any, *_: Any) -> words.Lowering:
    return _items_as(types.Array(array.stored, 1, "C", readonly=True))


@words.builtin(writable_items_of, words.ArrayType)
def _writable_items_of(array: Any, *_: Any) -> words.Lowering:
    return _items_as(types.Array(array.stored, 1, "C"))


def _items_as(kind: Any) -> words.Lowering:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = words.element(context, builder, signature, args)
        return words.array_at(context, builder, kind, address, builder.sub(args[2], args[1]))

    return kind, lower


def _arrays_in(kind: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Each array type within a type, after the positions that lead to it."""
    if isinstance(kind, types.Array):
        yield path, kind
    elif isinstance(kind, types.Optional):
        yield from _arrays_in(kind.type, (*path, 0))
    elif isinstance(kind, types.BaseTuple):
        for position, field in enumerate(kind):
            yield from _arrays_in(field, (*path, position))
