from pathlib import Path

import pytest

from pregel import BadParameter
from pregel.settings import load

CONFIGS = Path(__file__).parents[1] / "configs"


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("laptop", "home", Path.home().resolve() / ".pregel"),
        ("service", "max_queued", 200),
        ("cluster", "ray_address", "auto"),
    ],
)
def test_the_example_files_load(monkeypatch, name, setting, value):
    monkeypatch.delenv("PREGEL_HOME")
    assert getattr(load(CONFIGS / f"{name}.toml"), setting) == value


def test_an_argument_beats_the_environment_which_beats_the_file(monkeypatch, tmp_path):
    file = tmp_path / "saved-on-windows.toml"
    file.write_bytes(b'\xef\xbb\xbfworkers = 1\r\nport = 1\r\nmax_queued = 1\r\nimport_dir = "in"\r\n')
    monkeypatch.setenv("PREGEL_CONFIG", str(file))
    monkeypatch.setenv("PREGEL_WORKERS", "2")
    monkeypatch.setenv("PREGEL_PORT", "2")
    settings = load(workers=3, port=None)
    assert (settings.workers, settings.port, settings.max_queued) == (3, 2, 1)
    assert settings.import_dir == tmp_path.resolve() / "in"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("wrokers = 2", "did you mean workers"),
        ("workers = 0", "workers.*greater than 0"),
        ('engine = "spark"', "'auto', 'ray' or 'inline'"),
        ("workers: 2", "not TOML.*line 1"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    (file := tmp_path / "pregel.toml").write_text(text)
    with pytest.raises(BadParameter, match=message):
        load(file)
