"""Begins the search for communities from earlier ones, and changes them as little as it can.

A graph has many partitions of nearly the same quality, and a search wanders among them. So here a vertex
moves only for a clear gain. Such a search cannot mend a poor start, which is why one from nothing runs too.
"""

from dataclasses import dataclass, field

from pregel import AlgorithmJob, Vertex, VertexColumn, VertexId, step

from .local_moving import LocalMoving

INERTIA = 0.05
WORTH_STARTING_OVER = 0.05  # The search from nothing wins if its quality is higher by this share.


@dataclass(frozen=True)
class WarmStart(LocalMoving):
    start: VertexColumn[VertexId | None] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "description": "A vertex column of earlier communities to begin from",
            "former_keys": True,
            "earlier": "community",
        },
    )

    @step
    def join_earlier_community(self, vertex: Vertex[None, None]) -> None:
        """Finds the connected pieces of the earlier communities, inside each group."""
        if self.start is not None and (earlier := self.start[vertex]) is not None:
            group = self.group_of(vertex.id)
            for edge in vertex.edges:
                other = edge.target
                is_once = vertex.directed or other < vertex.id  # An undirected edge is listed twice.
                if is_once and self.start[other] == earlier and self.group_of(other) == group:
                    self.pieces.union(vertex.id, other)

    @step
    def begin_in_piece(self, vertex: Vertex[None, None]) -> None:
        self.community[vertex] = self.pieces[vertex.id]

    def search_from_start(self, job: AlgorithmJob) -> float:
        """Like `search`, it returns the quality of the communities that it leaves in `best_community`."""
        job.run(self.join_earlier_community)
        job.run(self.begin_in_piece)
        goal = self.goal.value
        self.goal.value = goal._replace(inertia=INERTIA)
        kept = self.search(job)
        self.goal.value = goal
        job.run(self.forget, keeps_communities=False)
        to_beat = kept + WORTH_STARTING_OVER * abs(kept)
        found = self.search_from_nothing(job, to_beat)
        return found if found > to_beat else kept
