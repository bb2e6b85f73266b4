"""The search that Louvain's and Leiden's methods share: vertices move, and communities are contracted.

The search can be confined to groups of vertices. It then ignores the edges between groups, and measures each
group's modularity against that group's own weight, so all groups are divided at once as separate graphs.

Directed modularity (Leicht and Newman, 2008) subtracts the product of a community's out-degree and in-degree.
Four times that product is the square of their sum, the volume, less the square of their difference, the
imbalance. So it is the undirected objective with one more term.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from pregel import (
    Algorithm,
    AlgorithmGraph,
    AlgorithmJob,
    BadParameter,
    Messages,
    Property,
    Sets,
    Shared,
    Sum,
    Tally,
    Totals,
    Vertex,
    VertexId,
    step,
)

from .draws import Seeded
from .weights import TOO_LARGE, Weighted

# Neighbours that moved at the same time could swap places for ever, so a sweep is spread over supersteps.
SWEEP_SUPERSTEPS = 6
MIN_GAIN = 3e-4  # Sweeps stop when one gains less modularity than this.
MAX_SWEEPS = 16  # on each level
PASSES, CPM_PASSES = 2, 3  # Each begins from the original vertices, in the communities found so far.
SECOND_START_RESOLUTION = 2.0
NO_VERTEX = VertexId(-1)
NO_GROUP = -1  # The vertices that are in no group are divided together, as one more group.


class Goal(NamedTuple):
    """What a search maximises."""

    is_cpm: bool = False
    resolution: float = 1.0
    has_groups: bool = False
    inertia: float = 0.0  # A vertex moves only if it gains this share of the weight of its edges.


def loop_weight(vertex: Vertex[None, None]) -> float:
    has_loop = vertex.has_edge(vertex.id)
    return sum(edge.weight for edge in vertex.edges if edge.target == vertex.id) if has_loop else 0.0


def edge_count(vertex: Vertex[None, Any]) -> int:
    return vertex.out_degree + vertex.in_degree if vertex.directed else vertex.out_degree


def edge_weight(vertex: Vertex[None, None]) -> float:
    return vertex.out_weight + (sum(edge.weight for edge in vertex.in_edges) if vertex.directed else 0.0)


def is_clear_lead(vertex: Vertex[None, None], lead: float) -> bool:
    """Whether the best community leads by a quarter of the vertex's edges plus four, at their mean weight."""
    edges = edge_count(vertex)
    return lead * edges > edge_weight(vertex) * (edges / 4 + 4)


