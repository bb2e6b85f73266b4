"""Carries what users' code prints on Ray back to the process that asked for the work.

Ray's own forwarding needs a process on each node, arrives late, and is not ours to turn on in a Ray that the
caller started.
"""

import collections
import contextlib
import io
import itertools
import sys
from collections.abc import Iterator
from typing import Literal, TextIO

Stream = Literal["stdout", "stderr"]
Printed = list[tuple[Stream, str]]


class Capture:
    """Collects what any thread writes to `sys.stdout` and `sys.stderr`, in order."""

    def __init__(self) -> None:
        self._writes: collections.deque[tuple[Stream, str]] = collections.deque()

    def __bool__(self) -> bool:
        return bool(self._writes)

    def install(self) -> None:
        sys.stdout = _Recorder("stdout", sys.stdout, self._writes)
        sys.stderr = _Recorder("stderr", sys.stderr, self._writes)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        originals = sys.stdout, sys.stderr
        self.install()
        try:
            yield
        finally:
            sys.stdout, sys.stderr = originals

    def take(self) -> Printed:
        """Removes and returns what has been written so far."""
        writes = [self._writes.popleft() for _ in range(len(self._writes))]
        runs = itertools.groupby(writes, key=lambda write: write[0])
        return [(stream, "".join(text for _, text in run)) for stream, run in runs]


def replay(printed: Printed) -> None:
    """Writes to this process's streams. A closed pipe is no reason to fail the work."""
    for name, text in printed:
        with contextlib.suppress(OSError, ValueError):
            print(text, end="", file=getattr(sys, name), flush=True)


class _Recorder(io.TextIOBase):
    """Bytes, and writes to the file descriptor, still go to Ray's log of the process."""

    encoding = "utf-8"

    def __init__(self, name: Stream, original: TextIO, writes: collections.deque[tuple[Stream, str]]) -> None:
        self._name, self._original, self._writes = name, original, writes

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._writes.append((self._name, text))
        return len(text)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._original.fileno()

    @property
    def buffer(self) -> object:
        return self._original.buffer
