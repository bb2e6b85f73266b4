"""The oracle spells out the labels of every short walk, and matches them with `re`."""

import random
import re

import networkx as nx
import pytest

from pregel import BadParameter, PregelClient

pytestmark = pytest.mark.slow

LETTERS = {"knows": "k", "works at": "w", "owns": "o"}  # A capital is the edge followed backwards.
LONGEST = 6
PATTERNS = {
    "knows+/'works at'": "k+w",
    "knows*": "k*",
    "(knows|owns)?/^owns": "[ko]?O",
    '^(knows/"works at")+ | owns/owns': "(WK)+|oo",
    "(^knows/knows)*/^^owns?": "(Kk)*o?",
}


@pytest.fixture(scope="module", params=[1, 2, 3])
def labelled(request, tmp_path_factory):
    dice, graph = random.Random(request.param), nx.MultiDiGraph()
    graph.add_nodes_from(range(16))
    for _ in range(34):
        graph.add_edge(dice.randrange(14), dice.randrange(14), kind=dice.choice([*LETTERS, "knows"]))
    graph.add_edge(0, 15)
    with PregelClient(engine="inline", home=tmp_path_factory.mktemp("home")) as client:
        client.ingest(graph)
        yield graph, client


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_fewest_edges_of_a_walk_that_matches(labelled, pattern):
    graph, client = labelled
    steps = [(a, b, LETTERS[kind]) for a, b, kind in graph.edges(data="kind") if kind]
    steps += [(b, a, letter.upper()) for a, b, letter in steps]
    walks, expected = {(0, ""), (1, "")}, {}
    for length in range(LONGEST + 1):
        expected = {end: length for end, word in walks if re.fullmatch(PATTERNS[pattern], word)} | expected
        walks = {
            (b, word + letter)
            for end, word in walks
            for a, b, letter in steps
            if a == end and letter in PATTERNS[pattern]
        }
    result = client.run("path-query", source=[0, 1], pattern=pattern, label="kind", workers=2)
    assert {
        key: hops for key, hops in result.to_dict().items() if hops is not None and hops <= LONGEST
    } == expected
    assert result.job.compiled


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("", "ends where a label"),
        ("a b", "'b' where / or"),
        ("(a", "closing"),
        ("a/*", "'\\*' where a label"),
        ("a/" * 62 + "a", "at most 62"),
    ],
)
def test_a_pattern_that_cannot_be_read_is_refused(labelled, pattern, cause):
    with pytest.raises(BadParameter, match=cause):
        labelled[1].run("path-query", source=0, pattern=pattern, label="kind")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("owns/KNOWS+", "no edge has 'KNOWS' in the column 'kind': did you mean 'knows'"),
        ("knows|works_at", "did you mean 'works at'"),
        ("zzz", "which holds 'knows', 'owns', 'works at'$"),
    ],
)
def test_a_label_that_no_edge_has_is_refused(labelled, pattern, cause):
    with pytest.raises(BadParameter, match=cause) as refused:
        labelled[1].run("path-query", source=0, pattern=pattern, label="kind")
    assert refused.value.parameter == "pattern"
