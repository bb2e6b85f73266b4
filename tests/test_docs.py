"""Runs the manual's commands and snippets as a reader would: in order, in a new folder and a new home."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.doors import ROOT

BLOCK = re.compile(r'^```(sh|python)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", ["docs/tutorial.md"])
def test_a_page_can_be_followed(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = BLOCK.findall((ROOT / page).read_text())
    assert blocks
    for language, title, code in blocks:
        if title:
            (tmp_path / title).write_text(code)
            continue
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "uncompiled" not in done.stderr


def test_the_tutorial_shows_the_example_as_it_is():
    assert (ROOT / "examples/hits.py").read_text().split("\n", 2)[2] in (
        ROOT / "docs/tutorial.md"
    ).read_text()
