"""Parquet and Matrix Market."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse

from pregel.errors import BadInput
from pregel.graph.table import METADATA_KEY
from pregel.ingest.columns import TableSample, choose_columns
from pregel.ingest.options import IngestOptions
from tests.graph.building import stored_edges
from tests.ingest.dumps import ingested


def parquet(mark=None, **columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns, metadata=mark and {METADATA_KEY: mark}), file, row_group_size=1500)
    return file.getvalue()


def chosen(names, wanted):
    table = TableSample(names.split(), [["x"]] * len(names.split()), True)
    return choose_columns(table, IngestOptions(columns=wanted)).chosen


@pytest.mark.parametrize(
    ("names", "wanted", "expected"),
    [
        ("Weight dst_id src_id", None, (2, 1, 0)),
        ("weight a b", None, (1, 2, 0)),
        ("source_name source target cost weight", None, (1, 2, 4)),
        ("0 1 2", ["1", "2"], (1, 2, None)),
        ("a A b", ["A", "B", "1"], (1, 2, 0)),
    ],
)
def test_columns_are_found_by_name_before_place(names, wanted, expected):
    assert chosen(names, wanted) == expected


@pytest.mark.parametrize(
    ("names", "wanted"), [("id source b", None), ("a b", ["a", "1"]), ("a b", ["0", "1"])]
)
def test_an_unclear_choice_of_columns_is_refused(names, wanted):
    with pytest.raises(BadInput, match="columns"):
        chosen(names, wanted)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (pa.array([1, 2], pa.uint8()), (1, 2)),
        (pa.array([1, 2**63], pa.uint64()), (1, 2**63)),
        (pa.array([1.0, 2.0]), (1, 2)),
        (pa.array(["1", "2"]), (1, 2)),
        (pa.array(["01", "2"]).dictionary_encode(), ("01", "2")),
    ],
)
def test_key_columns_of_any_type_are_read_without_loss(tmp_path, keys, expected):
    assert stored_edges(ingested(tmp_path, parquet(a=keys[:1], b=keys[1:]))) == {expected: 1}


def test_row_groups_are_read_in_blocks(tmp_path):
    sources = np.arange(10_000)
    graph = ingested(tmp_path, parquet(weight=sources / 2, dst=sources % 7, src=sources), memory=1 << 19)
    assert stored_edges(graph) == {(n, n % 7): n / 2 for n in range(10_000)}


def test_a_marked_file_keeps_its_key_type_direction_and_lone_vertices(tmp_path):
    content = parquet('{"directed": false}', source=["7", "9"], target=["8", None], weight=[2, None])
    graph = ingested(tmp_path, content)
    assert (graph.vertices, stored_edges(graph)) == (3, {("7", "8"): 2, ("8", "7"): 2})
    assert ingested(tmp_path, parquet("{}", source=[1], target=[None])).vertices == 1


MATRIX = b"%%MatrixMarket matrix coordinate real general\n"
REFUSED = {
    "null": (parquet(a=range(4000), b=[*range(3999), None]), "row 4000: the target is null"),
    "fraction": (parquet(a=[1.0, 1.5], b=[1, 2]), "row 2: the source 1.5 is a float"),
    "rounded": (parquet(a=[2.0**53], b=[1]), "row 1: the source .* is a float"),
    "weight": (parquet(a=[1], b=[2], weight=[np.inf]), "row 1: the weight 'inf'"),
    "lists": (parquet(a=[[1]], b=[2]), "the column 'a' holds list"),
    "cut": (parquet(a=[1], b=[2])[:-9], "cut short"),
    "cut matrix": (MATRIX + b"2 2 2\n1 2 1", "not valid Matrix Market"),
    "outside": (MATRIX + b"2 2 1\n1 3 1\n", "Line 3"),
    "oblong": (MATRIX + b"2 3 0\n", "square"),
    "overflow": (MATRIX + b"2 2 1\n1 2 1e999\n", "not a finite"),
    "decimal comma": (MATRIX + b"% c\n2 2 1\n1 2 1,5\n", "line 4: '1 2 1,5' is not an entry"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_table_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=rf"part0\.xml.*{cause}"):
        ingested(tmp_path, content)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_a_matrix_keeps_its_numbering_and_its_empty_rows(tmp_path, symmetry):
    matrix = scipy.sparse.coo_array(([0.5, 0.5, 2], ([0, 1, 2], [1, 0, 2])), shape=(4, 4))
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix, symmetry=symmetry)
    graph = ingested(tmp_path, tmp_path / "m.mtx", repeats="sum")
    assert (graph.vertices, graph.directed) == (4, symmetry == "general")
    assert stored_edges(graph) == {(1, 2): 0.5, (2, 1): 0.5, (3, 3): 2}
