"""zip and tar archives, which are read as folders, and files that are packed with xz."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest

from pregel import BadInput, PregelClient
from pregel.errors import TooLarge
from pregel.ingest import archives
from pregel.ingest.options import IngestOptions
from pregel.ingest.preview import preview
from pregel.mapreduce.input_files import ALWAYS_UNPACKED_BYTES
from tests.ingest.dumps import ingested
from tests.ingest.files import rows, written
from tests.ingest.test_folders import export

MEMBERS = {
    "g/a.csv": b"source,target\nash,elm\n",
    "g/more/b.csv.xz": lzma.compress(b"source,target\n") + bytes(4) + lzma.compress(b"oak,yew\n"),
    "g/README.md": b"Trees, and what grows beside them.\n",
    "g/._a.csv": b"\0\5\26\7",
    "__MACOSX/g/a.csv": b"\0\5\26\7",
}
EDGES = [["ash", "elm"], ["oak", "yew"]]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, own in members.items():
            archive.writestr(name, own)
    return content.getvalue()


def tarred(members):
    """A member that is text is a link to there."""
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as archive:
        for name, own in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(own, str):
                info.type, info.linkname, own = tarfile.SYMTYPE, own, b""
            info.size = len(own)
            archive.addfile(info, io.BytesIO(own))
    return content.getvalue()


TAR = tarred(MEMBERS)
PACKED = {
    "g.zip": zipped(MEMBERS),
    "g.tar": TAR,
    "g.tgz": gzip.compress(TAR),
    "g.tar.bz2": bz2.compress(TAR),
    "g.tar.xz": lzma.compress(TAR),
}


@pytest.mark.parametrize("name", PACKED)
def test_an_archive_is_read_as_a_folder(either, tmp_path, name):
    graph = either.ingest(written(tmp_path, {name: PACKED[name]}))
    assert (graph.name, rows(either, graph), graph.report["warnings"]) == ("g", EDGES, [])


def test_vertices_joins_and_appends_take_archives(either, tmp_path):
    def packed(name, content):
        return written(tmp_path, {f"{name}.zip": zipped({f"{name}.csv": content})})

    either.ingest(packed("g", "source,target\nash,elm\n"), vertices=packed("ages", "id,age\nash,1\nelm,2\n"))
    either.append("g", packed("more", "source,target\nelm,ash\n"))
    graph = either.join("g", packed("heights", "id,height\nash,3\nelm,4\n"))
    assert rows(either, graph) == [["ash", "elm"], ["elm", "ash"]]
    assert [list(row.values()) for row in either.vertices(graph).to_pylist()] == [
        ["ash", 1, 3],
        ["elm", 2, 4],
    ]
    with pytest.raises(BadInput, match=r"^bad\.zip/bad\.csv"):
        either.append("g", packed("bad", "source,target\nelm,ash\nelm,\n"))


def test_an_archive_is_unpacked_from_a_store_into_a_store(tmp_path):
    file = written(tmp_path, {"g.zip": PACKED["g.zip"]})
    with PregelClient(
        engine="inline", storage=f"file://{tmp_path}/store", cache_dir=tmp_path / "c"
    ) as client:
        assert rows(client, client.ingest(f"file://{file}")) == EDGES


def test_a_dump_in_an_archive_is_held_to_its_checksums(tmp_path):
    members = export()
    assert ingested(tmp_path, tarred(members)).edges == 1
    del members["xxwiki-2026-01-01-p9p12.xml.bz2"]
    with pytest.raises(BadInput, match="which the input lacks"):
        ingested(tmp_path, tarred(members))


def test_a_preview_shows_the_first_member(tmp_path):
    file = written(tmp_path, {"g.zip": PACKED["g.zip"]})
    assert preview(file, True, IngestOptions()).rows == EDGES[:1]
    file.write_bytes(PACKED["g.zip"][:100])
    assert preview(file, False, IngestOptions()).format == "archive"


REFUSED = {
    "bad row": (zipped({"g/a.csv": "source,target\na,b\nc,\n"}), r"^g\.bin/g/a\.csv"),
    "leads out": (zipped({"../../a.csv": "a,b\n"}), "leads out of it"),
    "link": (tarred({"a.csv": b"a,b\n", "b.csv": "../b.csv"}), r"g\.bin/b\.csv is a link"),
    "twice": (tarred({"a.csv": b"a,b\n", "./a.csv": b"c,d\n"}), "twice"),
    "nested": (tarred({"a.zip": PACKED["g.zip"]}), r"g\.bin/a\.zip is a zip archive"),
    "no data": (zipped({"README": "Hello"}), "no files to read"),
    "cut zip": (PACKED["g.zip"][:-30], "cut short"),
    "cut in a member": (TAR[:520], r"g\.bin/g/a\.csv cannot be unpacked"),
    "cut between members": (TAR[:1024], "cut short"),
    "cut in a header": (TAR[:1100], "cannot be unpacked"),
    "damaged header": (TAR[:1024] + b"?" + TAR[1025:], "cannot be unpacked"),
    "cut gzip": (PACKED["g.tgz"][:-4], "cannot be unpacked"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_archive_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(BadInput, match=cause):
        ingested(tmp_path, written(tmp_path, {"g.bin": content}))


def test_an_archive_beside_its_own_files_is_not_read_twice(tmp_path):
    folder = written(tmp_path, {"d/g.zip": PACKED["g.zip"], "d/g/a.csv": MEMBERS["g/a.csv"]})
    with pytest.raises(BadInput, match=r"is a copy of g\.zip/g/a\.csv"):
        ingested(tmp_path, folder)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_limit_on_unpacking_holds_for_all_members_together(tmp_path, pack):
    half = pack(b"a,b\n" * (ALWAYS_UNPACKED_BYTES // 8 + 1))
    with pytest.raises(TooLarge, match="over 100 times"):
        ingested(tmp_path, zipped({"a": half, "b": half}), max_unpack_ratio=100)


@pytest.mark.parametrize("names", [["[Content_Types].xml", "xl/workbook.xml"], ["mimetype", "content.xml"]])
def test_a_workbook_is_no_archive(tmp_path, names):
    assert archives.kind_of(written(tmp_path, {"g.zip": zipped(dict.fromkeys(names, "x"))})) is None
