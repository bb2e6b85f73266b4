"""Clients share the process's one Ray with each other, and with a caller who may shut it down."""

import json
import sys
from pathlib import Path

import pytest

from tests.faults.snaring import all_ending, family, running
from tests.interfaces import INBOUND, PROGRAMS, write_dump

pytestmark = pytest.mark.slow


def test_jobs_go_on_after_a_shutdown_or_another_clients_end_and_ray_never_starts_itself(tmp_path):
    script, dump = Path(__file__).with_name("sharing_ray.py"), write_dump(tmp_path / "wiki.xml")
    expected = [  # Each has the stage, how often Ray has been started by then, and the outcome.
        ["first job", 1, INBOUND],
        ["after a shutdown", 2, INBOUND],
        ["beside another client", 2, INBOUND],
        ["after the other has closed", 2, INBOUND],
        ["map and reduce", 2, {"a": 2, "b": 1}],
        ["shut down during a job", 2, ["interrupted", "Ray was shut down while the job was using it"]],
        ["resumed by a new client", 3, ["succeeded", 100, True]],
    ]
    with running(sys.executable, script, dump, PROGRAMS) as process:
        for stage in expected:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            assert json.loads(line) == stage
        with all_ending(family(process)):
            assert process.communicate("\n", timeout=30) == ("", "")
    assert process.returncode == 0
