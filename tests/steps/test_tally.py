import collections

import networkx as nx
import numpy as np
import pytest

from pregel import Algorithm, Array, Property, Tally, step
from tests.engine.running import Run, store


class Remainders(Algorithm):
    """Reads its tally between additions, after them, and after clearing it."""

    order, sums = Property(Array[int]), Property(Array[float])
    midway, left = Property(float), Property(int)
    tally = Tally()

    @step
    def count(self, vertex):
        for place in range(3 * vertex.id):
            self.tally.add(place * place % 101, place / 2)
            if place == 300:
                self.midway[vertex] = self.tally[0]
        self.order[vertex] = np.array([key for key, _ in self.tally])
        self.sums[vertex] = np.array([total for _, total in self.tally])
        self.tally.add(1, 1.0)
        self.tally.clear()
        self.left[vertex] = len(self.tally)

    def run(self, job):
        job.run(self.count)


@pytest.mark.parametrize("compiled", [True, False])
@pytest.mark.bounds
def test_a_tally_is_a_counter_however_many_additions_come_before_a_read(tmp_path, compiled):
    done = Run(store(tmp_path, nx.path_graph(200)), Remainders(), compiled=compiled).go()
    assert (done.uncompiled is None) == compiled
    for key, row in done.rows.items():
        counter = collections.Counter()
        for place in range(3 * key):
            counter[place * place % 101] += place / 2
        assert row == ([*counter], [*counter.values()], (101 + 202) / 2 if key > 100 else 0, 0)
