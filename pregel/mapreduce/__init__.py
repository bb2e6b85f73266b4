"""Map, shuffle and reduce, on Ray or in the calling process. Nothing here knows of graphs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pregel.mapreduce.pairs import map_reduce

__all__ = ["map_reduce"]


def __getattr__(name: str) -> Any:
    """Imports `map_reduce` on first use. Ingest's tasks import this package too, and do not need it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pregel.mapreduce.pairs import map_reduce

    return map_reduce
