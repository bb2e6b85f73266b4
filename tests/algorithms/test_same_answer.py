"""Ways of giving one graph that must not change any algorithm's answer."""

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

from pregel import PregelClient
from pregel.program.catalog import Catalog
from tests.algorithms.test_every_one import DESCRIBED, PARAMS
from tests.engine.running import run, store

pytestmark = pytest.mark.slow

WITH_COLUMNS = {
    "path-query": {"source": 1, "pattern": "red+/blue", "label": "color"},
    "label-spreading": {"labels": {1: "one", 2: "two"}},
    "modularity": {"community": {key: key % 3 for key in range(30)}},
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Has a multigraph with loops and mutual edges in four forms, and likewise one of ratings."""
    random = np.random.default_rng(5)
    sources, targets = random.integers(40, size=(2, 90))[:, random.integers(90, size=300)]
    turned = random.random(300) < 0.2
    ends = {
        "links": np.where(turned, [targets, sources], [sources, targets]),
        "ratings": (sources, targets + 40),
    }
    cells = {"amount": random.random(300) * 5 + 0.1, "color": random.choice(["red", "blue"], 300)}
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home"), partitions=3) as client:
        for name, (source, target) in ends.items():
            table = pa.table({"source": source, "target": target, **cells})
            for order, rows in ("given", table), ("shuffled", table.take(random.permutation(300))):
                for form, weight, kept in ("weights", ["amount"], []), ("column", [], ["amount"]):
                    options = {"columns": ["source", "target", *weight], "edge_columns": ["color", *kept]}
                    client.ingest(rows, name=f"{name}-{order}-{form}", repeats="keep", **options)
        yield client


@pytest.mark.filterwarnings("ignore::pregel.PregelWarning")
@pytest.mark.parametrize("name", [each.name for each in DESCRIBED])
def test_neither_the_order_of_rows_nor_a_column_for_the_weights_changes_a_bit(client, name):
    parameters, answers = Catalog().get(name).declaration.parameters, []
    for form in "given-weights", "shuffled-weights", "given-column", "shuffled-column":
        params = dict((PARAMS | WITH_COLUMNS).get(name, {}))
        if form.endswith("column") and "weight" in parameters:
            params["weight"] = "amount"
        elif "weighted" in parameters:
            params["weighted"] = True
        result = client.run(name, f"{'ratings' if name == 'als' else 'links'}-{form}", **params)
        answers.append((result.to_arrow(), result.job.summary))
    assert all(answer == answers[0] for answer in answers[1:])


DRAWING = {
    "fastrp": {"dimensions": 16},
    "random-walks": {},
    "coloring": {},
    "matching": {},
    "neighborhood-function": {"registers": 64},
}


@pytest.mark.parametrize("name", DRAWING)
def test_a_separate_edge_changes_no_draw(tmp_path, name):
    network = nx.Graph(nx.karate_club_graph().edges)
    before = run(store(tmp_path, network, 3), name, DRAWING[name]).rows
    network.add_edge(-2, -1)
    after = run(store(tmp_path, network, 3), name, DRAWING[name]).rows
    for key, row in before.items():
        np.testing.assert_allclose(
            np.array(after[key], float), np.array(row, float), rtol=0.06 * (name[0] == "n")
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_walks_do_not_depend_on_the_partitions(tmp_path, weighted):
    network = nx.karate_club_graph()
    one, five = (
        run(store(tmp_path, network, count), "random-walks", {"weighted": weighted}).rows for count in (1, 5)
    )
    assert one == five
    assert all(nx.is_path(network, walk) for (walk,) in five.values())


def test_factors_start_from_the_key(tmp_path):
    network = nx.DiGraph((f"user {u}", f"film {f}", {"weight": 2.0}) for u in range(4) for f in range(3))
    before = run(store(tmp_path, network), "als", {"rank": 2, "iterations": 1}).rows
    network.add_edge("a user", "a film", weight=2.0)
    after = run(store(tmp_path, network), "als", {"rank": 2, "iterations": 1}).rows
    for key, factors in before.items():
        assert after[key] == pytest.approx(factors)
