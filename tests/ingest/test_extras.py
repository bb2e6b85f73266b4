import sys
import tomllib
from pathlib import Path

import pytest

from pregel import BadInput, PregelClient
from tests.ingest.files import written

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
INPUTS = {
    "delta": ("deltalake", {"table/_delta_log/0.json": "{}"}),
    "rdf": ("pyoxigraph", {"table/links.nt": "<x:a> <x:p> <x:b> .\n"}),
}


@pytest.mark.parametrize("extra", INPUTS)
def test_a_missing_reader_names_the_extra_that_installs_it(extra, tmp_path, monkeypatch):
    module, files = INPUTS[extra]
    monkeypatch.setitem(sys.modules, module, None)
    written(tmp_path, files)
    advice = rf"needs {module}: pip install 'pregel\[{extra}\]'"
    with PregelClient(engine="inline") as client, pytest.raises(BadInput, match=advice):
        client.ingest(tmp_path / "table")
    assert PROJECT["optional-dependencies"][extra][0].startswith(module)
    assert extra in PROJECT["optional-dependencies"]["all"][0]
