import bz2
import gzip
import io
import itertools
import json
import shutil
import subprocess

import deltalake
import networkx as nx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pregel
from pregel import PregelClient
from pregel.settings import load
from pregel.storage import cache, owners
from tests.interfaces import ENDLESS, INBOUND, PREGEL, PROGRAMS, ROOT, serving, under_way, until, write_dump
from tests.rigs.store import BUCKET, KEY, SECRET, USERS_KEY

pytestmark = pytest.mark.slow

GRAPH = nx.gnm_random_graph(200, 700, seed=1, directed=True)
DEGREES = dict(GRAPH.in_degree)


@pytest.fixture
def client(prefix):
    with PregelClient(engine="inline", program_dir=PROGRAMS) as client:
        client.ingest(GRAPH, "g")
        yield client


def local_names(home):
    return {
        file.name for folder in ("graphs", "jobs") for file in home.glob(f"{folder}/**/*") if file.is_file()
    }


@pytest.mark.filterwarnings("ignore::pregel.PregelWarning")
def test_a_whole_analysis_lives_in_the_store_and_deleting_empties_it(client, server, prefix, home):
    ranks = client.run("pagerank", store="rank", workers=2, checkpoint_every=3, tolerance=1e-12)
    assert ranks.to_dict() == pytest.approx(nx.pagerank(GRAPH, tol=1e-14, max_iter=1000))
    client.join("g", pa.table({"id": list(GRAPH), "half": [key % 2 for key in GRAPH]}))
    even = GRAPH.subgraph(range(0, 200, 2))
    assert client.subgraph("g", "even", "half = 0").edges == even.number_of_edges()
    assert sum(client.edges(client.contract("g", "halves", by="half"))["weight"].to_pylist()) == 700
    assert client.append("even", [(0, 999)]).vertices == 101
    assert client.run("triangle-count", "g").to_dict() == nx.triangles(nx.Graph(GRAPH))
    assert set(client.run("label-propagation", "g", seed=dict.fromkeys(GRAPH, 0)).to_numpy()) == {0}
    client.run(ROOT / "examples" / "partition_components.py", "g", checkpoint_every=1, save_graph="saved")
    assert client.graph("saved").edges == client.graph("g").edges
    assert [own.vertex for own in client.neighbors("g", 3)] == sorted(GRAPH[3])
    assert local_names(home) == {"stored-at", "code"}
    assert not server.keys(f"{prefix}/scratch")
    client.prune("0s")
    for graph in client.graphs():
        client.delete_graph(graph)
    assert server.keys(prefix) == []


def test_the_rows_of_a_table_go_through_the_store(client):
    result = client.run(ROOT / "tests/web/programs/list_links.py", workers=2, checkpoint_every=1)
    assert sorted(tuple(row.values()) for row in result.tables["links"].to_pylist()) == sorted(GRAPH.edges)


def test_the_rows_of_a_match_are_kept_in_the_store_until_its_job_is_deleted(client, server, prefix):
    found = client.match("g", "(a)->(b)->(c)", workers=2)
    paths = [(a, b, c) for a, b in GRAPH.edges for c in GRAPH[b] if c != a]
    client.delete_graph("g")
    assert sorted(tuple(row.values()) for row in found.to_arrow().to_pylist()) == sorted(paths)
    assert server.keys(f"{prefix}/jobs")
    client.delete_job(found.job)
    assert server.keys(prefix) == []


def test_what_was_stored_opens_whatever_the_setting_is_now(client, monkeypatch, tmp_path, prefix):
    job = client.run("inbound-count").job
    with monkeypatch.context() as patch:
        patch.delenv("PREGEL_STORAGE")
        with PregelClient(engine="inline") as local:
            assert local.result(job).to_dict() == local.run("inbound-count", store="n").to_dict() == DEGREES
            local.ingest(write_dump(tmp_path / "wiki.xml"))
    assert client.run("inbound-count", "wiki", store="n").to_dict() == INBOUND
    assert client.vertices("g")["n"].to_pylist() == list(DEGREES.values())
    with PregelClient(home=tmp_path / "another") as other:  # Two homes may share a prefix.
        other.delete_graph(other.ingest([(1, 2)]))
    shutil.rmtree(tmp_path / "cache")
    assert client.run("inbound-count", "wiki").to_dict() == INBOUND


