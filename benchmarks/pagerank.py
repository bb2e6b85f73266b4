"""20 PageRank iterations on a Kronecker graph, on Ray, beside a scipy CSR loop: [SCALE]"""

import statistics
import sys
import tempfile
import time

import numpy as np
import pyarrow as pa
import scipy.sparse

from benchmarks.graphs import kronecker
from pregel import PregelClient

ITERATIONS = 20


def main(scale: int) -> None:
    sources, targets = kronecker(scale)
    degrees = np.bincount(sources, minlength=max(sources.max(), targets.max()) + 1)
    size = len(degrees)
    inbound = scipy.sparse.csr_array((np.ones(len(sources)), (targets, sources)), (size, size))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as home, PregelClient(home=home) as client:
        client.ingest(pa.table({"source": sources, "target": targets}))
        for _ in range(3):
            result = client.run("pagerank", iterations=ITERATIONS)
            assert result.job.compiled
            ours.append(result.job.timings.compute)

            began = time.perf_counter()
            ranks, shares, sinks = np.full(size, 1 / size), 1 / np.maximum(degrees, 1), degrees == 0
            for _ in range(ITERATIONS):
                ranks = 0.85 * (inbound @ (ranks * shares)) + (0.15 + 0.85 * ranks[sinks].sum()) / size
            theirs.append(time.perf_counter() - began)
            np.testing.assert_allclose(result.to_arrow().sort_by("vertex")["pagerank"], ranks, rtol=1e-9)
    pregel, baseline = statistics.median(ours), statistics.median(theirs)
    print(f"{len(sources):,} edges: pregel {pregel:.2f} s, scipy {baseline:.2f} s, {baseline / pregel:.1f}x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 22)
