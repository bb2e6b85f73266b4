"""The cases of networkx's own test suite that are left out when it runs on this backend, with the reasons."""

from collections.abc import Sequence
from typing import Any

LEFT_OUT: dict[str, str] = {}


def mark_left_out(items: Sequence[Any]) -> None:
    """A case is named by its file and function, whatever its class and parameters."""
    import pytest

    for item in items:
        if reason := LEFT_OUT.get(f"{item.path.name}::{getattr(item, 'originalname', item.name)}"):
            item.add_marker(pytest.mark.skip(reason=f"left out by pregel: {reason}"))
