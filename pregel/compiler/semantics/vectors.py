"""Sums, differences and products of one-dimensional arrays of floats, with each other or with a float.

numba allows for broadcasting at every item, which keeps LLVM from using vector instructions. These loops
allow for it once, and give the same bits.
"""

import functools
import operator
from typing import Any

import numpy as np
from numba import types

from pregel.compiler import words
from pregel.compiler.machine_code import unlinked
from pregel.compiler.semantics.rules import Rule, Typed

_RESULT = types.Array(types.float64, 1, "C")
_VECTORS = _RESULT, _RESULT.copy(readonly=True)
_OPERATORS = operator.add, operator.sub, operator.mul


def rule_for(function: Any, kinds: Any) -> Rule | None:
    fitting = function in _OPERATORS and all(kind in (*_VECTORS, types.float64) for kind in kinds)
    return _RULE if fitting and any(kind in _VECTORS for kind in kinds) else None


def _unfused(a: Any, b: Any) -> Any:
    """A placeholder for an operator that this module handles. It is never called."""


words.declare(_unfused)


def keep_from_fusing(calls: dict[Any, Any]) -> None:
    """numba's next pass would rebuild any operator that gives an array, so ours get a name it ignores."""
    for expression, signature in calls.items():
        is_ours = getattr(expression, "op", None) == "binop" and hasattr(signature, "emit")
        if is_ours and signature.return_type == _RESULT:
            expression.fn = _unfused


def _item_by_item(function: Any, *kinds: Any) -> Typed:
    loop = _loop(function, *(kind in _VECTORS for kind in kinds))
    return _RESULT, lambda code, *values: code.call(loop, kinds, values, _RESULT)


_RULE = Rule(_item_by_item, takes_none=False, users_only=False)


@functools.cache
def _loop(function: Any, left_is_vector: bool, right_is_vector: bool) -> Any:
    def of_vectors(a: Any, b: Any) -> Any:
        result = np.empty(len(b) if len(a) == 1 else len(a))
        if len(a) == len(b):
            for index in range(len(a)):
                result[index] = function(a[index], b[index])
        elif len(a) == 1 or len(b) == 1:
            for index in range(len(result)):
                result[index] = function(a[index * (len(a) > 1)], b[index * (len(b) > 1)])
        else:
            raise ValueError("arrays of different lengths cannot be broadcast together")
        return result

    def with_number(a: Any, b: Any) -> Any:
        result = np.empty(len(a))
        for index in range(len(a)):
            result[index] = function(a[index], b)
        return result

    def number_with(a: Any, b: Any) -> Any:
        result = np.empty(len(b))
        for index in range(len(b)):
            result[index] = function(a, b[index])
        return result

    loop = number_with if not left_is_vector else of_vectors if right_is_vector else with_number
    loop.__qualname__ = f"{function.__name__}_{loop.__name__}"
    return unlinked(loop)
