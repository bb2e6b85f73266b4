"""Sends users' code to other nodes, which have the libraries but not the users' own files."""

import contextlib
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator
from typing import Any

import cloudpickle

# Tools such as uv and Nix put other environments' packages on the path, and `site` does not list those.
_BORROWED = [folder for folder in sys.path if folder.rstrip("/").endswith(("site-packages", "dist-packages"))]
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), *_BORROWED)

_REGISTRY = threading.RLock()  # cloudpickle keeps one list of by-value modules for the process


def is_users(module: Any) -> bool:
    """Whether a module is source that may be edited, and that other nodes cannot be expected to have."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(LIBRARIES)


@contextlib.contextmanager
def by_value(package: str | None = None) -> Iterator[None]:
    """While open, cloudpickle copies what users' modules define, and `package` too. Libraries go by name."""
    with _REGISTRY, contextlib.ExitStack() as undo:
        already = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            top = name.partition(".")[0]
            wanted = top != "pregel" and (top == package or is_users(module))
            if wanted and name not in already and getattr(module, "__dict__", {}).get("__name__") == name:
                cloudpickle.register_pickle_by_value(module)
                undo.callback(cloudpickle.unregister_pickle_by_value, module)
        yield
