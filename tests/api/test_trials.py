"""A trial says what an ingest would make of held files, and asks what is ambiguous."""

import io
from datetime import date

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def hold(server, content, name="a.csv"):
    return server.post("/uploads", files={"file": (name, content)}).json()["id"]


def tried(server, content, **options):
    answer = server.post(f"/uploads/{hold(server, content)}/trial", json=options)
    assert answer.status_code == 200, answer.text
    return answer.json()


def asked(found):
    return sorted(question["field"] for question in found["questions"])


def test_every_question_is_asked_at_once(server):
    rows = "userId;filmId;date;paid\n1;1;01/02/2025;1.200\n1;1;02/02/2025;-2.500\n"
    options = {"columns": "1,2", "edge_columns": "*"}
    found = tried(server, rows, **options)
    assert asked(found) == ["bipartite", "date_order", "decimal"]
    assert all(question["text"].startswith("a.csv: ") for question in found["questions"])
    found = tried(server, rows, bipartite=True, date_order="dmy", decimal="point", **options)
    assert (found["questions"], found["vertices"], found["edges"], found["is_sample"]) == ([], 2, 2, False)
    assert found["edge_columns"] == {"date": "date", "paid": "float"}


def test_the_separator_can_be_named_and_a_table_of_vertices_keeps_its_own(server):
    rows, table = "a,x|b\nc,y|b\n", hold(server, "id;n\nb;1\nz;2\n")
    refusal = server.post(f"/uploads/{hold(server, rows)}/preview", json={}).json()
    assert refusal["field"] == "separator"
    found = tried(server, rows, separator="bar", vertices=table)
    assert (found["vertices"], found["table"]) == (3, {"key": "id", "rows": 2, "matches": 1})
    found = tried(server, rows, separator="comma", vertices=table)
    assert (found["vertices"], found["table"]) == (4, {"key": None, "rows": 2, "matches": 0})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sample_leaves_out_the_row_in_which_it_ends(server, encoding):
    start = "from,to,n\na,b,1\nb,c,2\nc,".encode(encoding)
    found = tried(server, start, whole=False, encoding=encoding)
    assert (found["questions"], found["edges"], found["is_sample"]) == ([], 2, True)


def test_records_are_previewed_and_tried_without_ends(server):
    rows = "id,mail,born\n1,a,01/02/1990\n2,a,02/02/1990\n"
    assert asked(tried(server, rows, key="id", link_by=["mail"])) == ["date_order"]
    assert asked(tried(server, rows, key="id", link_by=["id"])) == ["link_by"]
    pq.write_table(pa.table({"born": [date(1990, 2, 1)]}), parquet := io.BytesIO())
    seen = server.post(f"/uploads/{hold(server, parquet.getvalue())}/preview", json={"rows_are": "records"})
    assert (seen.json()["names"], seen.json()["rows"]) == (["born"], [["1990-02-01"]])


def test_an_upload_outlives_the_job_that_took_its_copy(server):
    edges, table = hold(server, "1,2\n"), hold(server, "id,n\n3,x\n")
    for status, vertices in ("failed", table), ("succeeded", None):
        copy = server.post(f"/uploads/{edges}/copy", json={"vertices": vertices}).json()["id"]
        job = server.post("/graphs", json={"upload": copy, "name": "copied"}).json()
        assert server.get(f"/jobs/{job['id']}", params={"wait": 60}).json()["status"] == status
        assert [server.get(f"/uploads/{id}").status_code for id in (edges, table, copy)] == [200, 200, 404]


def test_a_wrong_option_is_named_in_plain_words(server):
    rows = "from,to,day\nZoë,b,2025-01-30\nZoë,b,2025-01-31\n"
    (summed,) = tried(server, rows, repeats="sum", edge_columns=["day"])["questions"]
    assert (summed["field"], "with 2025-01-30 and with 2025-01-31" in summed["text"]) == ("repeats", True)
    (decoded,) = tried(server, rows, encoding="ascii")["questions"]
    assert decoded == {"field": "encoding", "text": 'a.csv is not ascii text: name another "encoding"'}
