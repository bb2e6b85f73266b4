"""From records in Parquet to a folder of clusters, with only the packages that pregel requires."""

import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pregel import PregelClient

pytestmark = [pytest.mark.slow, pytest.mark.lowest]


def test_records_become_parts_of_clusters(tmp_path):
    keys = [uuid.UUID(int=number).bytes for number in range(5)]
    documents = pa.array(keys, pa.binary(16)).cast(pa.uuid())
    records = pa.table({"doc": documents, "bucket": pa.array([7, 7, 7, 2**63, 2**63], pa.uint64())})
    with PregelClient(engine="inline", partitions=2) as client:
        client.ingest(records, "corpus", key="doc", link_by="bucket")
        kept = f"vertex <> '{uuid.UUID(int=2)}'"
        client.run("clusters", vertices=kept, compiled=False, workers=2).save(f"{tmp_path}/clusters/")
    rows = pq.read_table(tmp_path / "clusters")
    found = [rows[name].cast(pa.binary(16)).to_pylist() for name in ("vertex", "cluster")]
    assert dict(zip(*found, strict=True)) == {
        keys[0]: keys[0],
        keys[1]: keys[0],
        keys[3]: keys[3],
        keys[4]: keys[3],
    }
    assert rows["size"].to_pylist() == [2] * 4