def test_inputs_and_outputs_may_be_urls(prefix, server, cli, tmp_path):
    url = f"s3://{BUCKET}/{prefix}"
    server.put(f"{prefix}/my wiki #1%20.xml.gz", gzip.compress(write_dump(tmp_path / "w").read_bytes()))
    assert cli("ingest", f"{url}/my wiki #1%20.xml.gz", "--page-columns").exit_code == 0
    assert cli("run", "inbound-count", "-o", f"{url}/out.parquet").exit_code == 0
    rows = pq.read_table(io.BytesIO(server.get(f"{prefix}/out.parquet")))
    assert dict(zip(*rows.to_pydict().values(), strict=True)) == INBOUND
    assert "does not exist" in cli("ingest", f"{url}/none.csv").stderr
    server.put(f"{prefix}/packed.xml.bz2", bz2.compress((tmp_path / "w").read_bytes()))
    assert "packed: 5 vertices, 6 edges" in cli("ingest", f"{url}/packed.xml.bz2").stdout

    for rows in ({"src": [1], "dst": [2]}, {"src": [3, 4], "dst": [4, 5]}):
        deltalake.write_deltalake(tmp_path / "t", pa.table(rows), partition_by=["src"], mode="overwrite")
    for file in filter(lambda path: path.is_file(), (tmp_path / "t").rglob("*")):
        server.put(f"{prefix}/{file.relative_to(tmp_path)}", file.read_bytes())
    with PregelClient() as client:
        client.export(client.ingest(f"{url}/t/"), f"{url}/t.csv")
    assert sorted(server.get(f"{prefix}/t.csv").split()) == [b"3,4", b"4,5", b"source,target"]


def test_a_folder_of_parts_may_be_a_url(client, prefix, server):
    url = f"s3://{BUCKET}/{prefix}/counts/"
    for workers in 3, 2:
        (result := client.run("inbound-count", workers=workers)).save(url)
        assert len(server.keys(f"{prefix}/counts")) == workers
    client.join("g", url)
    assert client.vertices("g")["inbound_count"].to_pylist() == list(DEGREES.values())
    server.put(f"{prefix}/counts/mine.csv", b"1,2")
    with pytest.raises(pregel.BadParameter, match=r"it holds 'mine\.csv'"):
        result.save(url)


def test_a_server_reads_only_urls_in_its_import_dir(prefix, server, tmp_path):
    url = f"s3://{BUCKET}/{prefix}"
    for key in ("in/a.csv", "in-secret/a.csv", "a.csv"):
        server.put(f"{prefix}/{key}", b"1,2\n2,3\n")
    with serving(engine="inline", import_dir=f"{url}/in") as address, PregelClient(address) as client:
        assert client.ingest(f"{url}/in/a.csv").edges == 2
        outside = [f"{url}/{key}" for key in ("a.csv", "in-secret/a.csv", "in/../a.csv", "in/a.csv?region=x")]
        for path in (*outside, f"file://{tmp_path}", f"s3://other/{prefix}/in/a.csv"):
            with pytest.raises(pregel.Forbidden):
                client.ingest(path, "b")
    with (
        serving(import_dir=tmp_path) as address,
        PregelClient(address) as client,
        pytest.raises(pregel.Forbidden),
    ):
        client.ingest(f"{url}/a.csv", "b")


def test_a_warm_cache_is_used_and_checked(client, gateway, server, prefix, tmp_path):
    def fetched():
        gateway.requests.clear()
        with PregelClient(engine="inline") as new:
            assert new.run("inbound-count").to_dict() == DEGREES
        return [request for request in gateway.requests if request.startswith("GET") and ".npy" in request]

    shutil.rmtree(tmp_path / "cache")
    assert fetched()
    assert not fetched()
    for copy in (tmp_path / "cache").rglob("copy"):
        copy.write_bytes(copy.read_bytes()[::-1])
    assert fetched()
    shutil.rmtree(tmp_path / "cache")
    server.put(next(key for key in server.keys(prefix) if key.endswith("in.offsets.npy")), b"altered")
    with pytest.raises(pregel.DamagedData, match="does not match its checksum"):
        fetched()


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "GRACE_SECONDS", -1)
    copies = cache.Cache(tmp_path, 3000)
    for key in "abcde":
        with copies.draft() as draft:
            draft.write_bytes(bytes(1000))
            copies.keep(draft, key)
        before = (copies.root() / key).stat().st_mtime_ns
        until(lambda: copies.find("a").parent.stat().st_mtime_ns > before)  # noqa: B023
    assert sorted(entry.name for entry in copies.root().iterdir()) == ["a", "d", "e"]


@pytest.mark.parametrize(("fault", "every"), [("throttle", 7), ("absent", 7), ("slow", 40)])
def test_a_store_that_falters_is_tried_again(client, gateway, fault, every):
    count = itertools.count()
    gateway.fault = lambda request: fault if next(count) % every == 3 else None
    assert client.run("inbound-count", checkpoint_every=1, store="n").to_dict() == DEGREES
    assert client.vertices("g")["n"].to_pylist() == list(DEGREES.values())
    assert next(count) > every


