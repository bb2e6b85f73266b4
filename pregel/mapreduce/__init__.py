"""Map, shuffle and reduce, on Ray or in the calling process. Nothing here knows of graphs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pregel.mapreduce.pairs import map_reduce

__all__ = ["map_reduce"]


def __getattr__(name: str) -> Any:
    """Loads on first use, so that ingest's tasks start without it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pregel.mapreduce.pairs import map_reduce

    return map_reduce
