"""Imports the libraries that are installed only with one of the package's extras."""

import importlib
from typing import Any

from pregel.errors import BadInput


def import_extra(module: str, extra: str, input_format: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise BadInput(f"reading {input_format} needs {module}: pip install 'pregel[{extra}]'") from None
