"""Standard output and error that outlive their reader.

`pregel run -o FILE | head -1` closes the pipe long before the work is done. A write to it would raise, in
our own code or in a user's program, and the job or the file would be lost. These streams drop such writes
instead, so the command finishes and its exit status tells how the work went.
"""

import contextlib
import io
import os
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def outliving_their_reader() -> Iterator[None]:
    """Replaces both streams. Output that was lost for another reason, such as a full disk, fails at the end.

    Standard output is UTF-8 in any locale, since keys need not fit the locale's encoding.
    """
    output, errors = _Sink(1, sys.stdout is None), _Sink(2, sys.stderr is None)
    by_line = output.isatty() or bool(os.environ.get("PYTHONUNBUFFERED"))
    sys.stdout = io.TextIOWrapper(
        io.BufferedWriter(output), "utf-8", "surrogateescape", line_buffering=by_line
    )
    sys.stderr = io.TextIOWrapper(io.BufferedWriter(errors), errors="backslashreplace", line_buffering=True)
    try:
        yield
    finally:
        sys.stdout.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            sys.exit(f"error: cannot write to standard output: {output.failure.strerror}")


class _Sink(io.FileIO):
    """A file descriptor that turns into the null device once a write has failed."""

    def __init__(self, descriptor: int, was_closed: bool) -> None:
        try:
            os.fstat(descriptor)
        except OSError:  # The shell closed it, and the next file that we open must not take its number.
            _discard_writes(descriptor)
        else:
            # Another file may have taken its number already, as /dev/urandom does in conda's Python.
            if was_closed:
                descriptor = os.open(os.devnull, os.O_WRONLY)
        super().__init__(descriptor, "w", closefd=False)
        self.failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.failure = error
            _discard_writes(self.fileno())
            return super().write(data)


def _discard_writes(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)
