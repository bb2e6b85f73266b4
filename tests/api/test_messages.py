"""No answer shows where the server keeps an upload, or a mention of an option that was not spelled."""

import io
import zipfile

import pytest

from pregel.schema.mentions import HEADER

STRAY_QUOTE = b'source,target\na,b\nb,c\nc,a\n"b,x\ny",c\na,c\n'
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(40)
UTF_16 = "Rīga,Ogre\n".encode("utf-16")
UNCLEAR = b"tree,bush,wood\nash,elm,oak\nfir,yew,box\n"


def zipped(name, content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture(params=["web", "rest"])
def ask(request, server, site):
    """Sends a request, waits for any job, and checks every answer on the way."""

    def ask(method, path, **more):
        response = server.request(method, path, headers={HEADER: request.param}, **more)
        text = response.text + str(response.headers)
        assert response.status_code < 500, text
        assert not any(part in text for part in ("\ufdd0", "\\ufdd0", str(site))), text
        if "Location" in response.headers:
            return ask("GET", f"{response.headers['Location']}?wait=100")
        return response.json()

    return ask


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", STRAY_QUOTE), ("day=7/a.csv", STRAY_QUOTE), ("a.zip", zipped("in/a.csv", STRAY_QUOTE))],
    ids=["file", "folder", "archive"],
)
def test_a_warning_calls_an_upload_by_its_name(ask, name, content):
    job = ask("POST", "/graphs", files={"file": (name, content)}, data={"name": "sent", "replace": "true"})
    appended = ask("POST", "/graphs/sent/append", files={"file": (name, content)})
    for record in (job, job["summary"]["report"], appended, ask("GET", "/graphs/sent")["report"]):
        assert any(warning.startswith("a.csv: ") for warning in record["warnings"]), record
    ask("GET", "/graphs")
    ask("GET", "/jobs")


@pytest.mark.parametrize("name", ["a.csv", "day=7/a.csv"])
@pytest.mark.parametrize("content", [PICTURE, UTF_16], ids=["picture", "utf-16"])
def test_a_refusal_calls_an_upload_by_its_name(ask, name, content):
    held = ask("POST", "/uploads", files={"file": (name, content)})["id"]
    refusals = [ask("POST", f"/uploads/{held}/preview", json={"whole": whole}) for whole in (True, False)]
    refusals += [ask("POST", path, json={"upload": held}) for path in ("/graphs", "/graphs/wiki/join")]
    for refusal in refusals:
        assert refusal["detail"].startswith((name, "a.csv")), refusal


def test_a_problem_document_and_a_failed_job_name_the_field_at_fault(ask):
    held = ask("POST", "/uploads", files={"file": ("a.csv", UNCLEAR)})["id"]
    assert "columns" in ask("POST", f"/uploads/{held}/preview", json={})["question"].lower()
    for path, body, field in [
        ("/graphs", {"upload": held}, "columns"),
        ("/graphs", {"upload": held, "date_order": "never"}, "date_order"),
        ("/graphs/wiki/join", {"upload": held, "columns": "1,2"}, "columns"),
        ("/graphs/wiki/subgraph", {"name": "wiki"}, "name"),
        ("/graphs/wiki/subgraph", {"name": "part", "around": {}}, "around"),
        ("/jobs", {"algorithm": "inbound-count", "replace": True}, "replace"),
    ]:
        assert ask("POST", path, json=body)["field"] == field
    refused = ask("POST", "/jobs", json={"algorithm": "pagerank", "params": {"damping": 2}})
    assert refused["parameter"] == "damping"
    failed = ask("POST", "/graphs", files={"file": ("late.zip", zipped("a.csv", UNCLEAR))})
    assert (failed["status"], failed["error_field"]) == ("failed", "columns")
    ask("GET", "/jobs")
    ask("DELETE", f"/jobs/{failed['id']}")


def test_the_warning_of_a_download_is_spelled(ask):
    job = ask("POST", "/jobs", json={"algorithm": "inbound-count", "graph": "wiki"})
    assert "raw" in ask("POST", f"/jobs/{job['id']}/links", json={"format": "csv"})["warning"].lower()
