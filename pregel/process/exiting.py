"""Lets the process end while a stopped job's thread is still compiling.

Python does not wait for such a thread. If it were inside LLVM while the process destroyed LLVM's static
objects, the process would crash. Importing this module registers the handler that prevents that. Handlers run
last to first, so every job service has closed, and its jobs have written their checkpoints, before this runs.
"""

import atexit
import sys
import threading


def threads_remain() -> bool:
    """Whether a thread that does a job's work, and so may compile, is still alive."""
    return any(thread.name in ("pregel-worker", "pregel-job") for thread in threading.enumerate())


@atexit.register
def _keep_other_threads_out_of_llvm() -> None:
    """Nothing can be compiling unless the compiler has been imported, so this does not import it."""
    if threads_remain() and (internals := sys.modules.get("pregel.compiler.numba_internals")):
        internals.lock_llvm_forever()
