"""`clusters` of scored pairs at three thresholds, beside Splink's clustering on DuckDB.

Both sides are already running, have all the cores, and end with the clusters in Arrow tables. pregel has its
default settings. They are timed from the Parquet files, and also once each has loaded them. Splink clusters
either one threshold at a time, or by its function for several, and the faster way counts.
"""

import contextlib
import functools
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import cached
from benchmarks.racing import Bench, Times, timed
from pregel import PregelClient

THRESHOLDS = (0.5, 0.9, 0.99)
SMALLER = 2  # There are 2 ** (scale - SMALLER) records.
PAIRS_PER_RECORD, FALSE_SHARE = 3, 0.1

Clustering = tuple[float, float, list[pa.Table]]  # the seconds to load, those to cluster, and the answers


def scored_pairs(records: int) -> pa.Table:
    """Most pairs join two records of one person, and score high. The others join any two, and score low."""
    random = np.random.default_rng(1)
    sizes = np.minimum(random.zipf(2.2, records), 50)
    size, first = sizes.repeat(sizes)[:records], (sizes.cumsum() - sizes).repeat(sizes)[:records]
    left = random.choice(records, PAIRS_PER_RECORD * records, p=(size - 1) / (size - 1).sum())
    right = np.minimum(first[left] + random.integers(size[left]), records - 1)
    is_false = random.random(len(left)) < FALSE_SHARE
    right[is_false] = random.integers(records, size=is_false.sum())
    keys = random.permutation(records)
    ends = np.sort([keys[left], keys[right]], axis=0)
    _, distinct = np.unique(ends[0] * records + ends[1], return_index=True)
    rows = random.permutation(distinct[left[distinct] != right[distinct]])
    scores = np.where(is_false, random.beta(1, 4, len(left)), random.beta(4, 0.3, len(left)))
    return pa.table({"id_l": ends[0, rows], "id_r": ends[1, rows], "match_probability": scores[rows]})


def write_inputs(records: int, cache: Path) -> tuple[Path, Path]:
    def write_pairs(path: Path) -> None:
        pq.write_table(scored_pairs(records), path, row_group_size=122_880)  # as DuckDB would

    def write_records(path: Path) -> None:
        pq.write_table(pa.table({"id": np.arange(records)}), path, row_group_size=122_880)

    return (
        cached(f"scored-pairs-{records}.parquet", write_pairs, cache),
        cached(f"scored-records-{records}.parquet", write_records, cache),
    )


def with_pregel(client: Any, pairs: Path, records: Path) -> Clustering:
    def cluster(threshold: float) -> pa.Table:
        result = client.run("clusters", "scored", score="match_probability", threshold=threshold)
        assert result.job.compiled
        answer: pa.Table = result.to_arrow().select(["vertex", "cluster"])
        return answer

    options = {"columns": ["id_l", "id_r"], "edge_columns": "match_probability", "key": "id"}
    loading, _ = timed(lambda: client.ingest(pairs, "scored", vertices=records, replace=True, **options))
    return loading, *timed(lambda: list(map(cluster, THRESHOLDS)))


def with_splink(threads: int, at_once: bool, pairs: Path, records: Path) -> Clustering:
    from splink import DuckDBAPI
    from splink.internals import clustering

    logging.getLogger("splink").setLevel(logging.ERROR)
    with contextlib.closing(duckdb.connect(config={"threads": threads})) as connection:
        api = DuckDBAPI(connection)

        def load(name: str, file: Path) -> Any:
            connection.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(file)])
            return api.table_to_splink_dataframe(name, name)

        def fetched(found: Any) -> pa.Table:
            return pa.table(connection.table(found.physical_name))

        def cluster() -> list[pa.Table]:
            if at_once:
                several = clustering.cluster_pairwise_predictions_at_multiple_thresholds
                table = fetched(several(*tables, api, "id", list(THRESHOLDS)))
                return [table.select([0, column]) for column in range(1, table.num_columns)]
            one = clustering.cluster_pairwise_predictions_at_threshold
            return [fetched(one(*tables, api, "id", threshold_match_probability=each)) for each in THRESHOLDS]

        loading, tables = timed(lambda: (load("records", records), load("pairs", pairs)))
        return loading, *timed(cluster)


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.cache) as home, PregelClient(home=home) as client:
        _race(bench, client, len(os.sched_getaffinity(0)))


def _race(bench: Bench, client: PregelClient, threads: int) -> None:
    records = 1 << bench.scale - SMALLER
    files = write_inputs(records, bench.cache)
    ways: dict[str, Callable[[Path, Path], Clustering]] = {
        "pregel": functools.partial(with_pregel, client),
        "Splink, one threshold at a time": functools.partial(with_splink, threads, False),
        "Splink, all thresholds at once": functools.partial(with_splink, threads, True),
    }
    expected, loaded = ways["pregel"](*files)[2], {name: Times() for name in ways}

    def contender(name: str) -> float:
        loading, clustering, answers = ways[name](*files)
        for answer, other in zip(answers, expected, strict=True):  # Both name a cluster by its smallest key.
            assert np.array_equal(_by_record(answer), _by_record(other))
        loaded[name].append(clustering)
        return loading + clustering

    rivals = list(ways)[1:]
    whole = bench.race({name: functools.partial(contender, name) for name in ways}, rivals)
    work = f"{pq.read_metadata(files[0]).num_rows:,} scored pairs of {records:,} records at three thresholds"
    for start, times in ("from Parquet", whole), ("once loaded", loaded):
        best = min(rivals, key=lambda name: times[name].median)
        bench.compare(f"{work}, {start}", times["pregel"], best, times[best], 3)


def _by_record(answer: pa.Table) -> Any:
    return answer[1].to_numpy()[answer[0].to_numpy().argsort()]
