"""numba's pipeline, with our passes in it. A function gets our semantics by being compiled through this."""

import functools
import operator
from pathlib import Path
from types import CodeType
from typing import Any

import numba
from numba import ForceLiteralArg, NumbaWarning

from pregel.compiler import fallback
from pregel.compiler import numba_internals as internals
from pregel.compiler.machine_code import Unlinked
from pregel.compiler.numba_internals import ir, register_pass, update_definitions
from pregel.compiler.semantics import array_guards, rewrites, vectors
from pregel.compiler.semantics.inference import Inference, TypingContext
from pregel.compiler.semantics.lowering import Lowering
from pregel.compiler.structs import StructType

_ENGINE_FOLDERS = tuple(Path(__file__).parents[2] / name for name in ("compiler", "engine", "program"))


def is_users(code: CodeType) -> bool:
    """The built-in algorithms count as users' code."""
    return _is_users_file(code.co_filename)


@functools.lru_cache(maxsize=1024)
def _is_users_file(name: str) -> bool:
    return not any(map(Path(name).is_relative_to, _ENGINE_FOLDERS))


def jit(function: Any, **options: Any) -> Any:
    return numba.njit(pipeline_class=Pipeline, boundscheck=True, no_cfunc_wrapper=True, **options)(function)


class Pipeline(Unlinked):
    def compile_extra(self, function: Any) -> Any:
        code = getattr(function, "enclosing_code", function.__code__)
        user_code = self.state.metadata["users_code"] = code if is_users(code) else None
        try:
            return super().compile_extra(function)
        except ForceLiteralArg:
            raise
        except Exception as error:  # numba has no one class for what it cannot compile.
            if user_code is None or fallback.is_our_fault(error):
                raise
            errors = [*self.state.metadata.get("refusals", ()), *fallback.unknown_syntax(code), error]
            raise fallback.explained(errors, code) from None

    def define_pipelines(self) -> Any:
        (manager,) = super().define_pipelines()
        passes = []
        for step, description in manager.passes:
            if step is internals.NopythonRewrites and not self.state.metadata["users_code"]:
                continue  # It rewrites operations on numpy's arrays, and the engine's functions have none.
            passes.append((_REPLACEMENTS.get(step, step), description))
            if step is internals.InlineClosureLikes:
                user_code = self.state.metadata["users_code"]
                passes.append((_Rewrite if user_code else _FoldConstants, "rewrite before typing"))
        manager.passes = passes
        manager.finalize()
        return [manager]


class _Pass(internals.FunctionPass):  # type: ignore[misc]
    def __init__(self) -> None:
        """numba declares this method abstract."""
        super().__init__()


@register_pass(mutates_CFG=False, analysis_only=False)
class _Rewrite(_Pass):
    _name = "pregel_rewrite"

    def run_pass(self, state: Any) -> bool:
        state.metadata["refusals"] = list(rewrites.refusals(state.func_ir))
        rewrites.rewrite(state.func_ir)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class _FoldConstants(_Pass):
    """Writes in the constants of the structs among the arguments, so that numba prunes dead branches."""

    _name = "pregel_fold_constants"

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        arguments = zip(function.arg_names, state.args, strict=True)
        constants = {name: kind.shape.constants for name, kind in arguments if isinstance(kind, StructType)}
        for block in function.blocks.values():
            for statement in block.find_insts(ir.Assign):
                read = statement.value
                is_attribute = isinstance(read, ir.Expr) and read.op == "getattr"
                if is_attribute and read.attr in constants.get(read.value.name, ()):
                    statement.value = ir.Const(constants[read.value.name][read.attr], read.loc)
        update_definitions(function)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompileLambdas(internals.MakeFunctionToJitFunction):  # type: ignore[misc]
    """An inner function that is passed on, and so was not inlined, goes through this pipeline too."""

    _name = "pregel_compile_lambdas"

    def run_pass(self, state: Any) -> bool:
        statements = [
            statement
            for block in state.func_ir.blocks.values()
            for statement in block.find_insts(ir.Assign)
            if isinstance(statement.value, ir.Expr) and statement.value.op == "make_function"
        ]
        changed: bool = super().run_pass(state)
        for statement in statements:
            if isinstance(statement.value, ir.Global):
                function = statement.value.value.py_func
                function.enclosing_code = state.metadata["users_code"] or state.func_id.code
                statement.value.value = jit(function, forceinline=True, no_cpython_wrapper=True)
        return changed


@register_pass(mutates_CFG=True, analysis_only=False)
class _InferTypes(_Pass):
    _name = "pregel_infer_types"

    def run_pass(self, state: Any) -> bool:
        function, warnings = state.func_ir, internals.WarningsFixer(NumbaWarning)
        inference = Inference(TypingContext(state.typingctx), function, warnings)
        inference.is_user_code = state.metadata["users_code"] is not None
        frame = state.typingctx.callstack.register(
            state.targetctx.target, inference, function.func_id, state.args
        )
        with frame, warnings:
            for index, (name, kind) in enumerate(zip(function.arg_names, state.args, strict=True)):
                inference.seed_argument(name, index, kind)
            errors = [*state.metadata.get("refusals", ()), *inference.errors()]
            _raise_all(errors, state.metadata["users_code"])
            state.typemap, state.return_type, state.calltypes = inference.unify()
        if inference.is_user_code:
            array_guards.add_guards(state)
        vectors.keep_from_fusing(state.calltypes)
        return True


def _raise_all(errors: list[Exception], users_code: CodeType | None) -> None:
    """`ForceLiteralArg` is no failure. It asks numba to compile again with literal arguments."""
    if requests := [error for error in errors if isinstance(error, ForceLiteralArg)]:
        raise functools.reduce(operator.or_, requests)
    if errors:
        raise fallback.explained(errors, users_code) if users_code else fallback.merged(errors)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lower(internals.NativeLowering):  # type: ignore[misc]
    _name = "pregel_lower"
    lowering_class = Lowering


_REPLACEMENTS = {
    internals.MakeFunctionToJitFunction: _CompileLambdas,
    internals.NopythonTypeInference: _InferTypes,
    internals.NativeLowering: _Lower,
}
