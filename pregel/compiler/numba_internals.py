"""Everything that pregel takes from numba and llvmlite beyond their public interfaces.

No other module imports more than `numba`, `numba.types`, `numba.extending`, `llvmlite.ir` and
`llvmlite.binding`. After an upgrade of numba, tests/compiler/test_numba_internals.py names whatever has
moved: an import here, a private attribute, or a method that one of our classes overrides.
"""

# ruff: noqa: F401
# mypy: implicit-reexport

from typing import Any

from llvmlite.binding import ffi
from numba._dynfunc import Environment, make_function
from numba.core import cgutils, ir, ir_utils
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.codegen import CPUCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.environment import lookup_environment
from numba.core.errors import WarningsFixer  # type: ignore[attr-defined]
from numba.core.imputils import RefType, impl_ret_borrowed, iternext_impl
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime._nrt_python import c_helpers as runtime_symbols
from numba.core.serialize import dumps
from numba.core.typed_passes import NativeLowering, NopythonRewrites, NopythonTypeInference
from numba.core.typeinfer import TypeInferer
from numba.core.typing import Context
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    Signature,
    infer_global,
    signature,
)
from numba.core.unsafe.eh import exception_check
from numba.core.untyped_passes import InlineClosureLikes, MakeFunctionToJitFunction
from numba.core.utils import OPERATORS_TO_BUILTINS


def update_definitions(function: Any) -> None:
    """Rebuilds the index of a function's assignments, after its IR has been changed."""
    function._definitions = ir_utils.build_definitions(function.blocks)


def lock_llvm_forever() -> None:
    """llvmlite makes each call under one lock. This waits for the call in progress, and keeps the lock."""
    ffi.lib._lock.__enter__()


# `import numba` leaves out the two modules below, and an ingest with cached kernels never needs them.


def arrays_may_overlap(context: Any, builder: Any, *arrays: tuple[Any, Any]) -> Any:
    """Emits a test of whether two arrays may share memory. Each is given as its type and its value."""
    from numba.np.arrayobj import extents_may_overlap, get_array_memory_extents

    extents = []
    for kind, value in arrays:
        array = context.make_array(kind)(context, builder, value)
        shape, strides = (
            cgutils.unpack_tuple(builder, own, kind.ndim) for own in (array.shape, array.strides)
        )
        extents += get_array_memory_extents(context, builder, kind, array, shape, strides, array.data)
    return extents_may_overlap(context, builder, *extents)


def code_point_reader() -> Any:
    """The compiled function `(text, index)` that gives a character's code point without making a string."""
    from numba.cpython.unicode import _get_code_point

    return _get_code_point
