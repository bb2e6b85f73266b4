"""Runs networkx's own tests of the dispatched functions on the backend, and counts those that reached it.

With `--whole`, it runs all of networkx's tests, many of which reach the backend through other functions.
Other arguments go to pytest. Whatever the backend lacks or declines falls back to networkx.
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


class EarlyFailures:
    """Runs the longest files last, and names a test as soon as it fails."""

    def pytest_configure(self, config):
        self._config = config

    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: item.path.name in LONGEST)

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self._config.get_terminal_writer().write(f"\n{report.nodeid} failed\n", flush=True)


class Census:
    """Sorts the tests that passed by the furthest that any of their calls got."""

    STAGES = (
        "called nothing that is dispatched",
        "were declined, and fell back to networkx",
        "were answered by the backend without a job",
        "ran jobs on the engine",
    )

    def __init__(self):
        self._stage, self._passed = 0, collections.Counter()

    def _watch(self, owner, name, stage):
        function = getattr(owner, name)

        def watched(*args, **kwargs):
            try:
                return function(*args, **kwargs)
            finally:
                if not isinstance(sys.exception(), NotImplementedError):
                    self._stage = max(self._stage, stage)

        setattr(owner, name, watched)

    def pytest_configure(self):
        self._watch(Dispatched, "can_run", 1)
        self._watch(Dispatched, "__call__", 2)
        self._watch(converted, "run_job", 3)

    def pytest_runtest_logreport(self, report):
        if report.when == "setup":
            self._stage = 0
            remembered.forget_all()  # Each test then runs its own jobs, whatever came before it.
        elif report.when == "call" and report.passed:
            self._passed[self._stage] += 1

    def pytest_terminal_summary(self, terminalreporter):
        for stage, words in reversed(list(enumerate(self.STAGES))):
            terminalreporter.write_line(f"{self._passed[stage]:5} of those that passed {words}")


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
        files = ["--pyargs", "networkx"]
    else:
        arguments += ["--deselect", ONLY_IN_WHOLE_SUITE]
    os.environ.update(NETWORKX_TEST_BACKEND="pregel", NETWORKX_FALLBACK_TO_NX="True")
    options = ["--config-file", os.devnull, "--rootdir", str(root), "-p", "no:cacheprovider", "-q", "-rfEs"]
    return pytest.main([*options, *files, *arguments], [Census(), EarlyFailures()])


if __name__ == "__main__":
    sys.exit(main())
