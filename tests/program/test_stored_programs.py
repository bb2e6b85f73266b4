"""What is stored of a program must not depend on how pregel is arranged inside."""

import json
import pickletools
import re
import shutil
import subprocess
import sys

import pytest

from pregel import DamagedData
from pregel.program import catalog
from pregel.program.code import Code
from pregel.program.fingerprint import fingerprint
from tests.interfaces import ROOT

pytestmark = pytest.mark.lowest

CENSUS = str(ROOT / "tests/promises/in_flight/census.py")


def test_a_pickle_names_no_module_of_pregel():
    strings = [
        text for _, text, _ in pickletools.genops(catalog.from_file(CENSUS).pickled) if isinstance(text, str)
    ]
    assert "Census" in strings
    assert [text for text in strings if text.startswith("pregel")] == []


def test_a_stored_program_comes_back_whole_with_its_fingerprint(tmp_path):
    code = catalog.from_file(CENSUS)
    code.save(tmp_path / "code")
    copy = Code.load(tmp_path / "code").declaration
    assert fingerprint(copy) == code.revision
    assert list(copy.row.columns) == ["weights", "forward", "backward", "degree", "hundreds", "busiest"]
    assert (copy.order_by, list(copy.parameters), list(copy.shared)) == (
        ("-weights",),
        ["limit"],
        ["hundreds"],
    )
    union = copy.aggregators["degrees"]
    assert (union.initial, union.combine(3, 6), union.unit) == (0, 7, "bits")
    assert copy.aggregators["busiest"].initial == (-(2**63), -(2**63))


def test_an_altered_program_is_refused(tmp_path):
    catalog.from_file(CENSUS).save(file := tmp_path / "code")
    record = json.loads(file.read_text())
    file.write_text(json.dumps(record | {"pickled": record["pickled"].replace("A", "B", 1)}))
    with pytest.raises(DamagedData, match="run the job again"):
        Code.load(file)


@pytest.mark.newest
@pytest.mark.slow
def test_both_formats_survive_a_refactoring(tmp_path):
    """A copy of the package, with modules, classes and functions renamed, reads what the original stored."""
    catalog.from_file(CENSUS).save(tmp_path / "new")
    homes = (ROOT / "tests/promises/in_flight/home").glob("jobs/*/code")
    old = [file for file in homes if json.loads(file.read_text())["name"] == "Census"][:1]
    renames = {
        r"(from pregel\.program\.)values": r"\1kinds",
        r'(?<!")\b(Layout|Declaration|Parameter)\b': r"\1Renamed",
        r"\bplus\b": "added",
        r"return a \+ b": "return b + a",
    }
    shutil.copytree(ROOT / "pregel", tmp_path / "pregel", ignore=shutil.ignore_patterns("__pycache__"))
    for file in (tmp_path / "pregel").rglob("*.py"):
        source = file.read_text("utf-8")
        for pattern, replacement in renames.items():
            source = re.sub(pattern, replacement, source)
        file.write_text(source, "utf-8")
    (tmp_path / "pregel/program/values.py").rename(tmp_path / "pregel/program/kinds.py")
    script = """if True:
        import pathlib, sys
        from pregel.program import catalog, code
        for file in sys.argv[2:]:
            stored = code.Code.load(pathlib.Path(file))
            layout = stored.declaration.aggregators["busiest"].layout
            print(type(layout).__name__, layout.width, stored.same_program(catalog.from_file(sys.argv[1])))
    """
    files = ["new", *old] if sys.version_info[:2] == (3, 11) else ["new"]
    command = [sys.executable, "-c", script, CENSUS, *files]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "LayoutRenamed 2 True\n" * len(files), done.stderr
