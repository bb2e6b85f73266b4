"""Turns a tree of structs into numba types, and their Python functions into compiled ones."""

import hashlib
import operator
import secrets
import types as python
import weakref
from typing import Any

import numba
import numpy as np
from numba import types

from pregel.compiler import arrays, gather, prefetching, primitives, words
from pregel.compiler.memory import (
    Callback,
    Cells,
    Collection,
    OptionalField,
    StringArray,
    Struct,
    StructArray,
    compiled_members,
    distance,
)
from pregel.compiler.semantics import pipeline
from pregel.compiler.semantics.enums import as_ints
from pregel.compiler.structs import SHAPES, CollectionType, Shape, StructType
from pregel.compiler.syntax.functions import rewritten
from pregel.program.fingerprint import globals_used, is_helper, names_used
from pregel.program.values import VertexId

# The functions of these modules have compiled bodies of their own.
_PRIMITIVES = (arrays.__name__, gather.__name__, prefetching.__name__, primitives.__name__)
_CALLBACK = types.ExternalFunctionPointer(types.void(), lambda _: 0)


class Translation:
    """Compiles copies of functions, so that the originals are unchanged and an edit always takes effect."""

    def __init__(self) -> None:
        self.salt = secrets.token_hex(12)
        self.codes: list[python.CodeType] = []  # of every function that was copied
        self._shapes: list[Shape] = []
        self._done: dict[Any, Any] = {}
        self._open: set[Any] = set()
        self._types: weakref.WeakKeyDictionary[Struct, StructType] = weakref.WeakKeyDictionary()

    def type_of(self, value: Any) -> Any:
        match value:
            case OptionalField():
                return types.Optional(self.type_of(value.value))
            case Struct():
                return self._struct(value)
            case Cells():
                return words.PointerType(words.type_of(value.layout, value.writable))
            case StringArray():
                return words.PointerType(types.unicode_type)
            case StructArray():
                return words.PointerType(self._struct(value[0]))
            case memoryview():
                stored = numba.from_dtype(np.asarray(value).dtype)
                return words.PointerType(types.int64 if isinstance(stored, types.Integer) else stored, stored)
            case Callback():
                return _CALLBACK
        return numba.typeof(value)

    def entry(self, function: Any) -> Any:
        """Compiles a kernel's outermost function, which Python can call."""
        return self._jit(self._copy(function), nogil=True)

    def function(self, function: Any) -> Any:
        """Compiles a callee. Recursion is left uncompiled, since a stack overflow would kill the worker."""
        if function in self._open:
            return function
        if function not in self._done:
            self._open.add(function)
            self._done[function] = self._jit(self._copy(function))
            self._open.remove(function)
        return self._done[function]

    def _copy(self, function: Any) -> Any:
        if pipeline.is_users(function.__code__):
            function = rewritten(function)
        code = function.__code__
        names = names_used(code)
        self.codes.append(code)
        namespace = {name: self._value(value, names) for name, value in globals_used(function).items()}
        namespace["__name__"] = __name__  # numba imports this module when it loads from the cache
        cells = tuple(
            cell if cell == python.CellType() else python.CellType(self._value(cell.cell_contents, names))
            for cell in function.__closure__ or ()
        )
        copy = python.FunctionType(code, namespace, function.__name__, as_ints(function.__defaults__), cells)
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def _jit(self, function: Any, **options: Any) -> Any:
        """The salt goes into the machine code's symbols, so that no two translations share one."""
        function.__qualname__ = f"{function.__name__}_{self.salt}"
        options = options or {"forceinline": True, "no_cpython_wrapper": True}
        return pipeline.jit(function, **options)

    def _value(self, value: Any, names: list[str]) -> Any:
        if value is VertexId:
            return primitives.as_int
        if callable(value) and is_helper(value) and value.__module__ not in _PRIMITIVES:
            return self.function(value)
        if isinstance(value, python.ModuleType) and value not in self._open and is_helper(value):
            self._open.add(value)
            copy = python.ModuleType(value.__name__)
            vars(copy).update(
                {name: self._value(vars(value)[name], names) for name in names if name in vars(value)}
            )
            self._open.remove(value)
            return copy
        return value

    def _struct(self, struct: Struct) -> StructType:
        if struct not in self._types:
            self._types[struct] = self._new_type(struct)
        return self._types[struct]

    def _new_type(self, struct: Struct) -> StructType:
        source = vars(struct).get("__source__", type(struct))
        is_program = source is not type(struct)
        shape = Shape({}, {}, {}, {}, {}, {}, vars(struct)["__constants__"], frozen=is_program)
        for name, offset in struct.__offsets__.items():
            value = getattr(struct, name)
            if isinstance(value, python.FunctionType):
                shape.functions[name] = self.function(value)
            else:
                shape.fields[name] = offset, self.type_of(value)
            if (words_away := distance(struct, value)) is not None:
                shape.distances[name] = words_away
        for name, member in compiled_members(source).items():
            if name not in struct.__offsets__ and member is not vars(Struct).get(name, struct):
                self._add(shape, name, member)
        order = list(self._done.values())
        functions = [order.index(function) for function in shape.functions.values()]
        contents = [shape.fields, shape.distances, shape.constants, functions]
        name = f"{source.__name__}_{hashlib.sha256(f'{self.salt}{contents}'.encode()).hexdigest()[:20]}"
        self._shapes.append(SHAPES.setdefault(name, shape))
        return (CollectionType if isinstance(struct, Collection) else StructType)(name)

    def _add(self, shape: Shape, name: str, member: Any) -> None:
        if isinstance(member, python.FunctionType):
            shape.methods[name] = self.function(member)
        elif isinstance(member, staticmethod):
            shape.functions[name] = self._value(member.__func__, [])
        elif member is min or member is max or member is operator.add:
            shape.functions[name] = self.function(lambda a, b: member(a, b))
        elif isinstance(member, property):
            shape.getters[name] = self.function(member.fget)
            if member.fset:
                shape.setters[name] = self.function(member.fset)
        else:
            shape.getters[name] = self.function(lambda _: member)
