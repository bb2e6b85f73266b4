"""Links compiled functions into one object file, and loads that file.

By default, numba optimises each function and generates its machine code, and then does both again inside
every caller. A program has dozens of small functions, of which Python calls one. So `Unlinked` stops each
function at LLVM's IR, and `link` optimises the whole once.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba

from pregel.compiler import numba_internals as internals

TAG = "pregel.tag."  # A tag is a global variable whose name is this prefix and a number.


class MachineCode(NamedTuple):
    """A function that Python can call, with all that it calls in turn."""

    object_file: bytes
    entry: str  # the symbol of the wrapper that takes Python's objects
    inner_entry: str  # that of the function itself, which other compiled code can call
    tags: frozenset[int]  # the numbers that `tag_kernel` left in the code
    imports: list[str]  # the symbols that the process must provide
    constants: dict[str, list[Any]]  # the Python objects that each function uses, by its environment's symbol
    preparations: list[Callable[[], None]]  # what numba wants called first, such as starting its threads
    portable: bool  # whether it is free of this process's addresses, so that another may load it


class Loaded(NamedTuple):
    run: Callable[..., Any]
    address: int  # of the function that `run` wraps. It is valid while `run` lives
    tags: frozenset[int]


class Unlinked(internals.Compiler):  # type: ignore[misc]
    """A pipeline whose functions can be called by compiled code, and by Python only after `link`."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing_context, target_context, library or _Library(target_context.codegen()), *rest)


def unlinked(function: Any) -> Any:
    """Compiles a function that only other compiled code calls."""
    return numba.njit(pipeline_class=Unlinked, no_cpython_wrapper=True, no_cfunc_wrapper=True)(function)


class _Library(internals.CPUCodeLibrary):  # type: ignore[misc]
    """Holds a function's IR, unoptimised, and keeps it out of numba's execution engine."""

    def __init__(self, generator: Any) -> None:
        super().__init__(generator, "pregel")

    @property
    def codegen(self) -> Any:
        """The library stands in for numba's code generator, with the two methods below."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        self._environment = environment  # numba holds it only weakly, and `link` must still find it.

    def insert_unresolved_ref(self, *arguments: Any) -> Any:
        return self._codegen.insert_unresolved_ref(*arguments)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

    def finalize(self) -> None:
        for library in self._linking_libraries:
            self._reload_init.update(library._reload_init)
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """numba asks for this when one of its own functions calls ours, as `sorted` calls its key."""
        return _shareable(self.linked())

    def linked(self) -> Any:
        """A new module with this function and all that it calls."""
        self._ensure_finalized()
        callees_first: dict[Any, None] = {}

        def visit(library: Any) -> None:
            for callee in library._linking_libraries if isinstance(library, _Library) else ():
                if callee not in callees_first:
                    visit(callee)
                    callees_first[callee] = None

        visit(self)
        module = self._final_module.clone()
        # The linker copies a shareable function only if the module already refers to it.
        for library in reversed(callees_first):
            if isinstance(library, _Library):
                module.link_in(_shareable(library._final_module.clone()))
            else:
                module.link_in(library._get_module_for_linking(), preserve=True)
        return module


def _shareable(module: Any) -> Any:
    """Lets LLVM merge the copies of the module's functions, and drop those that nothing calls."""
    for function in module.functions:
        if not function.is_declaration and function.linkage == llvm.Linkage.external:
            function.linkage = llvm.Linkage.linkonce_odr
    return module


def link(dispatcher: Any, arguments: tuple[Any, ...]) -> MachineCode:
    """Compiles a dispatcher of the `Unlinked` pipeline for these types. Hold numba's compiler lock."""
    dispatcher.compile(arguments)
    result = dispatcher.overloads[arguments]
    generator, entry = result.target_context.codegen(), result.fndesc.llvm_cpython_wrapper_name
    generator._check_llvm_bugs()
    module = _shareable(result.library.linked())
    for name in entry, result.fndesc.llvm_func_name:
        module.get_function(name).linkage = llvm.Linkage.external
    names = [each.name for each in module.global_variables]
    tags = frozenset(int(name.removeprefix(TAG)) for name in names if name.startswith(TAG))
    _optimise(module, generator)

    symbols = [*module.functions, *module.global_variables]
    imports = [each.name for each in symbols if each.is_declaration and not each.name.startswith("llvm.")]
    for name in imports:
        # A recursive function of numba's calls itself through a pointer that numba's engine holds.
        if name.startswith(internals.RuntimeLinker.PREFIX) and generator._engine.is_symbol_defined(name):
            llvm.add_symbol(name, generator._engine.get_global_value_address(name))
    environments = {
        each.name: internals.lookup_environment(each.name) for each in symbols if "NumbaEnv" in each.name
    }
    return MachineCode(
        object_file=generator._tm.emit_object(module),
        entry=entry,
        inner_entry=result.fndesc.llvm_func_name,
        tags=tags,
        imports=imports,
        constants={name: list(found.consts) for name, found in environments.items() if found is not None},
        preparations=list(result.library._reload_init),
        portable=not any(each.name.startswith("numba.dynamic.globals") for each in symbols),
    )


def _optimise(module: Any, generator: Any) -> None:
    """Runs two pipelines. The cheap first one prunes reference counts, which helps the second."""

    def run(**options: Any) -> None:
        passes, builder = generator._module_pass_manager(**options)
        passes.run(module, builder)

    run(opt=1, loop_vectorize=False, slp_vectorize=False, cost="cheap")
    run()
    module.verify()


def load(code: MachineCode, keep: object = None) -> Loaded:
    """Gives the code an execution engine of its own. That and `keep` live as long as the returned function.

    Raises `LookupError` if the code needs a symbol that this process lacks, where LLVM would abort.
    """
    context = internals.cpu_target.target_context  # making it registers numba's C helpers
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    for prepare in code.preparations:
        prepare()
    for name, address in internals.runtime_symbols.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)
    if not all(map(llvm.address_of_symbol, code.imports)):
        context.refresh()  # This imports the rest of numba, and scipy, which takes longer than a small job.
    for name in code.imports:
        if not llvm.address_of_symbol(name):
            raise LookupError(f"compiled code needs the symbol {name}")
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()

    environments = []
    for name, constants in code.constants.items():
        environments.append(environment := internals.Environment({}))
        environment.consts[:] = constants
        ctypes.c_void_p.from_address(engine.get_global_value_address(name)).value = id(environment)
    address, kept = engine.get_function_address(code.entry), (engine, environments, keep)
    function = internals.make_function(numba, "kernel", "", address, internals.Environment({}), kept)
    return Loaded(function, engine.get_function_address(code.inner_entry), code.tags)
