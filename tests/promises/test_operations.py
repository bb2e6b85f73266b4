"""operations_0_2_0/ is a home that release 0.2.0 wrote from the files of analysis_0_2_0/. It never changes.

It has a job of each kind that makes a graph, whose process was killed just before it could publish that.
`python -m tests.promises.test_operations` is how it was written.
"""

import collections
import csv
import multiprocessing
import os
import shutil
import signal
import sqlite3
import sys
from pathlib import Path

import pytest

from pregel import Conflict, PregelClient, PregelWarning
from tests.interfaces import serving

pytestmark = pytest.mark.slow

FROZEN = Path(__file__).with_name("operations_0_2_0")
INPUTS = Path(__file__).with_name("analysis_0_2_0")

# In the order of their submission.
INTERRUPTED = {
    "ingest": lambda client: client.ingest("payments.csv", "again", edge_columns=["amount"]),
    "append": lambda client: client.append("bare", "later.csv"),
    "join": lambda client: client.join("bare", "accounts.csv"),
    "subgraph": lambda client: client.subgraph("pay", "big", edges="amount >= 10"),
    "contract": lambda client: client.contract("pay", "countries", "country", {"amount": "sum"}),
    "join from memory": lambda client: client.join("pay", [("A00", 1)]),
}


def rows_of(name):
    with (INPUTS / name).open(encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def payments(*files):
    return sorted(
        (source, target, int(amount)) for file in files for source, target, amount, _ in rows_of(file)
    )


def edges_of(client, graph):
    return sorted((row["source"], row["target"], row["amount"]) for row in client.edges(graph).to_pylist())


@pytest.fixture
def jobs(home):
    """Copies the home, and fills in the two folders that its jobs name. Returns the jobs by their names."""
    shutil.copytree(FROZEN, home)
    replace_in_requests(home, {"$HOME": home, "$INPUTS": INPUTS})
    with PregelClient() as client:
        return dict(zip(INTERRUPTED, reversed(client.jobs()), strict=True))


@pytest.fixture
def client(jobs):
    with PregelClient(engine="inline") as client:
        yield client


def replace_in_requests(home, replacements):
    database = sqlite3.connect(home / "pregel.db", isolation_level=None)
    for old, new in replacements.items():
        database.execute("UPDATE jobs SET request = replace(request, ?, ?)", (str(old), str(new)))
    database.execute("VACUUM")
    database.close()


def finish(client, job):
    assert job.status == "interrupted"
    ended = client.wait(client.resume(job))
    assert (ended.status, ended.error) == ("succeeded", None)


def test_an_ingest_uses_nothing_that_the_release_had_written(client, jobs):
    finish(client, jobs["ingest"])
    assert edges_of(client, "again") == payments("payments.csv")


def test_repeating_the_ingest_takes_its_job_over(client, jobs, monkeypatch):
    monkeypatch.chdir(INPUTS)
    with pytest.warns(PregelWarning, match="'day' was dropped"):
        INTERRUPTED["ingest"](client)
    assert jobs["ingest"].id not in [job.id for job in client.jobs()]
    assert edges_of(client, "again") == payments("payments.csv")


def test_an_append_and_a_join_both_reach_their_graph(client, jobs):
    finish(client, jobs["append"])
    finish(client, jobs["join"])
    assert edges_of(client, "bare") == payments("payments.csv", "later.csv")
    countries = {key: country for key, country, _ in rows_of("accounts.csv")}
    vertices = client.vertices("bare").to_pydict()
    assert vertices["country"] == [countries[key] for key in vertices["vertex"]]


def test_a_subgraph_keeps_its_filter(client, jobs):
    finish(client, jobs["subgraph"])
    assert edges_of(client, "big") == [row for row in payments("payments.csv") if row[2] >= 10]


def test_a_contraction_keeps_its_aggregate(client, jobs):
    finish(client, jobs["contract"])
    countries = {key: country for key, country, _ in rows_of("accounts.csv")}
    amounts = collections.Counter()
    for source, target, amount in payments("payments.csv"):
        amounts[countries[source], countries[target]] += amount
    assert edges_of(client, "countries") == sorted((*pair, amount) for pair, amount in amounts.items())


def test_a_table_that_was_only_in_memory_must_be_given_again(client, jobs):
    with pytest.raises(Conflict, match="delete the job, and repeat the join"):
        client.resume(jobs["join from memory"])


def test_a_server_says_how_to_resume_a_job_on_files_that_it_was_not_given(jobs):
    with (
        serving(engine="inline") as url,
        PregelClient(url) as remote,
        pytest.raises(Conflict, match="resume it without the server"),
    ):
        remote.resume(jobs["ingest"])
    with PregelClient(engine="inline") as client:
        finish(client, client.job(jobs["ingest"]))


def new_writer():
    return PregelClient(home=FROZEN, engine="inline", partitions=2)


def write_graphs():
    with new_writer() as writer:
        writer.ingest("payments.csv", "pay", edge_columns="*", vertices="accounts.csv")
        writer.ingest("payments.csv", "bare", edge_columns="*")


def die_before_publishing(operation):
    def watch(event, arguments):
        if event == "os.rename" and Path(arguments[1]).parent == FROZEN / "graphs":
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    operation(new_writer())


if __name__ == "__main__":
    os.chdir(INPUTS)
    for target, *arguments in [
        (write_graphs,),
        *((die_before_publishing, own) for own in INTERRUPTED.values()),
    ]:
        process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
        process.start()
        process.join()
    replace_in_requests(FROZEN, {FROZEN: "$HOME", INPUTS: "$INPUTS"})
    (FROZEN / "pregel.reserve").unlink()
    shutil.rmtree(FROZEN / "owners")
