import networkx as nx
import pytest


@pytest.fixture(autouse=True)
def _quiet_about_the_cache():
    with nx.config(warnings_to_ignore={"cache"}):
        yield
