"""A program's code, pickled at submission so that every node gets it, and a later process can resume it."""

import base64
import functools
import json
import sys
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pregel import storage
from pregel.errors import BadParameter, Conflict, DamagedData, JobFailed, PregelError
from pregel.process import user_code
from pregel.program import format1, pickling
from pregel.program.advice import with_advice
from pregel.program.declaration import Declaration
from pregel.program.fingerprint import fingerprint

CODE_FORMAT = storage.Format("program", 2)

_PACKAGE = Path(__file__).parents[1]
_ENGINE = tuple(f"{_PACKAGE / name}/" for name in ("engine", "compiler", "program"))
_LIBRARIES = (*user_code.LIBRARIES, "<frozen", "<string")


@dataclass(frozen=True)
class Code:
    name: str
    registered: bool  # found by name, among the entry points or in `program_dir`
    file: str | None  # FILE.py:Class, if it can be read again
    revision: str  # the fingerprint at submission
    python: str
    pickled: bytes
    version: int = CODE_FORMAT.version  # of `revision` and `pickled`
    # Format 1 gave a program and its copy different fingerprints, so comparing with it needs the original.
    original: Declaration | None = field(default=None, compare=False)

    @classmethod
    def freeze(cls, declaration: Declaration, name: str, registered: bool, file: str | None) -> "Code":
        revision, pickled = fingerprint(declaration), pickling.dumps(declaration)
        python = sys.implementation.cache_tag
        return cls(name, registered, file, revision, python, pickled, original=declaration)

    @functools.cached_property
    def declaration(self) -> Declaration:
        """A private copy of the program. Unpickling it may import what the program imports."""
        if self.python != sys.implementation.cache_tag:
            raise Conflict(f"{self.name} was submitted from {self.python}, and runs only on that Python")
        try:
            return (format1.loads if self.version == 1 else pickling.loads)(self.pickled)
        except ImportError as error:
            raise BadParameter(f"{self.name} needs {error.name}: install it on every node") from None
        except AttributeError as error:
            raise BadParameter(f"{self.name} needs something that a library no longer has: {error}") from None

    @functools.cached_property
    def step_programs(self) -> dict[tuple[str, tuple[str, ...]], Any]:
        """What `step_program` has derived from this copy, by the step's name and its arguments' types."""
        return {}

    def uncopied(self) -> "Code":
        """This code, running the caller's own class and globals. A program from a file is still copied."""
        if self.original is None or self.file:
            return self
        code = replace(self)
        vars(code)["declaration"] = self.original
        return code

    @property
    def built_in(self) -> bool:
        return bool(self.declaration.cls.__module__.startswith(pickling.BUILT_INS))

    @property
    def uses_built_ins(self) -> bool:
        """Built-ins are pickled by name, so the copy of a program that uses one changes when that does."""
        return pickling.BUILT_INS.encode() in self.pickled

    @property
    def copy_is_intact(self) -> bool:
        """Whether the code that the pickle refers to by name is unchanged since submission."""
        return (format1.fingerprint if self.version == 1 else fingerprint)(self.declaration) == self.revision

    def same_program(self, current: "Code") -> bool:
        """Whether `current` can go on from a checkpoint that this code wrote."""
        if current.version == self.version:
            return current.revision == self.revision
        return format1.fingerprint(current.original or current.declaration) == self.revision

    def __reduce__(self) -> tuple[Any, ...]:
        source = self.name, self.registered, self.file
        return Code, (*source, self.revision, self.python, self.pickled, self.version)

    def save(self, path: Path) -> None:
        """Replaces the file in one step, and forces it to disk."""
        record = {
            "format": self.version,
            "name": self.name,
            "registered": self.registered,
            "file": self.file,
            "revision": self.revision,
            "python": self.python,
            "pickled": base64.b64encode(self.pickled).decode(),
        }
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(record | {"checksum": storage.digest(record)}), encoding="utf-8")
        storage.sync(draft)
        storage.publish(draft, path)

    @classmethod
    def load(cls, path: Path) -> "Code":
        """Runs none of the program's code. Format 1 had neither a version nor a checksum."""
        try:
            record = json.loads(path.read_bytes())
            version = CODE_FORMAT.check(record.get("format", 1), path)
            if version > 1 and record.pop("checksum") != storage.digest(record):
                raise ValueError("the checksum does not match")
            source = record["name"], record["registered"], record["file"]
            return cls(
                *source, record["revision"], record["python"], base64.b64decode(record["pickled"]), version
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedData(f"{path} is damaged: run the job again") from error


def refusal(program: str, error: BadParameter) -> BadParameter:
    """A `BadParameter` that a program raised, with the names of the program and the parameter in front."""
    return BadParameter(": ".join(filter(None, (program, error.parameter, str(error)))), error.parameter)


def failure(program: str, where: str, error: BaseException) -> PregelError:
    """The error of a job whose program raised. Only a `BadParameter` is shown without a line of code."""
    if isinstance(error, BadParameter):
        return refusal(program, error)
    return JobFailed(f"{program} failed in {where}: {describe_error(error)}")


def describe_error(error: BaseException) -> str:
    """The error's message, and the line of the user's code that led to it."""
    what = f"{type(error).__name__}: {with_advice(str(error))}".removesuffix(": ").splitlines()[0]
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if not frame.filename.startswith(_ENGINE)]
    users = [frame for frame in frames if not frame.filename.startswith(_LIBRARIES)]
    for frame in users[-1:] or frames[:1]:
        return f"{what} ({frame.filename}, line {frame.lineno}{f': {frame.line}' if frame.line else ''})"
    return what
