"""Which edges of a directed graph are left when networkx's `to_undirected` merges the mutual ones."""

import numpy as np

from pregel.backend.graph import Positions


def undirected_rows(sources: Positions, targets: Positions) -> Positions:
    """The places of the edges that stay, in ascending order.

    The k-th edge from one node to another merges with the k-th edge back. The one that leaves the later node
    stays, because networkx comes to it last.
    """
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    order = np.lexsort((sources == low, high, low))
    starts_pair = (np.diff(low[order], prepend=-1) != 0) | (np.diff(high[order], prepend=-1) != 0)
    pairs, firsts = starts_pair.cumsum() - 1, np.flatnonzero(starts_pair)
    # The edges of a pair that leave the later node come first, and each takes the place of one after them.
    from_later = np.bincount(pairs[(sources > targets)[order]], minlength=len(firsts))[pairs]
    ranks = np.arange(len(order)) - firsts[pairs]
    return np.sort(order[(ranks < from_later) | (ranks >= 2 * from_later)])