@dataclass(frozen=True)
class LocalMoving(Seeded, Weighted, Algorithm):
    community = Property(VertexId, initial=NO_VERTEX)  # It is the id of some vertex in the same group.
    best_community = Property(VertexId, initial=NO_VERTEX)  # on the best level so far, as its smallest id
    volume = Property(float)  # the degree or, under the constant Potts model, the number of vertices
    imbalance = Property(float)  # the out-degree less the in-degree, for directed modularity
    is_open = Property(bool, initial=True)  # If it is false, the vertex's group stays one community.
    revisit = Property(bool)  # Later sweeps skip a vertex whose best community has a clear lead.
    group = Totals(int)  # for each vertex
    group_degree, community_volume, community_imbalance = Totals(float), Totals(float), Totals(float)
    pieces = Sets()
    weight_to = Tally()  # from the computing vertex to each neighbouring community
    degrees, ungrouped_degrees, quality, gain = Sum(float), Sum(float), Sum(float), Sum(float)
    ungrouped_degree = Shared(float)
    goal = Shared(Goal)
    undirected, merge_edges, keep_loops, negative_weights = True, "sum", True, False

    @step
    def forget(self, vertex: Vertex[None, None], keeps_communities: bool) -> None:
        """Clears what an earlier search has left."""
        if not keeps_communities:
            self.community[vertex] = NO_VERTEX
        self.community_volume.set(vertex.id, 0.0)
        self.group_degree.set(vertex.id, 0.0)
        if vertex.directed:
            self.community_imbalance.set(vertex.id, 0.0)

    @step
    def initialize(self, vertex: Vertex[None, None], is_first_pass: bool) -> None:
        group, degree = self.group_of(vertex.id), vertex.out_weight
        if self.goal.value.has_groups:
            degree = sum(edge.weight for edge in vertex.edges if self.group[edge.target] == group)
        if vertex.directed:
            inward = sum(edge.weight for edge in vertex.in_edges if self.group_of(edge.source) == group)
            self.imbalance[vertex] = 0.0 if self.goal.value.is_cpm else degree - inward
            degree += inward
        else:
            degree += loop_weight(vertex)
        self.degrees.add(degree)
        self.volume[vertex] = 1.0 if self.goal.value.is_cpm else degree
        if group == NO_GROUP:
            self.ungrouped_degrees.add(degree)
        elif is_first_pass:
            self.group_degree.add(group, degree)
        if is_first_pass:
            if self.community[vertex] == NO_VERTEX:
                self.community[vertex] = vertex.id if self.is_open[vertex] else VertexId(group)
            self.community_volume.add(self.community[vertex], self.volume[vertex])
            if vertex.directed:
                self.community_imbalance.add(self.community[vertex], self.imbalance[vertex])

    @step
    def sweep(self, vertex: Vertex[None, None], messages: Messages[bool]) -> None:
        """Each vertex moves to its best community, in one superstep that it picks at random."""
        if vertex.random() * (SWEEP_SUPERSTEPS - vertex.superstep) >= 1:
            return
        for edge in vertex.edges:
            self.weight_to.add(self.community[edge.target], edge.weight)
        own, volume, penalty = self.community[vertex], self.volume[vertex], self.penalty(vertex)
        imbalance = rebate = 0.0
        if vertex.directed:
            for edge in vertex.in_edges:
                if edge.source != vertex.id:
                    self.weight_to.add(self.community[edge.source], edge.weight)
            imbalance, rebate = self.imbalance[vertex], self.rebate(vertex)
        own_score = (
            self.weight_to[own] - loop_weight(vertex) - penalty * (self.community_volume[own] - volume)
        )
        if rebate:
            own_score += rebate * (self.community_imbalance[own] - imbalance)
        best, best_score, second_score = own, own_score + self.goal.value.inertia * edge_weight(vertex), 0.0
        group = self.group_of(vertex.id)
        if best_score < 0 and self.community_volume[vertex.id] == 0:
            best, best_score = vertex.id, 0.0  # It does better alone, and no community has its id.
        for other, weight in self.weight_to:
            if weight > min(best_score, second_score) and other != own and self.group_of(other) == group:
                score = weight - penalty * self.community_volume[other]
                if rebate:
                    score += rebate * self.community_imbalance[other]
                second_score = max(second_score, min(score, best_score))
                if score > best_score:
                    best, best_score = VertexId(other), score
        self.revisit[vertex] = not is_clear_lead(vertex, best_score - second_score)
        if best != own and not self.might_swap(vertex, best):
            self.gain.add(2 * (best_score - own_score) / self.total_degree(vertex))
            self.community[vertex] = best
            self.community_volume.add(own, -volume)
            self.community_volume.add(best, volume)
            if imbalance:
                self.community_imbalance.add(own, -imbalance)
                self.community_imbalance.add(best, imbalance)
        vertex.finish()

    @step
    def measure_quality(self, vertex: Vertex[None, None]) -> None:
        """Adds up the objective on a contracted graph, where each vertex is a community."""
        if self.goal.value.is_cpm:
            self.quality.add(loop_weight(vertex) - self.penalty(vertex) * (self.volume[vertex] - 1) / 2)
        else:
            surplus = 2 * loop_weight(vertex) - self.penalty(vertex) * self.volume[vertex]
            surplus += self.rebate(vertex) * self.imbalance[vertex]
            self.quality.add(surplus / self.total_degree(vertex))

    def group_of(self, id: int) -> int:
        return self.group[id] if self.goal.value.has_groups else NO_GROUP

    def total_degree(self, vertex: Vertex[None, None]) -> float:
        """That of the vertex's group."""
        group = self.group_of(vertex.id)
        return (self.ungrouped_degree.value if group == NO_GROUP else self.group_degree[group]) or 1.0

    def penalty(self, vertex: Vertex[None, None]) -> float:
        """What the objective subtracts, for this vertex, for each unit of volume in its community."""
        scale = 1.0 if self.goal.value.is_cpm else self.total_degree(vertex)
        return self.goal.value.resolution * (self.volume[vertex] / scale)

    def rebate(self, vertex: Vertex[None, None]) -> float:
        """What directed modularity gives back to this vertex, for each unit of its community's imbalance."""
        if not vertex.directed:
            return 0.0
        return self.goal.value.resolution * (self.imbalance[vertex] / self.total_degree(vertex))

    def might_swap(self, vertex: Vertex[None, None], other: VertexId) -> bool:
        """Of two singleton communities, only one may join the other (Lu and others, 2015)."""
        own = self.community[vertex]
        is_alone = self.community_volume[own] == self.volume[vertex]
        both_are = is_alone and self.community_volume[other] == self.volume[other]
        return both_are and vertex.hash_of(own) < vertex.hash_of(other)

    def search(self, job: AlgorithmJob, to_beat: float = -math.inf) -> float:
        """Puts the best communities that it finds in `best_community`, and returns their quality.

        If they are no better than `to_beat`, it leaves `best_community` as it is, and returns `to_beat`.
        """
        for number in range(CPM_PASSES if self.goal.value.is_cpm else PASSES):
            self.weigh(job, is_first_pass=number == 0)
            if not self.move_vertices(job) and number > 0:
                break
            to_beat = self.merge_levels(job, to_beat)
        return to_beat

    def search_from_nothing(self, job: AlgorithmJob, to_beat: float = -math.inf) -> float:
        """Like `search`. The constant Potts model gets a second one, from the first moves for modularity.

        That model does not discount the edges of hubs. So from single vertices, a hub's community may swallow
        others that no later move can take out again.
        """
        goal, to_beat = self.goal.value, self.search(job, to_beat)
        if not goal.is_cpm:
            return to_beat
        job.run(self.forget, keeps_communities=False)
        self.goal.value = goal._replace(is_cpm=False, resolution=SECOND_START_RESOLUTION)
        self.weigh(job, is_first_pass=True)
        self.move_vertices(job)
        self.goal.value = goal
        job.run(self.forget, keeps_communities=True)
        return self.search(job, to_beat)

    def weigh(self, job: AlgorithmJob, is_first_pass: bool) -> None:
        job.run(self.initialize, is_first_pass=is_first_pass)
        if self.degrees.value == math.inf:
            raise BadParameter(TOO_LARGE, "weight")
        self.ungrouped_degree.value = self.ungrouped_degrees.value

    def merge_levels(self, job: AlgorithmJob, to_beat: float) -> float:
        graph: AlgorithmGraph = job
        while True:
            size, graph = graph.num_vertices, self.aggregate(job, graph)
            graph.run(self.measure_quality)
            if self.quality.value > to_beat:
                to_beat = self.quality.value
                graph.label_groups(self.best_community)
            if graph.num_vertices == size:
                break
            self.move_vertices(graph)
        graph.carry_down(self.community)
        return to_beat

    def move_vertices(self, graph: AlgorithmGraph) -> bool:
        """Sweeps until the gain is small. Returns whether the first sweep gained enough to go on."""
        everyone = self.is_open if self.goal.value.has_groups else None
        for sweep in range(MAX_SWEEPS):
            graph.run(self.sweep, where=self.revisit if sweep else everyone)
            if self.gain.value < MIN_GAIN:
                return sweep > 0
        return True

    def aggregate(self, job: AlgorithmJob, graph: AlgorithmGraph) -> AlgorithmGraph:
        return graph.contract(self.community, summed=self.summed())

    def summed(self) -> list[Property[float]]:
        """The properties that a contraction adds up."""
        return [self.volume] if self.undirected else [self.volume, self.imbalance]
