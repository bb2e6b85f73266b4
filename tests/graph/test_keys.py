import numpy as np
import pyarrow as pa
import pytest

from pregel.errors import UnknownVertex
from pregel.graph.keys import Keys
from tests.graph.building import build_graph

pytestmark = pytest.mark.lowest


def test_a_key_is_converted_to_the_graph_s_integers(tmp_path):
    keys = Keys(build_graph(tmp_path, [(-3, 7), (1, 2**53 + 1)]))
    assert [keys.find(key) for key in (7, "7", 7.0, np.int32(7), "-3", str(2**53 + 1))] == [2, 2, 2, 2, 0, 3]
    for missing in (2**53, 10**30, 7.5, float("nan"), "seven", True, None):
        with pytest.raises(UnknownVertex, match="integers"):
            keys.find(missing)


def test_text_keys_sort_by_code_point_and_match_exactly(tmp_path):
    names = ["007", "7", "Z", "a", "\uffee", "😀"]
    keys = Keys(build_graph(tmp_path, [], reversed(names)))
    assert [keys.find(name) for name in names] == list(range(len(keys)))
    assert (keys.find(7), keys.base_url) == (1, None)
    assert keys.take(pa.array([3, None])).to_pylist() == ["a", None]
    for missing in ("z", "", "\ud800"):
        with pytest.raises(UnknownVertex):
            keys.find(missing)


@pytest.mark.parametrize("slip", ["Danube delat", "Xanube delta", "danube delta"])
def test_a_miss_suggests_near_keys_among_many(tmp_path, slip):
    crowd = [f"{letter}{n}" for letter in "ADMXe" for n in range(1000)]
    with pytest.raises(UnknownVertex, match="did you mean 'Danube delta'"):
        Keys(build_graph(tmp_path, [], [*crowd, "Danube delta"], partitions=1)).find(slip)
