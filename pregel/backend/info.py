"""The description that `import networkx` reads. It imports nothing, since networkx is still loading."""

from typing import Any

# These are the dispatched functions, by the module that holds them.
MODULES = {
    "all_pairs": """
        all_pairs_dijkstra all_pairs_dijkstra_path all_pairs_dijkstra_path_length all_pairs_shortest_path
        all_pairs_shortest_path_length""",
    "centrality": "betweenness_centrality closeness_centrality harmonic_centrality",
    "clustering": "average_clustering clustering transitivity triangles",
    "communities": "leiden_communities louvain_communities",
    "components": """
        connected_components is_connected node_connected_component number_connected_components
        is_weakly_connected number_weakly_connected_components weakly_connected_components
        is_strongly_connected number_strongly_connected_components strongly_connected_components
        condensation is_forest is_tree""",
    "cores": "core_number k_core k_crust k_shell",
    "dag": "has_cycle is_directed_acyclic_graph topological_generations topological_sort",
    "degrees": "degree_centrality in_degree_centrality isolates number_of_isolates out_degree_centrality",
    "extents": "average_shortest_path_length center diameter eccentricity ego_graph periphery radius",
    "greedy": """
        maximal_matching maximum_spanning_edges maximum_spanning_tree minimum_spanning_edges
        minimum_spanning_tree""",
    "label_propagation": """
        asyn_lpa_communities fast_label_propagation_communities label_propagation_communities""",
    "link_analysis": "eigenvector_centrality hits katz_centrality pagerank",
    "mixing": """
        degree_assortativity_coefficient degree_pearson_correlation_coefficient number_of_selfloops
        overall_reciprocity reciprocity""",
    "partitions": "is_partition modularity",
    "path_trees": """
        dijkstra_path shortest_path single_source_dijkstra single_source_dijkstra_path
        single_source_shortest_path""",
    "paths": """
        ancestors bellman_ford_path_length bfs_layers descendants descendants_at_distance dijkstra_path_length
        has_path multi_source_dijkstra_path_length shortest_path_length single_source_bellman_ford_path_length
        single_source_dijkstra_path_length single_source_shortest_path_length
        single_target_shortest_path_length""",
    "structures": "articulation_points bridges has_bridges k_truss simple_cycles",
    "traversal": "bfs_edges bfs_successors bfs_tree",
}

_OWN_RANDOMNESS = "The same seed gives the same communities, but not those that networkx finds with it."
_OWN_TIES = "Where several paths are equally short, networkx may choose another."
_NOTES = dict.fromkeys(MODULES["path_trees"].split(), _OWN_TIES) | {
    "articulation_points": "They come in the order of the graph's nodes.",
    "bridges": "They come in the order of their ends among the graph's nodes.",
    "simple_cycles": "The cycles come in another order, and each begins at its first node in the graph.",
    "all_pairs_dijkstra": _OWN_TIES,
    "all_pairs_dijkstra_path": _OWN_TIES,
    "all_pairs_shortest_path": _OWN_TIES,
    "asyn_lpa_communities": _OWN_RANDOMNESS,
    "condensation": "The components are numbered in the order of their first nodes.",
    "fast_label_propagation_communities": _OWN_RANDOMNESS,
    "label_propagation_communities": "The communities meet the same rule for stopping, but may be others.",
    "leiden_communities": _OWN_RANDOMNESS,
    "louvain_communities": _OWN_RANDOMNESS,
    "strongly_connected_components": "The components come in the order of their first nodes.",
}


def get_info() -> dict[str, Any]:
    names = " ".join(MODULES.values()).split()
    return {
        "backend_name": "pregel",
        "project": "pregel",
        "package": "pregel",
        "short_summary": "Compiled vertex programs, on graphs in memory or stored by pregel.",
        "functions": {name: {"additional_docs": _NOTES[name]} if name in _NOTES else {} for name in names},
    }
