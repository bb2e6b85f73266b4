"""The cases of networkx's own test suite that are left out when it runs on this backend, with the reasons."""

from collections.abc import Sequence
from typing import Any

_ANOTHER_DRAW = "it expects the very communities that networkx draws from a seed"
_ANOTHER_PATH = "it expects each cycle in the direction that networkx's choice among equal paths gives"
_ANOTHER_TIE = "it expects the rounding of modularity to break a tie between two equally good partitions"
LEFT_OUT = {
    "test_leiden.py::test_expected_stable_across_code_changes_cpm": _ANOTHER_DRAW,
    "test_leiden.py::test_expected_stable_across_code_changes_qmod": _ANOTHER_DRAW,
    "test_louvain.py::test_directed_partition": "it expects the communities in networkx's order",
    "test_louvain.py::test_karate_club_partition": _ANOTHER_DRAW,
    "test_louvain.py::test_multigraph": _ANOTHER_DRAW,
    "test_louvain.py::test_none_weight_param": _ANOTHER_DRAW,
    "test_louvain.py::test_petersen": _ANOTHER_DRAW,
    "test_louvain.py::test_undirected_selfloops": _ANOTHER_DRAW,
    "test_louvain.py::test_threshold": (
        "it expects two calls to make the same draws, but networkx answers the one with a threshold"
    ),
    "test_modularity_max.py::test_modularity_communities_weighted": _ANOTHER_TIE,
    "test_modularity_max.py::test_resolution_parameter_impact": _ANOTHER_TIE,
    "test_betweenness_centrality_subset.py::test_equivalence_non_subset": "it expects the very same rounding",
    "test_cycles.py::test_gh6787_and_edge_attribute_names": _ANOTHER_PATH,
    "test_cycles.py::test_petersen_graph": _ANOTHER_PATH,
    "test_cycles.py::test_unweighted_diamond": _ANOTHER_PATH,
    "test_cycles.py::test_weighted_diamond": _ANOTHER_PATH,
    "test_dag.py::test_topological_sort6": "it changes the graph while an order is being read",
    "test_strongly_connected.py::test_condensation_mapping_and_members": (
        "it expects strong components in the order in which networkx's search ends them"
    ),
}


def mark_left_out(items: Sequence[Any]) -> None:
    """A case is named by its file and function, whatever its class and parameters."""
    import pytest

    for item in items:
        if reason := LEFT_OUT.get(f"{item.path.name}::{getattr(item, 'originalname', item.name)}"):
            item.add_marker(pytest.mark.skip(reason=f"left out by pregel: {reason}"))
