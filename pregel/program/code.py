"""A program's code, frozen at submission so that it reaches every node and outlives its process."""

import base64
import contextlib
import dataclasses
import functools
import io
import json
import marshal
import pickle
import sys
import traceback
import types
import typing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from pregel import shipping
from pregel.errors import BadParameter, Conflict, DamagedData
from pregel.program.declaration import Declaration
from pregel.program.fingerprint import fingerprint
from pregel.program.values import is_named_tuple

_PACKAGE = Path(__file__).parents[1]
_ENGINE = tuple(f"{_PACKAGE / name}/" for name in ("engine", "compiler", "program"))


@dataclass(frozen=True)
class Code:
    name: str
    registered: bool  # found by name, among the entry points or in `program_dir`
    file: str | None  # FILE.py:Class, if it can be read again
    revision: str
    python: str
    pickled: bytes

    @classmethod
    def freeze(cls, declaration: Declaration, name: str, registered: bool, file: str | None) -> "Code":
        python = sys.implementation.cache_tag
        return cls(name, registered, file, fingerprint(declaration), python, _pickle(declaration))

    @functools.cached_property
    def declaration(self) -> Declaration:
        """A private copy of the program. Unpickling it may import what the program imports."""
        if self.python != sys.implementation.cache_tag:
            raise Conflict(f"{self.name} was submitted from {self.python}, and runs only on that Python")
        try:
            declaration: Declaration = pickle.loads(self.pickled)
        except ImportError as error:
            raise BadParameter(f"{self.name} needs {error.name}: install it on every node") from None
        return declaration

    def __reduce__(self) -> tuple[Any, ...]:
        return Code, dataclasses.astuple(self)

    def save(self, path: Path) -> None:
        record = {**dataclasses.asdict(self), "pickled": base64.b64encode(self.pickled).decode()}
        path.write_text(json.dumps(record), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "Code":
        try:
            record = json.loads(path.read_bytes())
            return cls(**{**record, "pickled": base64.b64decode(record["pickled"])})
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DamagedData(f"{path} is damaged: run the job again") from error


def blame(error: BaseException) -> str:
    """The error, and the line of the user's that led to it."""
    what = f"{type(error).__name__}: {error}".removesuffix(": ").splitlines()[0]
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_ENGINE)
    ]
    own = [
        frame
        for frame in frames
        if not frame.filename.startswith((*shipping.LIBRARIES, "<frozen", "<string"))
    ]
    for frame in own[-1:] or frames[:1]:
        return f"{what} ({frame.filename}, line {frame.lineno}{f': {frame.line}' if frame.line else ''})"
    return what


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, types.CodeType):  # cloudpickle drops the file's name, which errors must give
            return marshal.loads, (marshal.dumps(thing),)
        recipe = super().reducer_override(thing)
        # Unpickled in the process that made it, a tracked class would be overwritten instead of copied.
        if isinstance(recipe, tuple) and recipe[0] is cloudpickle.cloudpickle._make_skeleton_class:
            *arguments, _tracking_id, extra = recipe[1]
            if is_named_tuple(thing):  # annotations that are strings cannot be resolved without their module
                with contextlib.suppress(NameError):
                    recipe[2][0]["__annotations__"] = typing.get_type_hints(thing)
            return recipe[0], (*arguments, None, extra), *recipe[2:]
        return recipe


def _pickle(declaration: Declaration) -> bytes:
    """The program's own package is copied even if it is installed: other nodes may lack it."""
    with shipping.by_value(declaration.cls.__module__.partition(".")[0]), io.BytesIO() as buffer:
        try:
            _Pickler(buffer).dump(declaration)
        except (pickle.PicklingError, TypeError) as error:
            raise BadParameter(f"{declaration.cls.__name__} cannot be sent to workers: {error}") from None
        return buffer.getvalue()
