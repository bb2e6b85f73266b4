"""Awkward graphs, and a comparison of answers that minds their types."""

import random
from collections.abc import Iterator

import networkx as nx
import pytest
from packaging.version import Version

NETWORKX_3_7 = Version(nx.__version__).release >= (3, 7)
NAMES = ["a", (1, 2), 7, frozenset({3}), 2.5, "", -1, b"x"]


def tangled(kind=nx.Graph, weight=None, loops=True, size=24, edges=60):
    """Nodes of many types in no order, two of them isolated. A multigraph gets parallel edges."""
    draw, graph = random.Random(size), kind()
    nodes = [*NAMES, *range(100, 100 + size - len(NAMES))]
    draw.shuffle(nodes)
    graph.add_nodes_from([*nodes[:3], "alone", *nodes[3:], ("also", "alone")])
    pairs = [draw.sample(nodes, 2) for _ in range(edges)]
    for source, target in [*pairs, *pairs[:6], *[("a", "a"), (7, 7)] * loops]:
        amount = {int: draw.randint(1, 4), float: draw.uniform(0.5, 2)}.get(weight)
        graph.add_edge(source, target, **({} if weight is None else {"weight": amount}))
    return graph


def outcome(function, graph, *args, **kwargs):
    """The answer with any iterator run to its end, or else the type of the exception."""
    try:
        answer = function(graph, *args, **kwargs)
        return ["an iterator", *answer] if isinstance(answer, Iterator) else answer
    except NotImplementedError:
        raise
    except (nx.NetworkXException, ArithmeticError, KeyError, ValueError) as error:
        return type(error)


def assert_same(ours, theirs):
    assert type(ours) is type(theirs), (ours, theirs)
    if isinstance(theirs, nx.Graph):
        assert list(ours.nodes(data=True)) == list(theirs.nodes(data=True))
        assert (ours.graph, ours.adj) == (theirs.graph, theirs.adj)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), (ours, theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, float):
        assert ours == pytest.approx(theirs, rel=1e-8, abs=1e-9, nan_ok=True)
    else:
        assert ours == theirs


def assert_answers_as_networkx(function, graph, *args, **kwargs):
    ours, theirs = (
        outcome(function, graph, *args, backend=name, **kwargs) for name in ("pregel", "networkx")
    )
    assert_same(ours, theirs)
