"""Keeps Python's collector of cycles out of work that makes many objects and little garbage."""

import contextlib
import gc
from collections.abc import Iterator

_MANY_OBJECTS = 5000


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For importing and compiling, where the collector would take a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def importing() -> Iterator[None]:
    """Like `paused`, and then moves the new objects to the oldest generation, which saves two scans."""
    with paused():
        before = gc.get_count()[0]
        yield
        # `gc.unfreeze` does the move. It would also unfreeze any objects that the caller has frozen.
        if gc.get_count()[0] - before > _MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