def test_a_store_that_stays_away_publishes_nothing_and_loses_nothing(client, gateway, server, prefix):
    with PregelClient(engine="inline", program_dir=PROGRAMS, storage_seconds=0.5) as hasty:
        gateway.fault = lambda request: (
            "absent" if request.startswith("PUT") and "/graphs/" in request[12:] else None
        )
        with pytest.raises(pregel.StorageError, match=r"cannot write s3://.*storage_seconds"):
            hasty.ingest([(1, 2)], "g", replace=True)
        assert hasty.graph("g").edges == 700
        hasty.cancel(hasty.jobs()[0])

        gateway.fault = lambda request: (
            "throttle" if request.startswith("PUT") and "/result/" in request else None
        )
        job = hasty.wait(hasty.submit("tally", rounds=5, checkpoint_every=4))
        assert (job.status, job.error_type) == ("interrupted", "StorageError")
        gateway.fault = lambda request: None
        result = hasty.result(hasty.resume(job))
    assert result.job.resumed_from == 4
    assert {key: row.heard / 5 for key, row in result.items()} == DEGREES
    assert len({key.split("/")[2] for key in server.keys(f"{prefix}/graphs")}) == 1


def test_on_one_machine_only_the_graph_goes_to_the_store(client, gateway, tmp_path):
    with PregelClient(engine="inline", temp_dir=tmp_path / "temp", ingest_memory=1000) as spilling:
        assert spilling.ingest(GRAPH, "h").edges == 700
        spilling.join("h", pa.table({"id": list(GRAPH), "same": list(GRAPH)}))
    written = [request for request in gateway.requests if request.startswith("PUT")]
    assert any(".neighbors.npy" in request for request in written)
    assert not [request for request in written if "/scratch/" in request]
    assert not list((tmp_path / "temp").iterdir())


def test_scratch_files_of_one_machine_are_given_up_when_a_cluster_goes_on(prefix, tmp_path):
    settings = load(temp_dir=tmp_path / "temp")
    (work := tmp_path / "work").mkdir()
    (owners.scratch_in(work, settings, on_one_machine=True) / "block").touch()
    assert (owners.scratch_in(work, settings, on_one_machine=True) / "block").exists()
    stored = owners.scratch_in(work, settings)
    assert str(stored).startswith("s3://")
    assert not list((tmp_path / "temp").iterdir())
    assert owners.scratch_in(work, settings, on_one_machine=True) == stored


def test_a_closed_clients_job_resumes_from_the_store(client, server, prefix):
    with PregelClient(engine="inline", program_dir=PROGRAMS) as closing:
        job = closing.submit("tally", **ENDLESS, workers=3, checkpoint_every=2)
        under_way(closing, 9)
    kept = server.keys(f"{prefix}/jobs/{job.id}")
    assert len(kept) == 2 * (3 + 1)
    client.resume(job, workers=2)
    assert until(lambda: client.job(job).resumed_from) == int(kept[-1].split("/")[-2])
    client.cancel(job)
    until(lambda: not server.keys(f"{prefix}/jobs"), 20)


def test_credentials_reach_no_record_and_no_error(client, home, monkeypatch, cli):
    client.run("inbound-count")
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert KEY.encode() not in stored
    assert SECRET.encode() not in stored
    for url in (
        f"s3://{KEY}:{SECRET}@b/a.csv",
        f"s3://{KEY}:a/{SECRET}@b/a.csv",
        f"s3://b/a.csv?sig={SECRET}",
    ):
        said = cli("ingest", url).stderr
        with pytest.raises(pregel.BadParameter) as refusal:
            PregelClient(storage=url)
        assert all("environment" in text and SECRET not in text for text in (said, str(refusal.value)))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    done = subprocess.run([PREGEL, "run", "inbound-count"], capture_output=True, text=True, timeout=40)
    assert done.returncode == 1
    assert "credentials" in done.stderr
    assert not any(text in done.stderr for text in ("Traceback", "a-wrong-secret", KEY))


def test_a_file_url_is_a_store_too(tmp_path, home):
    with PregelClient(
        storage=f"file://{tmp_path}/nfs", cache_dir=tmp_path / "cache", engine="inline"
    ) as client:
        client.ingest(GRAPH)
        assert client.run("inbound-count", checkpoint_every=1, store="n").to_dict() == DEGREES
    (manifest,) = tmp_path.glob("nfs/graphs/*/manifest.json")
    assert json.loads(manifest.read_bytes())["facts"]["edges"] == 700
    assert local_names(home) == {"stored-at", "code"}


def test_a_store_that_does_not_exist_is_named(prefix, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USERS_KEY)
    for url in ("s4://graphs/x", "s3://no-such-bucket/x"):
        with PregelClient(storage=url) as client, pytest.raises(pregel.StorageError, match=url):
            client.ingest([(1, 2)])
