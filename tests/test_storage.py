import pytest

from pregel import storage
from pregel.errors import NewerFormat


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").write_text("contents")
    storage.seal(tmp_path, storage.Format("sample", 2), storage.sync(tmp_path / "data"), {"rows": 1})
    return tmp_path


@pytest.mark.parametrize("newest", [2, 3])
def test_a_reader_learns_the_version_that_was_written(folder, newest):
    sealed = storage.Sealed(folder, storage.Format("sample", newest))
    assert (sealed.version, sealed.facts, sealed.file("data").read_text()) == (2, {"rows": 1}, "contents")


def test_a_newer_version_is_refused(folder):
    with pytest.raises(
        NewerFormat, match="has format 2, and this pregel reads samples up to format 1: upgrade"
    ):
        storage.Sealed(folder, storage.Format("sample", 1))
