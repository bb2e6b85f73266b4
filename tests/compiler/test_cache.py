"""The compile cache: for plain kernels and for programs, on disk and in memory."""

import errno
import gc
import os
import pickle
import shutil
import subprocess
import sys
import types
import warnings
import weakref
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import filelock
import numba
import numpy as np
import pytest
from numba.extending import register_jitable

import pregel
from pregel.compiler import cache_files, cache_keys, machine_code
from pregel.compiler import kernel as programs
from pregel.compiler.cache import kernel
from pregel.compiler.memory import Struct
from pregel.program import catalog
from pregel.program.features import features_of

LARGE = np.arange(1 << 18)  # numba refers to an array of this size by its address


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(programs, "_kernels", OrderedDict())
    return tmp_path / "cache" / "pregel"


@pytest.fixture
def compilations(monkeypatch):
    """The functions that were compiled, and not loaded."""
    names, link = [], machine_code.link

    def counted(dispatcher, arguments):
        names.append(dispatcher.__name__)
        return link(dispatcher, arguments)

    monkeypatch.setattr(machine_code, "link", counted)
    return names


def double(number):
    return 2 * number


class Counter(Struct):
    def __init__(self, step=2):
        super().__init__()
        self.count, self.step = 21, step


def multiply(counter):
    counter.count = int(counter.count * counter.step)


def add(counter):
    counter.count = int(counter.count + counter.step)


def counted(function, counter, revision="a"):
    compiled = programs.Compiler(revision, 0).kernel(function, counter)
    assert compiled.fallback_reason is None
    compiled.run(counter.__address__)
    return counter.count


def plain():
    return kernel(double)(21)


def program():
    programs._kernels.clear()
    return counted(multiply, Counter())


# Either gives 42, and remembers no more than a new process would.
both_kinds = pytest.mark.parametrize("answer", [plain, program])


@both_kinds
def test_a_damaged_entry_is_compiled_again_and_repaired(answer, folder, compilations):
    assert answer() == answer() == 42
    assert len(compilations) == 1
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-100], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]):
        compilations.clear()
        entry.write_bytes(damaged)
        assert answer() == answer() == 42
        assert len(compilations) == 1


def test_a_whole_entry_that_cannot_be_loaded_is_compiled_again(folder, compilations):
    plain()
    (entry,) = folder.iterdir()
    code = pickle.loads(cache_files.read(entry.stem))
    cache_files.write(entry.stem, pickle.dumps(code._replace(imports=["no_such_symbol"])))
    assert plain() == 42
    assert len(compilations) == 2


@pytest.fixture
def unwritable(tmp_path, monkeypatch):
    """An install in which no folder can be made, even by root."""
    (tmp_path / "file").touch()
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(cache_files, "_PACKAGE", tmp_path / "file")
    return tmp_path / "file"


@both_kinds
def test_with_nowhere_to_write_code_is_compiled_all_the_same(answer, unwritable, monkeypatch):
    monkeypatch.setenv("HOME", str(unwritable))
    assert answer() == 42


def test_a_read_only_install_uses_the_users_cache(unwritable, tmp_path, monkeypatch, compilations):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert plain() == plain() == 42
    assert len(compilations) == len(list(tmp_path.glob(".cache/pregel/kernels/*"))) == 1


def test_a_full_disk_costs_only_the_entry(folder, monkeypatch):
    def fill(file, content):
        with file.open("wb") as opened:
            opened.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert plain() == 42
    assert not list(folder.iterdir())


def test_the_files_used_longest_ago_are_evicted(folder, monkeypatch):
    monkeypatch.setattr(cache_files, "MAX_BYTES", 3500)
    for age, key in enumerate("abc"):
        cache_files.write(key, bytes(1000))
        os.utime(folder / f"{key}.kernel", (age, age))
    cache_files.read("a")
    cache_files.write("d", bytes(1000))
    assert sorted(file.stem for file in folder.iterdir()) == ["a", "c", "d"]


@pytest.mark.slow
def test_an_evicted_program_is_freed_once_no_job_runs_it(monkeypatch, compilations):
    engines, create = [], machine_code.llvm.create_mcjit_compiler

    def watched(*arguments):
        engines.append(weakref.ref(engine := create(*arguments)))
        return engine

    monkeypatch.setattr(machine_code.llvm, "create_mcjit_compiler", watched)
    monkeypatch.setattr(programs, "MAX_LOADED", 1)
    counter = Counter()
    running = programs.Compiler("a", 0).kernel(multiply, counter)
    assert counted(add, Counter()) == counted(add, Counter()) == 23
    running.run(counter.__address__)
    assert counter.count == 42
    del running
    gc.collect()
    assert [engine() is None for engine in engines] == [True, False]
    assert counted(multiply, Counter()) == 42
    assert compilations == ["multiply", "add"]


