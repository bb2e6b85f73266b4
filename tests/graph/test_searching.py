import random

import pyarrow as pa
import pytest

from pregel.graph.searching import positions

pytestmark = pytest.mark.lowest


@pytest.mark.parametrize("sought", [0, 1, 20, 200, 2000])
@pytest.mark.parametrize("known", [0, 1, 2, 777])
@pytest.mark.parametrize(
    ("spell", "kind"),
    [(int, pa.int64()), (lambda n: f"é{n}", pa.large_string()), (lambda n: b"%d" % n, pa.large_binary())],
)
def test_keys_are_found_as_in_a_dictionary(spell, kind, known, sought):
    draw = random.Random(known + sought)
    among = sorted(map(spell, draw.sample(range(-known, known), known)))
    wanted = [spell(draw.randint(-known - 2, known + 2)) for _ in range(sought)]
    wanted += [None, *among[:1], *among[-1:]] * bool(sought)
    places = {key: at for at, key in enumerate(among)}
    found = positions(pa.array(wanted, kind), pa.array(among, kind))
    assert found.tolist() == [places.get(key, -1) for key in wanted]


@pytest.mark.parametrize("first", [-(2**63), -1, 0, 2**63 - 3])
def test_integers_without_gaps_are_found(first):
    among, wanted = [first, first + 1, first + 2], [first + 2, -(2**63), 2**63 - 1, 5, first, first + 1]
    found = positions(pa.array(wanted, pa.int64()), pa.array(among, pa.int64()))
    assert found.tolist() == [among.index(key) if key in among else -1 for key in wanted]
