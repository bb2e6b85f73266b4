"""Each check in checks.py accepts the right answer, and rejects plausible wrong ones."""

from types import SimpleNamespace
from unittest.mock import ANY

import networkx as nx
import pytest

from pregel import PregelClient
from tests.algorithms.checks import CHECKS, Subject, check, exact_params

pytestmark = pytest.mark.slow

REJECTIONS = (AssertionError, LookupError, TypeError, ValueError, nx.NetworkXException)


def changed(cell, change):
    """Applies `change` to each value in a row, a list or a single cell."""
    if isinstance(cell, tuple | list):
        return type(cell)(changed(item, change) for item in cell)
    return change(cell)


def cut(cell):
    """Leaves only the first item of each list."""
    if isinstance(cell, list):
        return [cut(item) for item in cell[:1]]
    return tuple(map(cut, cell)) if isinstance(cell, tuple) else cell


def spoiled_answers(rows):
    keys, values = list(rows), list(rows.values())

    def with_each(kind, change):
        return {
            key: changed(row, lambda value, key=key: change(key, value) if isinstance(value, kind) else value)
            for key, row in rows.items()
        }

    return {
        "constant": dict.fromkeys(keys, max(values, key=values.count)),
        "permuted": dict(zip(keys, values[7:] + values[:7], strict=True)),
        "reversed": dict(zip(keys, reversed(values), strict=True)),
        "shifted": with_each(int | float, lambda key, value: value + 1),
        "scaled": with_each(float, lambda key, value: value * 1.001),
        "zeros": with_each(int | float, lambda key, value: 0),
        "singletons": with_each(str, lambda key, value: key),
        "cut short": {key: cut(row) for key, row in rows.items()},
        "nulls": with_each(object, lambda key, value: None),
        "a row missing": dict(list(rows.items())[:-1]),
        "empty": {},
    }


def answer(rows):
    """The summary agrees with anything, so that a check must find the fault in the rows."""
    return SimpleNamespace(rows=rows, outcome=SimpleNamespace(summary=ANY))


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    """The graph has communities, a chain that leads into them, a sink, a loop and a second component."""
    network = nx.planted_partition_graph(3, 8, 0.5, 0.04, seed=1, directed=True)
    network.add_edges_from([(24, 25), (25, 26), (26, 0), (9, 27), (3, 3), (28, 29)])
    nx.set_edge_attributes(network, {edge: sum(edge) % 5 + 1.0 for edge in network.edges}, "weight")
    return Subject(tmp_path_factory.mktemp("graph"), nx.relabel_nodes(network, "v{:02}".format))


@pytest.fixture(scope="module")
def client(subject):
    with PregelClient(engine="inline", home=subject.folder / "home", partitions=1) as client:
        client.ingest(nx.DiGraph(subject.network.edges(data=True)))
        yield client


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_accepts_only_the_right_answer(subject, client, name):
    params = {"alpha": 0.1} if name == "katz" else exact_params(name, subject)
    table = client.run(name, compiled=False, **params).to_arrow()
    cells = zip(*table.to_pydict().values(), strict=True)
    rows = {key: values[0] if len(values) == 1 else tuple(values) for key, *values in cells}
    check(name, answer(rows), subject, params)

    accepted = []
    for fault, spoiled in spoiled_answers(rows).items():
        if spoiled != rows:
            try:
                check(name, answer(spoiled), subject, params)
            except REJECTIONS:
                continue
            accepted.append(fault)
    assert accepted == []
