"""Programs that cluster the documents of a Parquet file by their buckets. Each prints its peak memory.

They write `vertex`, `cluster`, `size` and `survivor` into the folder `clusters`. The scripts first drop the
buckets that have one row, so that only the documents of the others are looked up.
"""

import re
import sys
from pathlib import Path
from typing import Any


def with_pregel(file: str, work: Path) -> None:
    from pregel import PregelClient

    with PregelClient(home=work / "home") as client:
        client.ingest(file, "corpus", key="doc", link_by="bucket")
        client.run("clusters").save(f"{work}/clusters/")


def with_duckdb(file: str, work: Path) -> None:
    import duckdb
    import pyarrow as pa

    database = duckdb.connect(config={"temp_directory": str(work), "arrow_lossless_conversion": True})
    database.read_parquet(file).create_view("records")
    database.execute("CREATE TABLE documents AS SELECT DISTINCT doc FROM records ORDER BY doc")
    database.execute("SET preserve_insertion_order = false")
    links = database.sql(
        """
        WITH shared AS (SELECT bucket FROM records GROUP BY bucket HAVING count(*) > 1),
        members AS MATERIALIZED (
            SELECT bucket, documents.rowid::INTEGER AS id
            FROM (FROM records SEMI JOIN shared USING (bucket)) JOIN documents USING (doc)
        )
        SELECT id, hub FROM members JOIN (SELECT bucket, min(id) AS hub FROM members GROUP BY bucket)
        USING (bucket) WHERE id <> hub
        """
    ).fetchnumpy()
    database.execute("SET preserve_insertion_order = true")
    keys = database.table("documents").to_arrow_table().column(0).cast(pa.binary(16)).combine_chunks()
    database.close()
    _finish(keys, links["id"], links["hub"], work)


def with_polars(file: str, work: Path) -> None:
    import polars as pl
    import pyarrow as pa

    number = pl.col("doc").cast(pl.Binary).bin.reinterpret(dtype=pl.UInt128, endianness="big")
    records, bucket = pl.scan_parquet(file).with_columns(number), pl.col("bucket")
    documents = records.select("doc").unique().sort("doc").with_row_index("id").collect(engine="streaming")
    shared = records.select(bucket.sort()).filter(bucket == bucket.shift()).unique().collect()
    links = (
        records.join(shared.lazy(), "bucket", "semi")
        .join(documents.lazy(), "doc")
        .select("id", hub=pl.col("id").min().over("bucket"))
        .filter(pl.col("id") != pl.col("hub"))
        .collect(engine="streaming")
    )
    halves = documents.select(high=pl.col("doc") // 2**64, low=pl.col("doc") % 2**64).cast(pl.UInt64)
    data = pa.py_buffer(halves.to_numpy(order="c").byteswap())
    keys = pa.FixedSizeBinaryArray.from_buffers(pa.binary(16), len(documents), [None, data])
    del documents, halves, shared
    _finish(keys, links["id"].to_numpy(), links["hub"].to_numpy(), work)


def _finish(keys: Any, sources: Any, targets: Any, work: Path) -> None:
    """`keys` are sorted, and the edges have their positions. A thread for each core writes a part."""
    import os
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq
    from scipy import sparse

    count, threads = len(keys), len(os.sched_getaffinity(0))
    matrix = sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), (count, count))
    found, labels = sparse.csgraph.connected_components(matrix, directed=False)
    ids, smallest, sizes = np.arange(count, dtype=np.int32), np.empty(found, np.int32), np.bincount(labels)
    smallest[labels[::-1]] = ids[::-1]

    options = {
        "use_dictionary": False,
        "compression": {"size": "snappy"},
        "write_statistics": ["vertex", "size"],
        "write_batch_size": 1 << 14,
    }

    def write(part: int) -> None:
        rows = slice(count * part // threads, count * (part + 1) // threads)
        first = smallest[labels[rows]]
        named = {"vertex": keys[rows].cast(pa.uuid()), "cluster": keys.take(first).cast(pa.uuid())}
        table = pa.table(named | {"size": sizes[labels[rows]], "survivor": named["cluster"]})
        pq.write_table(table, work / f"clusters/{part}.parquet", 1 << 17, **options)

    (work / "clusters").mkdir()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write, range(threads)))


CONTENDERS = {"pregel": with_pregel, "DuckDB": with_duckdb, "Polars": with_polars}

if __name__ == "__main__":
    CONTENDERS[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
    print(int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) << 10)