def test_a_programs_key_covers_its_revision_and_its_fields_types(compilations):
    assert counted(multiply, Counter(2)) == 42
    assert counted(multiply, Counter(3)) == 63
    assert len(compilations) == 1
    assert counted(multiply, Counter(0.5)) == 10
    assert counted(multiply, Counter(2), revision="b") == 42
    assert len(compilations) == 3


def test_a_kernels_key_covers_its_types_and_what_it_closes_over():
    def adder(amount):
        return kernel(lambda number: number + amount)

    assert (kernel(double)(2), kernel(double)(0.25)) == (4, 0.5)
    assert (adder(1)(1), adder(2)(1)) == (2, 3)


@pytest.mark.parametrize(
    ("owner", "name", "other"),
    [
        (sys, "version", "3.99"),
        (numba, "__version__", "9"),
        (numba.config, "CPU_NAME", "generic"),
        (numba.config, "BOUNDSCHECK", 1),
    ],
)
def test_a_key_covers_the_tools_and_the_processor(owner, name, other, monkeypatch):
    monkeypatch.setattr(cache_keys, "_processor", cache_keys._processor.__wrapped__)  # as in a new process
    before = cache_keys.key_of("same")
    monkeypatch.setattr(owner, name, other)
    assert cache_keys.key_of("same") != before


def look_up(index):
    return LARGE[index]


def test_code_that_holds_an_address_is_not_stored(folder):
    assert kernel(look_up)(7) == 7
    assert not list(folder.iterdir())


@numba.njit
def is_even(number):
    return True if number == 0 else is_odd(number - 1)


@numba.njit
def is_odd(number):
    return False if number == 0 else is_even(number - 1)


@kernel
def negated(number):
    return -number


@register_jitable
def magnitude(number):
    return negated(number) if number < 0 else number


def varied(number):
    if number == 0:
        raise ValueError("no length", number)
    print("making", number)
    return [1] * magnitude(number)


def test_loaded_code_can_raise_print_allocate_and_be_called_by_numbas_functions(compilations, capsys):
    for run in (kernel(varied), kernel(varied)):
        assert run(-3) == [1, 1, 1]
        with pytest.raises(ValueError, match=r"no length.*0"):
            run(0)
    assert capsys.readouterr().out == "making -3\n" * 2
    assert compilations == ["varied"]


def test_a_kernel_may_call_functions_that_call_each_other():
    run = kernel(lambda number: is_even(number))
    assert [run(10), run(7)] == [True, False]


def test_threads_that_call_at_once_compile_once(compilations):
    shared = kernel(double)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(call) for call in [lambda: shared(21), lambda: counted(multiply, Counter())] * 4]
    assert [call.result() for call in calls] == [42] * 8
    assert sorted(compilations) == ["double", "multiply"]


def test_a_frozen_holder_of_the_lock_is_not_waited_for(folder, monkeypatch):
    plain()
    (entry,) = folder.iterdir()
    entry.unlink()
    monkeypatch.setattr(cache_files, "LOCK_SECONDS", 0.1)
    with filelock.FileLock(f"{entry}.lock"):
        assert plain() == 42


LIBRARY = """
from enum import IntEnum
from typing import NamedTuple
import numpy as np
from pregel.compiler.cache import kernel
from pregel.compiler.memory import Struct

FACTOR, SHIFT, UNUSED = 2, 3, 4
TABLE = np.array([5, 6])

class Level(IntEnum):
    LOW = 7

class Pair(NamedTuple):
    left: int
    right: int

@kernel
def callee(number, by=8):
    'The docstring.'
    return number * FACTOR + by + TABLE[1] + Level.LOW + Pair(1, 0).left

def unrelated():
    return UNUSED

class Base(Struct):
    LIMIT = 9
    def __len__(self):
        return 10
    @property
    def size(self):
        return FACTOR + 11
    @size.setter
    def size(self, size):
        self.count = size + 12
"""
CALLER = """
import library
from library import Base, callee

def caller(number):
    return callee(number) + library.SHIFT

class Derived(Base):
    pass
"""


