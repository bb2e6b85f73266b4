"""Maps an address back to the heap block that holds it, so that Python can read a stored array safely."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

_blocks: weakref.WeakValueDictionary[tuple[int, int], NDArray[Any]] = weakref.WeakValueDictionary()


def register(block: NDArray[Any]) -> int:
    """Records an array of 64-bit items, and returns its address. The caller must keep the array alive."""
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
