"""Loads a real `pregel serve`: many clients with small jobs, then status requests beside a large job.

    python -m benchmarks.load [--clients 50] [--jobs 500] [--scale 22] [--seconds 30] [--folder .bench]

Exits 1 if a job is lost, runs twice or gives a wrong answer. The clients share the server's machine, so
the latencies include their own wait for a CPU.
"""

import argparse
import collections
import contextlib
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from benchmarks.measuring import CACHE, cached_kronecker

RING = 1000  # vertices of the small graph, in which each job has an answer of its own
POLL_SECONDS = 0.5  # between one client's status requests
AIM_SECONDS = 0.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=500)
    parser.add_argument("--scale", type=int, default=22, help="the large graph has up to 2^SCALE vertices")
    parser.add_argument("--seconds", type=float, default=30, help="of polling beside the large job")
    parser.add_argument("--folder", type=Path, default=CACHE, help="where inputs are kept between runs")
    options = parser.parse_args()
    large = cached_kronecker(options.scale, options.folder)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        log = Path(folder) / "server.log"
        url = stack.enter_context(serving(Path(folder) / "home", large.parent, log))
        clients = [
            stack.enter_context(httpx.Client(base_url=url, timeout=120)) for _ in range(options.clients)
        ]
        faults = small_jobs(clients, options.jobs, log)
        beside_a_large_job(clients, large, options.seconds)
    sys.exit(1 if faults else 0)


@contextlib.contextmanager
def serving(home: Path, imports: Path, log: Path) -> Iterator[str]:
    command = [
        sys.executable,
        "-m",
        "pregel",
        "serve",
        "--engine",
        "ray",
        "--host",
        "127.0.0.1",
        "--port",
        "0",
    ]
    with (
        log.open("w") as file,
        subprocess.Popen([*command, "--home", home, "--import-dir", imports], stderr=file) as server,
    ):
        try:
            while not (found := re.search(r" at (http://\S+)\n", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            yield found[1]
        finally:
            server.terminate()


def small_jobs(clients: list[httpx.Client], count: int, log: Path) -> int:
    """Job n seeks vertex n from the hub of a wheel, so its path shows whose job it is. Returns the faults."""
    wheel = "".join(f"{RING} {rim}\n{rim} {(rim + 1) % RING}\n" for rim in range(RING))
    finish(clients[0], clients[0].post("/graphs", files={"file": ("wheel.txt", wheel)}))
    warm_up = finish(clients[0], clients[0].post("/jobs", json={"algorithm": "bfs", "params": {"source": 0}}))
    latencies: list[float] = []

    def work(index: int) -> list[tuple[str, bool]]:
        http, outcomes = clients[index], []
        for number in range(index, count, len(clients)):
            body = {"algorithm": "bfs", "params": {"source": RING, "target": number % RING}}
            # Each is sent twice, as by a client that missed the first answer.
            job, again = (submit(http, body, f"job-{number}") for _ in range(2))
            while job["status"] in ("queued", "running"):
                time.sleep(POLL_SECONDS)
                job = timed(http, job["id"], latencies)
            right = job["summary"].get("path") == [RING, number % RING] and job["id"] == again["id"]
            outcomes.append((job["id"], right))
        return outcomes

    began = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as pool:
        outcomes = dict(outcome for own in pool.map(work, range(len(clients))) for outcome in own)
    seconds = time.perf_counter() - began
    starts = collections.Counter(re.findall(r"job (\w+) running", log.read_text()))
    recorded = clients[0].get("/jobs?limit=0").json()["total"] - 2  # the ingest and the warm-up
    faults = {
        "lost": count - sum(id in starts for id in outcomes),
        "run twice": sum(times > 1 for times in starts.values()) + max(recorded - count, 0),
        "wrong": sum(not right for right in outcomes.values()),
    }
    print(
        f"{count} jobs from {len(clients)} clients in {seconds:.1f} s ({count / seconds:.1f} a second) "
        f"on {len(warm_up['workers'])} workers: " + ", ".join(f"{n} {name}" for name, n in faults.items())
    )
    report("among the small jobs", latencies)
    return sum(faults.values())


def beside_a_large_job(clients: list[httpx.Client], edges: Path, seconds: float) -> None:
    http = clients[0]
    graph = finish(http, http.post("/graphs", json={"paths": [edges.name]}))["summary"]
    id = submit(http, {"algorithm": "pagerank", "params": {"iterations": 10**9}}, "large")["id"]
    while not (job := timed(http, id, []))["supersteps"]:
        if job["finished"]:
            sys.exit(f"the large job {job['status']}: {job['error']}")
        time.sleep(POLL_SECONDS)
    latencies: list[float] = []
    began = time.perf_counter()

    def poll(index: int) -> None:
        """By a timetable, so that a server that stalls is not asked any less."""
        for due in np.arange(began + POLL_SECONDS * index / len(clients), began + seconds, POLL_SECONDS):
            time.sleep(max(due - time.perf_counter(), 0))
            if (status := timed(clients[index], id, latencies, due)["status"]) != "running":
                sys.exit(f"the large job is {status}")

    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(poll, range(len(clients))))
    supersteps = http.post(f"/jobs/{id}/cancel").json()["supersteps"] - job["supersteps"]
    print(
        f"PageRank on {graph['edges']:,} edges and {len(job['workers'])} workers did {supersteps} supersteps"
    )
    report("beside it", latencies)


def submit(http: httpx.Client, body: dict[str, Any], key: str) -> Any:
    while (answer := http.post("/jobs", json=body, headers={"Idempotency-Key": key})).status_code == 429:
        time.sleep(int(answer.headers["Retry-After"]))
    return answer.raise_for_status().json()


def finish(http: httpx.Client, accepted: httpx.Response) -> Any:
    job = accepted.raise_for_status().json()
    while job["status"] in ("queued", "running"):
        job = http.get(f"/jobs/{job['id']}?wait=60").raise_for_status().json()
    if job["status"] != "succeeded":
        sys.exit(f"{job['algorithm']} {job['status']}: {job['error']}")
    return job


def timed(http: httpx.Client, id: str, latencies: list[float], due: float | None = None) -> Any:
    began = due or time.perf_counter()
    answer = http.get(f"/jobs/{id}")
    latencies.append(time.perf_counter() - began)
    return answer.raise_for_status().json()


def report(when: str, latencies: list[float]) -> None:
    median, high, worst = 1000 * np.percentile(latencies, [50, 99, 100])
    share = np.mean(np.array(latencies) < AIM_SECONDS)
    print(
        f"  {len(latencies):,} status requests {when}: median {median:.1f} ms, 99% {high:.1f} ms, "
        f"worst {worst:.0f} ms; {share:.2%} under {1000 * AIM_SECONDS:.0f} ms"
    )


if __name__ == "__main__":
    main()
