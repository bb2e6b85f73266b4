"""Finds programs: by name among the entry points and in `program_dir`, in a file, or as a class."""

import contextlib
import dataclasses
import functools
import importlib
import importlib.metadata
import inspect
import logging
import re
import sys
import threading
import types
from collections.abc import Callable, Iterator
from pathlib import Path

from pregel.errors import BadParameter, Conflict, PregelError, UnknownAlgorithm, did_you_mean
from pregel.process.user_code import is_users
from pregel.program import parameters
from pregel.program.code import Code, describe_error
from pregel.program.declaration import ANY_MODEL, declare, is_program
from pregel.program.fingerprint import fingerprint
from pregel.program.pickling import BUILT_INS
from pregel.schema.records import Algorithm

_MODULE = "_pregel_program"
_LOADING = threading.RLock()
_log = logging.getLogger(__name__)


class Catalog:
    """Files in `program_dir` are read afresh for each job, and are named after the file."""

    def __init__(self, program_dir: Path | None = None) -> None:
        self._program_dir = program_dir

    def get(self, name: str) -> Code:
        loaders = self._loaders()
        wanted = _canonical(name)
        if wanted in loaders:
            return loaders[wanted]()
        raise UnknownAlgorithm(f"no algorithm is called {name!r}: {did_you_mean(wanted, loaders)}")

    def describe(self) -> list[Algorithm]:
        """Lists the programs. One that does not load is left out with a warning."""
        found = []
        for name, load in self._loaders().items():
            try:
                declaration = load().declaration
            except PregelError as error:
                _log.warning("%s is left out: %s", name, error)
                continue
            text = inspect.cleandoc(declaration.cls.__doc__ or "")
            about, *more = (part.replace("\n", " ") for part in text.split("\n\n"))
            labelled = dict(part.split(": ", 1) for part in more if ": " in part)
            columns = list(declaration.row.columns) if declaration.row else []
            schema = parameters.schema(declaration)
            sections = {"question": labelled.get("Answers"), "cost": labelled.get("Cost")}
            found.append(
                Algorithm(name=name, description=about, parameters=schema, columns=columns, **sections)
            )
        return found

    def current(self, code: Code) -> Code:
        """The code with which to resume a job. A program that cannot be read again resumes as submitted.

        If the user has changed the program, this raises. If only a built-in has changed, it returns the new
        program: `code.same_program` is then false, and the job must start again.
        """
        if code.registered:
            now = self.get(code.name)
        elif code.file and Path(_split(code.file)[0]).exists():
            now = from_file(code.file)
        elif not code.uses_built_ins or code.copy_is_intact:
            return code
        else:
            return _on_current_built_ins(code)
        if code.same_program(now) or (code.uses_built_ins and _only_built_ins_differ(code, now)):
            return now
        raise Conflict(f"the code of {code.name} has changed since the job began: run it anew")

    def _loaders(self) -> dict[str, Callable[[], Code]]:
        files = self._program_dir.glob("[!_.]*.py") if self._program_dir else ()
        found: dict[str, Callable[[], Code]] = {
            _canonical(file.stem): functools.partial(_read, file, None, _canonical(file.stem))
            for file in files
        }
        found |= {name: functools.partial(_installed, name) for name in _entry_points()}
        return dict(sorted(found.items()))


def from_class(cls: type) -> Code:
    for name, entry in _entry_points().items():
        if (entry.module, entry.attr) == (cls.__module__, cls.__qualname__):
            return Code.freeze(declare(cls), name, registered=True, file=None)
    return Code.freeze(declare(cls), cls.__name__, registered=False, file=None)


def from_file(spec: str) -> Code:
    """`spec` is FILE.py, or FILE.py:Class where the file has several programs."""
    file, wanted = _split(spec)
    return _read(Path(file).expanduser().absolute(), wanted, None)


def _on_current_built_ins(code: Code) -> Code:
    """Declares the submitted class again, since a built-in base may have other types and aggregators now."""
    return Code.freeze(declare(code.declaration.cls), code.name, code.registered, code.file)


def _only_built_ins_differ(code: Code, now: Code) -> bool:
    """A dataclass copies its bases' fields, so those that the submitted class inherited do not count."""
    if now.built_in:
        return True
    try:
        old = declare(code.declaration.cls)
    except PregelError:
        return False
    users = [cls for cls in old.cls.__mro__ if not cls.__module__.startswith(BUILT_INS)]
    annotated = {name for cls in users for name in inspect.get_annotations(cls)}
    parameters = now.declaration.parameters | {
        name: own for name, own in old.parameters.items() if name in annotated
    }
    return fingerprint(dataclasses.replace(old, parameters=parameters)) == now.revision


def _canonical(name: str) -> str:
    return name.lower().replace("_", "-")


def _split(spec: str) -> tuple[str, str | None]:
    found = re.fullmatch(r"(.*\.py):(\w+)", spec, re.DOTALL)
    return (found[1], found[2]) if found else (spec, None)


@functools.cache
def _entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    entries = importlib.metadata.entry_points(group="pregel.algorithms")
    return {_canonical(entry.name): entry for entry in entries}


@functools.cache
def _installed(name: str) -> Code:
    try:
        cls = _entry_points()[name].load()
    except Exception as error:
        raise BadParameter(f"the algorithm {name} does not load: {describe_error(error)}") from None
    with _LOADING:
        return Code.freeze(declare(cls), name, registered=True, file=None)


def _read(file: Path, wanted: str | None, name: str | None) -> Code:
    with _imported(file) as module:
        programs = {title: member for title, member in vars(module).items() if is_program(member)}
        own = [
            title for title, cls in programs.items() if cls.__module__ == _MODULE and not cls.__subclasses__()
        ]
        if wanted is None and len(own) == 1:
            wanted = own[0]
        if not programs:
            raise BadParameter(f"{file} has no subclass of {ANY_MODEL}")
        if wanted not in programs:
            raise BadParameter(f"name a program as {file}:Class; the file has {', '.join(programs)}")
        return Code.freeze(declare(programs[wanted]), name or wanted, name is not None, f"{file}:{wanted}")


@contextlib.contextmanager
def _imported(file: Path) -> Iterator[types.ModuleType]:
    """Runs a file that may import the files beside it. All are unloaded afterwards, so edits take effect."""
    try:
        source = file.read_bytes()
    except OSError as error:
        raise BadParameter(f"cannot read {file}: {error.strerror}") from None
    module = types.ModuleType(_MODULE)
    module.__file__ = str(file)
    with _LOADING:
        before, was_off = set(sys.modules), sys.dont_write_bytecode
        sys.modules[_MODULE] = module
        sys.path.insert(0, str(file.parent))
        sys.dont_write_bytecode = True  # A .pyc file misses an edit in the same second that keeps the size.
        importlib.invalidate_caches()
        try:
            try:
                exec(compile(source, file, "exec", dont_inherit=True), vars(module))
            except (Exception, SystemExit) as error:
                raise BadParameter(f"cannot load {file}: {describe_error(error)}") from None
            yield module
        finally:
            sys.dont_write_bytecode = was_off
            sys.path.remove(str(file.parent))
            for name in set(sys.modules) - before:
                if name == _MODULE or (name.partition(".")[0] != "pregel" and is_users(sys.modules[name])):
                    del sys.modules[name]
