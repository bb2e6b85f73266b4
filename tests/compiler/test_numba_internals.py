"""Says by name what has moved when numba changes.

Most of these tests read the compiler's source and do not import it, so they work when it no longer imports.
"""

import ast
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import pregel

PACKAGE = Path(pregel.__file__).parent
INTERNALS = PACKAGE / "compiler" / "numba_internals.py"
PUBLIC = {"numba", "numba.types", "numba.extending", "llvmlite", "llvmlite.ir", "llvmlite.binding"}
PUBLIC |= {"numba.config", "numba.extending.models"}

# The parameters of each method that a class of ours overrides or stands in for. None is any other attribute.
OVERRIDDEN = {
    "numba.core.codegen:CPUCodeLibrary": {
        "__init__": "codegen name",
        "_get_module_for_linking": "",
        "add_llvm_module": "ll_module",
        "codegen": None,
        "finalize": "",
    },
    "numba.core.codegen:JITCPUCodegen": {
        "insert_unresolved_ref": "builder fnty name",
        "set_env": "env_name env",
    },
    "numba.core.codegen:JITCodeLibrary": {"get_pointer_to_function": "name"},
    "numba.core.compiler:Compiler": {
        "__init__": "typingctx targetctx library args return_type flags locals",
        "compile_extra": "func",
        "define_pipelines": "",
    },
    "numba.core.compiler_machinery:FunctionPass": {"__init__": "args kwargs", "run_pass": "args kwargs"},
    "numba.core.datamodel.models:PrimitiveModel": {"__init__": "dmm fe_type be_type"},
    "numba.core.datamodel.models:ProxyModel": {"__init__": "dmm fe_type"},
    "numba.core.datamodel.models:StructModel": {"__init__": "dmm fe_type members"},
    "numba.core.lowering:Lower": {
        "lower_binop": "resty expr op",
        "lower_expr": "resty expr",
        "lower_inst": "inst",
    },
    "numba.core.registry:CPUDispatcher": {
        "__init__": "py_func locals targetoptions pipeline_class",
        "_compilation_chain_init_hook": "",
        "_numba_type_": None,
        "compile": "sig",
    },
    "numba.core.typed_passes:NativeLowering": {"_name": None, "lowering_class": None},
    "numba.core.typeinfer:TypeInferer": {
        "resolve_call": "fnty pos_args kw_args",
        "typeof_global": "inst target gvar",
    },
    "numba.core.types.abstract:Callable": {
        "__init__": "name",
        "get_call_signatures": "",
        "get_call_type": "context args kws",
        "get_impl_key": "sig",
        "key": None,
    },
    "numba.core.types.abstract:IterableType": {"iterator_type": None},
    "numba.core.types.abstract:Type": {"__init__": "name", "key": None},
    "numba.core.types.common:SimpleIteratorType": {"__init__": "name yield_type"},
    "numba.core.typing.context:Context": {
        "__init__": "",
        "resolve_getattr": "typ attr",
        "resolve_setattr": "target attr value",
        "resolve_setitem": "target index value",
        "unify_pairs": "first second",
    },
    "numba.core.typing.templates:AttributeTemplate": {"generic_resolve": None},
    "numba.core.typing.templates:Signature": {"__init__": "return_type args recvr pysig"},
    "numba.core.untyped_passes:MakeFunctionToJitFunction": {"_name": None, "run_pass": "state"},
}

# The private attributes that we use on numba's objects.
PRIVATE = {
    "llvmlite.binding.ffi:_lib_wrapper": "_lock",
    "numba.core.cgutils:_StructProxy": "_getvalue",
    "numba.core.codegen:CPUCodegen": "_check_llvm_bugs _engine _module_pass_manager _tm",
    "numba.core.codegen:CPUCodeLibrary": (
        "_codegen _ensure_finalized _final_module _finalized _linking_libraries _reload_init"
    ),
    "numba.core.datamodel.models:ProxyModel": "_proxied_model",
    "numba.core.ir:FunctionIR": "_definitions",
    "numba.core.registry:CPUDispatcher": "_insert",
    "numba.core.types.abstract:Type": "_code",
}


def imports(file):
    """The module, and the name if there is one, of each import from numba or llvmlite."""
    for node in ast.walk(ast.parse(file.read_text())):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module, name = (
                (node.module, alias.name) if isinstance(node, ast.ImportFrom) else (alias.name, None)
            )
            if module and module.partition(".")[0] in ("numba", "llvmlite"):
                yield module, name


def find(path):
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        return None


def test_only_one_module_imports_what_numba_does_not_document():
    def is_public(module, name):
        path = f"{module}.{name}" if name else module
        return path in PUBLIC or (module in PUBLIC and name[0] != "_" and not inspect.ismodule(find(path)))

    files = [file for file in (PACKAGE / "compiler").rglob("*.py") if file != INTERNALS]
    found = [(file.name, *pair) for file in files for pair in imports(file)]
    assert [each for each in found if not is_public(*each[1:])] == []
    assert [
        file.name for file in files if re.search(r"\bnumba\.(core|cpython|np|_[a-z])", file.read_text())
    ] == []


def test_numba_has_every_name_that_we_import():
    sources = {file: file.read_text() for file in (PACKAGE / "compiler").rglob("*.py")}
    wanted = {f"{module}:{name}" for file in sources for module, name in imports(file) if name}
    for source in sources.values():
        modules = ["cgutils", "ir_utils", *["ir"] * ("from llvmlite import ir" not in source)]
        used = re.findall(rf"\b({'|'.join(modules)})\.(\w+)", source)
        wanted |= {f"numba.core.{module}:{name}" for module, name in used}
    assert [path for path in sorted(wanted) if find(path) is None] == []


@pytest.mark.parametrize("owner", OVERRIDDEN)
def test_the_methods_that_we_override_have_the_same_parameters(owner):
    def parameters(name):
        member = inspect.getattr_static(find(owner), name, "missing")
        if inspect.isfunction(member):
            return " ".join(list(inspect.signature(member).parameters)[1:])
        return "missing" if member == "missing" else None

    assert {name: parameters(name) for name in OVERRIDDEN[owner]} == OVERRIDDEN[owner]


@pytest.mark.parametrize("owner", PRIVATE)
def test_numba_has_the_private_attributes_that_we_use(owner):
    cls = pkgutil.resolve_name(owner)
    source = inspect.getsource(inspect.getmodule(cls))  # Most of them are set only on instances.
    names = PRIVATE[owner].split()
    assert [name for name in names if not hasattr(cls, name) and not re.search(rf"\.{name}\b", source)] == []


def test_every_override_is_listed_above():
    modules = [each.name for each in pkgutil.walk_packages([PACKAGE / "compiler"], "pregel.compiler.")]
    members = [member for name in modules for member in vars(importlib.import_module(name)).values()]
    unlisted = set()
    for cls in (each for each in members if inspect.isclass(each) and each.__module__ in modules):
        if base := next((each for each in cls.__mro__ if each.__module__.startswith("numba")), None):
            owner = f"{base.__module__}:{base.__name__}"
            methods = [name for name, own in vars(cls).items() if inspect.isfunction(own)]
            overrides = {name for name in methods if inspect.isfunction(getattr(base, name, None))}
            unlisted |= {f"{owner}.{name}" for name in overrides - OVERRIDDEN.get(owner, {}).keys()}
    assert unlisted == set()
