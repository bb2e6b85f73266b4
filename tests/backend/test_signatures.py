"""Each function takes the arguments that the installed networkx passes, and has its defaults."""

import inspect

import networkx as nx
import pytest

from pregel.backend.dispatch import FUNCTIONS
from pregel.backend.info import get_info
from pregel.backend.interface import interface
from tests.backend.samples import NETWORKX_3_7

pytestmark = pytest.mark.lowest

# The parameters that came with networkx 3.7, each with the value that behaves as earlier versions do.
ADDED_IN_3_7 = {
    "closeness_centrality": {"sp": None},
    "hits": {"method": "svd"},
    "leiden_communities": {"metric": "modularity", "theta": 0.01},
}


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]


def test_networkx_is_told_of_every_function():
    assert set(get_info()["functions"]) == set(FUNCTIONS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_parameters_and_defaults_are_those_of_networkx(name):
    ours, theirs = getattr(interface, name), nx.utils.backends._registered_algorithms[name].orig_func
    missing = {} if NETWORKX_3_7 else ADDED_IN_3_7.get(name, {})
    assert defaults(ours) == defaults(theirs) | missing
    # networkx refuses a keyword-only argument that is given by position, before it asks the backend.
    assert positional(ours)[: len(positional(theirs))] == positional(theirs)
