"""Operations on the arrays inside values and messages.

Each has a Python body, for programs that run uncompiled, and further down a body that emits LLVM code.
"""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import types

from pregel.compiler import blocks, structs, words
from pregel.compiler.memory import Cells
from pregel.compiler.numba_internals import cgutils

LINE_WORDS = 8  # the number of words in a cache line
PREFETCHED_WORDS = 128  # The processor fetches the rest of a longer array by itself.


def copy_to_heap(heap: Any, cells: Cells, value: Any) -> Any:
    """Converts a value to the type of `cells`, and copies its arrays into the heap so that they last."""
    layout = cells.layout
    if not layout.arrays:
        is_float = layout.kind is float and layout.is_plain(value)  # Only a float never needs converting.
        return value if is_float else layout.from_words(iter(layout.to_words(value)))
    flat = layout.to_words(value)
    for at, code in layout.arrays.items():
        address, length = heap.take(flat[at + 1]), flat[at + 1]
        blocks.view(address, length, code, writable=True)[:] = flat[at]
        flat[at] = blocks.view(address, length, code, cells.writable)
    return layout.from_words(iter(flat))


def writable(array: Any) -> Any:
    """A writable view of an array of floats that lies in a heap."""
    return blocks.view(array.ctypes.data, len(array), "d", writable=True)


def copy_words(target: int, source: int, count: int) -> None:
    """Copies `count` words from the address `source` to the address `target`."""
    ctypes.memmove(target, source, 8 * count)


def same_words(first: int, second: int, count: int) -> bool:
    """Whether the `count` words at two addresses are equal."""
    return ctypes.string_at(first, 8 * count) == ctypes.string_at(second, 8 * count)


def prefetch_arrays(value: Any) -> None:
    """Starts to fetch the items of the value's arrays into the cache."""


def items_of(array: Any, first: int, end: int) -> Any:
    """The slice `first:end` of a struct's array field, as a read-only numpy array."""
    items = np.asarray(array)[first:end]
    items.flags.writeable = False
    return items


def writable_items_of(array: Any, first: int, end: int) -> Any:
    """Like `items_of`, but writable."""
    return np.asarray(array)[first:end]


@words.builtin(copy_to_heap)
def _copy_to_heap(heap: Any, cells: Any, value: Any) -> words.TypedBody:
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
def _writable(array: Any) -> words.TypedBody:
    """Only the type changes. An array in a heap has no reference count, so none is incremented."""
    return array.copy(readonly=False), lambda context, builder, signature, args: args[0]


@words.emits(copy_words)
def _copy_words(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    target, source = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
    cgutils.raw_memmove(builder, target, source, args[2], 8)


@words.emits(same_words, types.boolean)
def _same_words(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    arrays = [builder.inttoptr(address, words.WORD.as_pointer()) for address in args[:2]]
    different = cgutils.alloca_once_value(builder, words.WORD(0))
    with cgutils.for_range(builder, args[2]) as loop:
        bits = builder.xor(*(builder.load(builder.gep(array, [loop.index])) for array in arrays))
        builder.store(builder.or_(builder.load(different), bits), different)
    return cgutils.is_null(builder, builder.load(different))


@words.emits(prefetch_arrays)
def _prefetch_arrays(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    for path, kind in _arrays_in(signature.args[0]):
        field = builder.extract_value(args[0], path) if path else args[0]
        array, limit = context.make_array(kind)(context, builder, field), words.WORD(PREFETCHED_WORDS)
        end = builder.select(builder.icmp_signed("<", array.nitems, limit), array.nitems, limit)
        with cgutils.for_range_slice(builder, words.WORD(0), end, words.WORD(LINE_WORDS)) as (index, _):
            words.prefetch(builder, builder.gep(array.data, [index]), 3)


@words.builtin(items_of, words.PointerType)
def _items_of(array: Any, *_: Any) -> words.TypedBody:
    return _items_as(types.Array(array.stored, 1, "C", readonly=True))


@words.builtin(writable_items_of, words.PointerType)
def _writable_items_of(array: Any, *_: Any) -> words.TypedBody:
    return _items_as(types.Array(array.stored, 1, "C"))


def _items_as(kind: Any) -> words.TypedBody:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = builder.sub(args[2], args[1])
        address = words.element(context, builder, signature, args, count)
        return words.array_at(context, builder, kind, address, count)

    return kind, lower


def _arrays_in(kind: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Yields the path and the type of each array in a type. A path is indexes for LLVM's `extract_value`."""
    if isinstance(kind, types.Array):
        yield path, kind
    elif isinstance(kind, types.Optional):
        yield from _arrays_in(kind.type, (*path, 0))
    elif isinstance(kind, types.BaseTuple):
        for position, field in enumerate(kind):
            yield from _arrays_in(field, (*path, position))
