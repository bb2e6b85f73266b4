import subprocess
import sys

import pytest

from tests.faults.snaring import running
from tests.interfaces import ROOT
from tests.rigs.store import WEED

pytestmark = [pytest.mark.slow, pytest.mark.lowest]


@pytest.mark.timeout(600)
def test_nodes_that_share_no_files_survive_a_dead_node_and_a_cut_link(monkeypatch):
    apart = ["unshare", "--map-root-user", "--net"]
    if not WEED.exists() or subprocess.run([*apart, "ip", "link", "add", "type", "veth"]).returncode:
        pytest.skip("this takes `make seaweedfs`, and a system that gives network namespaces")
    monkeypatch.chdir(ROOT)
    with running(*apart, sys.executable, "-m", "tests.faults.apart") as process:
        output, errors = process.communicate(timeout=550)
    assert (process.returncode, output.splitlines()[-1:]) == (0, ["the same bits"]), errors[-4000:]
