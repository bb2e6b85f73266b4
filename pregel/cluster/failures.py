"""What can go wrong in another process: Ray loses the process, or the code in it raises."""

import os
import re
import traceback
from pathlib import Path
from typing import NamedTuple

_DETAIL_CHARACTERS = 400
_LOG_TAIL_BYTES = 1 << 16
_CRASH_FRAMES = 3

# Ray's reports list identifiers on indented lines, and end with advice on finding its own logs.
_BOILERPLATE = re.compile(
    r"^\t.*$|The actor died unexpectedly before finishing this task\.|The actor is dead because "
    r"|(Some common causes include|There are some potential root causes|To see more information)(?s:.*)",
    re.MULTILINE,
)


class WorkerLost(Exception):
    """A worker, its node or one of its messages is gone. The text says which, and why."""


class Raised(NamedTuple):
    """An exception that travels as a value, so that it arrives as itself and not inside one of Ray's."""

    error: BaseException

    @classmethod
    def of(cls, error: BaseException) -> "Raised":
        import cloudpickle

        frames = "".join(traceback.format_tb(error.__traceback__))
        try:
            cloudpickle.loads(cloudpickle.dumps(error))
        except Exception:
            error = RuntimeError(f"{type(error).__name__}: {error}")
        error.add_note(f"In a process on Ray:\n{frames}")
        return cls(error)


def explain(error: Exception, who: str, error_log: Path | None = None) -> str:
    """One line that says what happened to the process called `who`, from the error that Ray gave."""
    from ray import exceptions

    if isinstance(error, exceptions.RayTaskError) and isinstance(error.cause, exceptions.RayError):
        error = error.cause  # The call's arguments could not be fetched.
    text = str(error)
    if isinstance(error, exceptions.OutOfMemoryError) or "running low on memory" in text:
        what = f"{who} was killed because its node ran out of memory"
    elif isinstance(error, exceptions.ObjectStoreFullError | exceptions.OutOfDiskError):
        what = f"{who} found Ray's object store full"
    elif isinstance(error, exceptions.ObjectLostError):
        what = f"a message to or from {who} was lost"
    elif isinstance(error, exceptions.NodeDiedError | exceptions.LocalRayletDiedError) or re.search(
        r"node (has died|was terminated)", text
    ):
        what = f"the node of {who} died"
    elif "connection error code 2" in text or isinstance(error, exceptions.WorkerCrashedError):
        return f"{who} died: {_how_it_ended(error_log)}"
    elif isinstance(error, exceptions.ActorUnavailableError):
        what = f"{who} cannot be reached"
    elif "Traceback" in text or "creation task" in text:
        return f"{who} failed: {text.strip().splitlines()[-1]}"
    else:
        what = f"{who} died"
    detail = " ".join(_BOILERPLATE.sub("", text).split())[:_DETAIL_CHARACTERS]
    return f"{what} (Ray says: {detail})" if detail else what


def _how_it_ended(error_log: Path | None) -> str:
    """Ray reports every sudden end alike, but Python writes the signal and stack of a crash to the log."""
    unknown = "its process crashed or was killed, as the system does when memory runs out"
    if error_log is None:
        return unknown
    try:
        with error_log.open("rb") as log:
            log.seek(max(log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            tail = log.read().decode(errors="replace")
    except OSError:  # The log is on another machine.
        return f"{unknown} (see {error_log} on its node)"
    _, crashed, report = tail.rpartition("Fatal Python error: ")
    if not crashed:
        return "its process exited or was killed, as the system does when memory runs out"
    frames = re.findall(r'^  File "(.*)", line (\d+)', report, re.MULTILINE)[:_CRASH_FRAMES]
    stack = ", called from ".join(f"{file}, line {line}" for file, line in frames)
    signal = report.partition("\n")[0]
    return f"its process crashed ({signal})" + (stack and f" at {stack}")
