"""A vertex's distinct neighbours in either direction, with the weights of the edges to and from each."""

from typing import Any, NamedTuple

import numpy as np

from pregel import Array, Vertex

NO_EDGE = -1.0


class Neighborhood(NamedTuple):
    numbers: Array[int]  # in ascending order
    outward: Array[float]  # the weight of the heaviest edge to each, or NO_EDGE
    inward: Array[float]


def neighborhood_of(vertex: Vertex[Any, Any], id: int) -> Neighborhood:
    """Merges the sorted lists of that vertex's out-edges and in-edges, and leaves out its loops."""
    targets, target_weights = vertex.edges_of(id, "out"), vertex.weights_of(id, "out")
    sources, source_weights = vertex.edges_of(id, "in"), vertex.weights_of(id, "in")
    most, end = len(targets) + len(sources), vertex.num_vertices
    numbers, outward, inward = np.empty(most, np.int64), np.empty(most), np.empty(most)
    count = at_target = at_source = 0
    while at_target + at_source < most:
        target = int(targets[at_target]) if at_target < len(targets) else end
        source = int(sources[at_source]) if at_source < len(sources) else end
        number = min(target, source)
        numbers[count], outward[count], inward[count] = number, NO_EDGE, NO_EDGE
        while at_target < len(targets) and targets[at_target] == number:
            outward[count] = max(outward[count], target_weights[at_target] if len(target_weights) else 1.0)
            at_target += 1
        while at_source < len(sources) and sources[at_source] == number:
            inward[count] = max(inward[count], source_weights[at_source] if len(source_weights) else 1.0)
            at_source += 1
        count += vertex.id_of(number) != id
    return Neighborhood(numbers[:count], outward[:count], inward[:count])
