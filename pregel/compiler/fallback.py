"""Says why a program could not be compiled, and at which of its lines."""

import os
import re
from pathlib import Path

from pregel.compiler.translation import Translation

_OURS = tuple(Path(__file__).parents[1] / name for name in ("compiler", "engine", "program"))


def fallback_reason(error: Exception, translation: Translation) -> str:
    """numba reports from the innermost call outwards, so the first line of the user's is the cause."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    cause = next((line for line in lines if line and not line.startswith("Failed in")), type(error).__name__)
    cause = re.sub(r"(?<=\w)_[0-9a-f]{20,24}\b|\. Raised from .*", "", cause).rstrip(":")[:200]
    theirs = {os.path.abspath(file): file for file in translation.files if Path(file).parent not in _OURS}  # noqa: PTH100
    for found in re.finditer(r'File "(.+?)", line (\d+)| at (.+) \((\d+)\)', text):
        file = theirs.get(os.path.abspath(found[1] or found[3]))  # noqa: PTH100
        if file:
            return f"{file}, line {found[2] or found[4]}: {cause}"
    return cause
