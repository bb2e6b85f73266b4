"""A result's tables through the clients and the command line."""

import contextlib
import csv
import json

import httpx
import networkx as nx
import pyarrow.parquet as pq
import pytest

from pregel import BadParameter, PregelClient, UnknownTable
from tests.interfaces import ROOT, serving

pytestmark = pytest.mark.slow

PROGRAMS = ROOT / "tests/web/programs"
EDGES = sorted((f"v{source}", f"v{target}") for source, target in nx.gnm_random_graph(9, 30, 1, True).edges)


def pairs(rows):
    return sorted((row["source"], row["target"]) for row in rows)


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_client_reads_pages_and_saves_a_table(is_remote, tmp_path, home):
    settings = {"engine": "inline", "partitions": 3, "program_dir": PROGRAMS, "home": home}
    with contextlib.ExitStack() as stack:
        if is_remote:
            settings = {"url": stack.enter_context(serving(**settings))}
        client = stack.enter_context(PregelClient(**settings))
        client.ingest(nx.DiGraph(EDGES), name="links")
        tables = client.result(client.run("list-links").job.id).tables
        assert (list(tables), tables.sizes, tables.get("other")) == (["links"], {"links": 30}, None)
        assert pairs(tables["links"].to_pylist()) == EDGES
        assert tables.page("links", 25, 10) == tables["links"][25:]
        assert tables.page("links", 99) == tables["links"][:0]
        tables.save("links", tmp_path / "links.parquet")
        assert pairs(pq.read_table(tmp_path / "links.parquet").to_pylist()) == EDGES
        with pytest.raises(UnknownTable, match=r"^the result has no table 'link': did you mean links"):
            tables["link"]
        with pytest.raises(BadParameter, match="negative"):
            tables.page("links", -1)


def test_rest_pages_and_downloads_a_table(home):
    with serving(home=home, engine="inline", program_dir=PROGRAMS) as url, PregelClient(url) as client:
        client.ingest(nx.DiGraph(EDGES), name="links")
        table = f"{url}/jobs/{client.run('list-links').job.id}/tables/links"
        rows = list(csv.DictReader(httpx.get(f"{table}/rows.csv").text.splitlines()))
        assert pairs(rows) == EDGES
        assert httpx.get(table, params={"offset": 28}).json() == {"items": rows[28:], "total": 30}
        assert httpx.get(f"{table}2").status_code == 404


def test_commands_name_show_and_save_a_table(cli, tmp_path):
    with PregelClient(engine="inline") as client:
        client.ingest(nx.DiGraph(EDGES), name="links")
        assert "table links: 30 rows" in cli("run", PROGRAMS / "list_links.py", "--engine", "inline").stdout
        results = "results", client.jobs()[0].id, "--table"
    assert pairs(rows := json.loads(cli(*results, "links", "--json").stdout)) == EDGES
    assert json.loads(cli(*results, "links", "--json", "--offset", 4, "--top", 2).stdout) == rows[4:6]
    assert len(cli(*results, "links", "-o", tmp_path / "links.csv").stdout.splitlines()) == 11
    assert list(csv.DictReader((tmp_path / "links.csv").read_text().splitlines())) == rows
    assert "there are links" in cli(*results, "other").stderr
    assert cli(*results, "links", "--vertex", "v1").exit_code == 2
