"""Finds the numpy array that an address lies in, so that Python reads stored arrays as safe slices of it."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_blocks: weakref.WeakValueDictionary[tuple[int, int], NDArray[Any]] = weakref.WeakValueDictionary()


def register(block: NDArray[Any]) -> int:
    """Takes an array of 64-bit items, and returns its address. The caller must keep it alive."""
    address: int = block.ctypes.data
    _blocks[address, id(block)] = block
    return address


def view(address: int, length: int, code: str, writable: bool) -> NDArray[Any]:
    items = _slice(address, length).view(code) if length else np.empty(0, code)
    items.flags.writeable = writable
    return items


def _slice(address: int, length: int) -> NDArray[Any]:
    for reference in reversed(_blocks.valuerefs()):
        block, offset = reference(), (address - reference.key[0]) // 8
        if block is not None and 0 <= offset <= len(block) - length:
            return np.asarray(block[offset : offset + length])
    raise LookupError("a stored array has lost its memory")
