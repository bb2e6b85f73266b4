"""From rows of (UUID, bucket) in Parquet to clusters with survivors in Parquet, each time in a new process.

    python -m benchmarks.deduplication --rows 50_000_000

The peers are the scripts in `deduplicators`. Each document has five buckets, as from five bands of MinHash,
and three documents in ten are near copies of another. Memory is the peak resident size, with mapped files.
"""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.deduplicators import CONTENDERS
from benchmarks.measuring import CACHE, cached, compile_bytecode
from benchmarks.racing import Comparison, Sizes, Times

BANDS, COPIES, SAME_BAND = 5, 0.3, 0.6
GIANT_SHARE = 0.2
GROUP_ROWS = 1 << 20

_DIGEST = """
SELECT count(*), sum(hash(vertex::UUID, cluster::UUID, size::BIGINT, survivor::UUID)) FROM read_parquet(?)
"""


def write_records(file: Path, rows: int, shuffled: bool, giant: bool) -> None:
    """With `giant`, one bucket has a fifth of the rows. Unless `shuffled`, a document's rows are adjacent."""
    random, documents = np.random.default_rng(0), rows // BANDS
    keys = pa.FixedSizeBinaryArray.from_buffers(
        pa.binary(16), documents, [None, pa.py_buffer(random.bytes(16 * documents))]
    )
    buckets = random.integers(0, 2**64, (documents, BANDS), np.uint64)
    copies = np.flatnonzero(random.random(documents) < COPIES)
    originals = (documents * random.random(len(copies)) ** 2).astype(np.int64)  # Some are copied often.
    is_same = random.random((len(copies), BANDS)) < SAME_BAND
    buckets[copies] = np.where(is_same, buckets[originals], buckets[copies])
    buckets = buckets.reshape(-1)
    if giant:
        buckets[random.random(len(buckets), np.float32) < GIANT_SHARE] = 1
    order = random.permutation(len(buckets)) if shuffled else np.arange(len(buckets))
    schema = pa.schema({"doc": pa.uuid(), "bucket": pa.uint64()})
    with pq.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for first in range(0, len(order), GROUP_ROWS):
            chosen = order[first : first + GROUP_ROWS]
            writer.write_table(
                pa.table([keys.take(chosen // BANDS).cast(pa.uuid()), buckets[chosen]], schema=schema)
            )


def attempt(name: str, file: Path, folder: Path) -> tuple[float, int, object]:
    """The seconds, the peak memory, and a digest of the answer."""
    # As in the other races, the peers' C and C++ get the huge pages that numpy asks for by itself.
    given = {} if name == "pregel" else {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    with tempfile.TemporaryDirectory(dir=folder) as work:
        began = time.perf_counter()
        command = [sys.executable, "-m", "benchmarks.deduplicators", name, str(file), work]
        done = subprocess.run(command, env=os.environ | given, stdout=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - began
        return seconds, int(done.stdout), duckdb.execute(_DIGEST, [f"{work}/clusters/*.parquet"]).fetchone()


def race(
    names: list[str], file: Path, folder: Path, repeats: int
) -> tuple[dict[str, Times], dict[str, Sizes]]:
    times, sizes, answers = defaultdict(Times), defaultdict(Sizes), {}
    for name in names * repeats:
        seconds, peak, answers[name] = attempt(name, file, folder)
        times[name].append(seconds)
        sizes[name].append(peak)
    assert len(set(answers.values())) == 1, f"the answers differ: {answers}"
    return times, sizes


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.deduplication", description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--shuffled", action="store_true", help="put the rows in random order")
    peers = [name for name in CONTENDERS if name != "pregel"]
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--cache", type=Path, default=CACHE, help="the folder that keeps the inputs")
    given = parser.parse_args()

    def records(rows: int, giant: bool = False) -> Path:
        name = f"records-{rows}{'-shuffled' * given.shuffled}{'-giant' * giant}.parquet"
        write = functools.partial(write_records, rows=rows, shuffled=given.shuffled, giant=giant)
        return cached(name, write, given.cache)

    compile_bytecode()
    whole, tenth = given.rows, given.rows // 10
    attempt("pregel", records(tenth, giant=True), given.cache)  # This compiles what is not yet cached.
    print(
        "| Work | pregel | Beside | Its figure | Our lead | Target |\n| --- | --- | --- | --- | --- | --- |"
    )
    for rows, giant, target in (whole, False, 2), (tenth, False, None), (tenth, True, None):
        times, sizes = race(["pregel", *given.peers], records(rows, giant), given.cache, given.repeats)
        work = f"{rows:,} rows{', a fifth in one bucket' * giant}"
        for peer in given.peers:
            print(Comparison(f"{work}: time", times["pregel"], peer, times[peer], target, None))
            print(Comparison(f"{work}: memory", sizes["pregel"], peer, sizes[peer], target, None), flush=True)


if __name__ == "__main__":
    main()
