import numpy as np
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


@pytest.mark.parametrize("kind", ["?", "u1", "<u4", ">i8", "f8", "U3"])
@pytest.mark.parametrize("shape", [(0,), (1,), (1000,), (3, 4)])
def test_a_mapped_array_is_the_one_that_was_saved_and_is_read_only(tmp_path, kind, shape):
    saved = np.random.default_rng(0).integers(0, 100, shape).astype(kind)
    storage.save_array(tmp_path / "array.npy", saved)
    mapped = storage.map_array(tmp_path / "array.npy")
    np.testing.assert_array_equal(mapped, saved, strict=True)
    assert not mapped.flags.writeable
