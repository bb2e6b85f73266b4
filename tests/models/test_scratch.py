"""A `Scratch` in a user's program, compiled and as plain Python."""

import networkx as nx
import pytest

from pregel import BadParameter, Scratch, VertexProgram
from tests.engine.running import run, store

pytestmark = pytest.mark.slow


class TwoHops(VertexProgram[int, float]):
    """Counts the distinct vertices at which a walk of two edges ends."""

    hops = Scratch(int, fill=-1)

    def compute(self, vertex, messages):
        self.count(vertex)

    def count(self, vertex):
        hops = self.hops.array()
        for clearing in (False, True):
            for middle in vertex.edges_of(vertex.id):
                for end in vertex.edges_of(vertex.id_of(middle)):
                    if hops[end] == -1 and not clearing:
                        vertex.value += 1
                    hops[end] = -1 if clearing else 2
        vertex.vote_to_halt()


class Uncompiled(TwoHops):
    def compute(self, vertex, messages):
        super().compute(vertex, messages)


@pytest.mark.parametrize("program", [TwoHops, Uncompiled])
def test_each_thread_has_its_own_filled_array(tmp_path, program):
    network = nx.gnm_random_graph(60, 200, seed=1, directed=True)
    done = run(store(tmp_path, network), program(), workers=2, threads=2, compiled=program is not Uncompiled)
    assert done.rows == {key: len({end for near in network[key] for end in network[near]}) for key in network}


def test_it_holds_only_numbers():
    with pytest.raises(BadParameter, match="int or float"):
        Scratch(bool)
