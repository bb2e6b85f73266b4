"""A program in everyday Python compiles from its pickle, when its file is gone."""

import networkx as nx
import pytest

from pregel.program import catalog
from tests.engine.running import run, store

pytestmark = [pytest.mark.slow, pytest.mark.newest]

SOURCE = """
import enum
from typing import NamedTuple

import numpy as np

from pregel import VertexProgram

class Phase(enum.IntEnum):
    ASKING = 1
    DONE = 2

class State(NamedTuple):
    phase: Phase = Phase.ASKING
    weight: float = 0.0
    heaviest: int = 0
    favorite: int = 0
    kinds: int = 0
    has_odd: bool = False

class Everyday(VertexProgram[State, int]):
    def compute(self, vertex, messages):
        vertex.vote_to_halt()
        if vertex.value.phase == Phase.ASKING:
            vertex.value = State(Phase.DONE)
            vertex.send_to_neighbors(vertex.id % 3)
            return
        votes = {}
        for label in messages:
            votes[label] = votes.get(label, 0) + 1
        vertex.value = vertex.value._replace(
            weight=np.array([e.weight for e in vertex.edges]).sum(),
            heaviest=max(vertex.edges, key=lambda e: (e.weight, e.target)).target,
            favorite=sorted(votes, key=lambda label: (-votes[label], label))[0],
            kinds=len({label for label in messages}),
            has_odd=bool(messages) and any(label % 2 for label in messages),
        )
"""


def test_the_source_travels_with_the_program(tmp_path, monkeypatch):
    network, file = nx.karate_club_graph(), tmp_path / "everyday.py"
    file.write_text(SOURCE)
    code = catalog.from_file(str(file))
    file.unlink()
    monkeypatch.setattr(catalog, "from_file", lambda *_: code)
    rows = run(store(tmp_path, network), str(file)).rows
    for vertex, edges in network.adjacency():
        labels = [other % 3 for other in edges]
        heaviest = max((edge["weight"], other) for other, edge in edges.items())[1]
        favorite = max(sorted(labels), key=labels.count)
        weight = network.degree(vertex, "weight")
        assert rows[vertex] == (2, weight, heaviest, favorite, len(set(labels)), 1 in labels)
