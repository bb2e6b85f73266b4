import httpx
import pytest

from tests.interfaces import serving, write_dump


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder of `server`, which holds its home and its imports."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "imports").mkdir()
    write_dump(folder / "imports" / "wiki.xml")
    return folder


@pytest.fixture(scope="module")
def server(site):
    """A client of the one server of a module, which has no token and has the graph `wiki`."""
    settings = {"home": site / "home", "import_dir": site / "imports", "max_upload": "4MiB", "partitions": 2}
    with serving(engine="inline", **settings) as url, httpx.Client(base_url=url, timeout=120) as http:
        job = http.post("/graphs", json={"paths": ["wiki.xml"]}).headers["Location"]
        assert http.get(f"{job}?wait=100").json()["status"] == "succeeded"
        yield http