def digests(library, monkeypatch):
    """Those of a function and of a struct's class, which both use another module with this source."""
    for name, source in (("library", library), ("caller", CALLER)):
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        exec(source, vars(module))
    return {name: cache_keys.code_digest(vars(module)[name]) for name in ("caller", "Derived")}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("number * FACTOR", "number // FACTOR", {"caller"}),
        ("= 2, 3, 4", "= 2.0, 3, 4", {"caller", "Derived"}),
        ("= 2, 3, 4", "= 2, 0, 4", {"caller"}),
        ("by=8", "by=0", {"caller"}),
        ("[5, 6]", "[5, 0]", {"caller"}),
        ("LOW = 7", "LOW = 0", {"caller"}),
        ("left: int\n    right", "right: int\n    left", {"caller"}),
        ("@kernel", "@lambda function: kernel(function, error_model='numpy')", {"caller"}),
        ("LIMIT = 9", "LIMIT = 0", {"Derived"}),
        ("return 10", "return 0", {"Derived"}),
        ("+ 11", "- 11", {"Derived"}),
        ("+ 12", "- 12", {"Derived"}),
        ("= 2, 3, 4", "= 2, 3, 0", set()),
        ("return UNUSED", "return 0", set()),
        ("The docstring.", "Another.", set()),
        ("@kernel", "# A comment moves the lines.\n@kernel", set()),
    ],
)
def test_an_edit_of_another_module_changes_the_keys_of_what_uses_it(old, new, changed, monkeypatch):
    assert old in LIBRARY
    before, after = digests(LIBRARY, monkeypatch), digests(LIBRARY.replace(old, new), monkeypatch)
    assert {name for name in before if before[name] != after[name]} == changed


def test_a_struct_whose_method_changed_is_compiled_again():
    def counter(amount):
        class Stepping(Counter):
            def amount(self):
                return amount

        return Stepping()

    def advance(stepping):
        stepping.count += stepping.amount()

    assert [counted(advance, counter(amount)) for amount in (1, 2)] == [22, 23]


PROGRAM = """
import numba
from pregel import VertexProgram

@numba.njit(error_model="python")
def halved(number):
    return number / 2

class Program(VertexProgram[float, float]):
    def __getitem__(self, index):
        return index + 1

    def compute(self, vertex, messages):
        vertex.value = halved(self[vertex.id])
"""


@pytest.mark.parametrize(("old", "new"), [("index + 1", "index + 2"), ('"python"', '"numpy"')])
def test_a_programs_revision_covers_its_operators_and_numbas_options(old, new, tmp_path):
    def revision(source):
        (tmp_path / "program.py").write_text(source)
        return features_of(catalog.from_file(str(tmp_path / "program.py")), {}).fingerprint

    assert revision(PROGRAM) == revision(f"# A comment.{PROGRAM}") != revision(PROGRAM.replace(old, new))


SCALED = """
import sys
from pregel.compiler.cache import kernel
from pregel.compiler.primitives import wrapped_product
from pregel.graph.factor import FACTOR

@kernel
def scaled(number):
    return wrapped_product(number, FACTOR)

print(scaled(21), "compiled" if "numba.np.arraymath" in sys.modules else "loaded")
"""


@pytest.mark.slow
def test_processes_share_one_compilation_until_what_it_is_made_from_changes(tmp_path):
    """Loading is told from compiling by a slow part of numba, which only compiling should import."""
    package = tmp_path / "pregel"
    shutil.copytree(Path(pregel.__file__).parent, package, ignore=shutil.ignore_patterns("kernels"))
    (package / "engine" / "scaled.py").write_text(SCALED)
    (package / "graph" / "factor.py").write_text("FACTOR = 2")

    def outputs(processes=1):
        command = [sys.executable, "-B", "-m", "pregel.engine.scaled"]
        started = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(processes)]
        return sorted(process.communicate()[0].decode() for process in started)

    assert outputs(processes=2) == ["42 compiled\n", "42 loaded\n"]
    for folder in ("cli", "engine", "graph", "ingest", "storage"):
        for file in (package / folder).rglob("*.py"):
            file.write_text(file.read_text() + "\nUNRELATED = 1\n")
    assert outputs() == ["42 loaded\n"]
    (package / "graph" / "factor.py").write_text("FACTOR = 3")
    assert outputs() == ["63 compiled\n"]
    overloads = package / "compiler" / "primitives.py"
    overloads.write_text(overloads.read_text().replace("builder.mul(*args)", "builder.add(*args)"))
    assert outputs() == ["24 compiled\n"]


def test_compiling_hides_no_warning_of_another_job(monkeypatch):
    """Threads share the filters, so a warning from inside the compiler meets those that another job would."""

    def warn_and_refuse(_):
        warnings.warn("did not converge", pregel.PregelWarning, stacklevel=1)
        raise MemoryError

    translation = types.SimpleNamespace(
        type_of=id, entry=lambda _: types.SimpleNamespace(compile=warn_and_refuse)
    )
    compiler = types.SimpleNamespace(_translation=translation)
    with pytest.warns(pregel.PregelWarning), pytest.raises(MemoryError):
        programs.Compiler._compile(compiler, None, None, "never-stored")
