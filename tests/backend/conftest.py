import networkx as nx
import pytest

from pregel.backend import remembered


@pytest.fixture(autouse=True)
def _quiet_about_the_cache():
    with nx.config(warnings_to_ignore={"cache"}):
        yield


@pytest.fixture(autouse=True)
def _no_answers_from_earlier_tests():
    remembered.forget_all()
