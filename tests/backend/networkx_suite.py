"""Runs networkx's own tests of the dispatched functions on the backend, and counts those that reached it.

With `--whole`, it runs all of networkx's tests, many of which reach the backend through other functions.
Other arguments go to pytest. Whatever the backend lacks or declines falls back to networkx.
This module is also the plugin of that run, which each of pytest-xdist's processes loads.
"""

import collections
import os
import sys
from pathlib import Path

import networkx as nx
import pytest

from pregel.backend import converted, remembered
from pregel.backend.dispatch import Dispatched

MODULES = {
    "": "bridges cluster core dag distance_measures isolate matching reciprocity",
    "assortativity": "correlation",
    "centrality": """betweenness_centrality closeness_centrality degree_centrality eigenvector_centrality
        harmonic_centrality katz_centrality""",
    "community": "label_propagation leiden louvain quality",
    "components": "biconnected connected strongly_connected weakly_connected",
    "link_analysis": "hits pagerank",
    "shortest_paths": "generic unweighted weighted",
    "traversal": "bfs",
    "tree": "mst recognition",
}


# Its 500 cases run thousands of jobs.
ONLY_IN_WHOLE_SUITE = (
    "algorithms/tests/test_distance_measures.py::TestDistance::test_use_bounds_on_off_consistency"
)

# These make tens of thousands of graphs, and take most of the whole suite's time.
LONGEST = ("test_traveling_salesman.py", "test_branchings.py", "test_tree_isomorphism.py")


STAGES = (
    "called nothing that is dispatched",
    "were declined, and fell back to networkx",
    "were answered by the backend without a job",
    "ran jobs on the engine",
)


class Census:
    """Gives each test's report the furthest stage that any of its calls got to."""

    def __init__(self):
        self._stage = 0
        self._watch(Dispatched, "can_run", 1)
        self._watch(Dispatched, "__call__", 2)
        self._watch(converted, "run_job", 3)

    def _watch(self, owner, name, stage):
        function = getattr(owner, name)

        def watched(*args, **kwargs):
            try:
                return function(*args, **kwargs)
            finally:
                if not isinstance(sys.exception(), NotImplementedError):
                    self._stage = max(self._stage, stage)

        setattr(owner, name, watched)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        self._stage = 0
        remembered.forget_all()  # Each test then runs its own jobs, whatever came before it.
        outcome = yield
        item.user_properties.append(("stage", self._stage))
        return outcome


def pytest_configure(config):
    config.pluginmanager.register(Census())


def pytest_collection_modifyitems(items):
    """The longest files go first, so that several processes end together."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.stats.get("passed", [])
    passed = collections.Counter(dict(report.user_properties)["stage"] for report in reports)
    for stage, words in reversed(list(enumerate(STAGES))):
        terminalreporter.write_line(f"{passed[stage]:5} of those that passed {words}")


def main():
    root = Path(nx.__file__).parent
    files = [
        str(root / "algorithms" / package / "tests" / f"test_{name}.py")
        for package, names in MODULES.items()
        for name in names.split()
    ]
    arguments = sys.argv[1:]
    if "--whole" in arguments:
        arguments.remove("--whole")
        files = [str(root)]
    else:
        arguments += ["--deselect", ONLY_IN_WHOLE_SUITE]
    os.environ.update(NETWORKX_TEST_BACKEND="pregel", NETWORKX_FALLBACK_TO_NX="True")
    options = ["--config-file", os.devnull, "--rootdir", str(root), "-p", "no:cacheprovider", "-q", "-rfEs"]
    os.environ.setdefault("PYTHONHASHSEED", "0")  # Several processes must give the tests the same names.
    return pytest.main([*options, "-p", __spec__.name, *files, *arguments])


if __name__ == "__main__":
    sys.exit(main())
