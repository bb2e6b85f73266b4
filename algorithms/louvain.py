"""Blondel, Guillaume, Lambiotte and Lefebvre, "Fast unfolding of communities in large networks" (2008).

Vertices move to the neighbouring community that gains the most modularity. Then each community is contracted
into one vertex, and those move in turn, until the graph shrinks no more. A second pass repeats this from
the original vertices, which start in the communities that the first pass found.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from pregel import AlgorithmJob, Rows, Vertex, VertexColumn, VertexId, step

from .community_names import Naming
from .local_moving import NO_GROUP, Goal
from .subdivision import Subdivision


@dataclass(frozen=True)
class Louvain(Naming, Subdivision):
    """Communities of high modularity, each named after its member with the most edges.

    Answers: Which vertices belong together?

    Cost: about ten passes over the edges, and memory for two copies of them
    """

    resolution: float = field(
        default=1.0, metadata={"ge": 0, "description": "A higher value gives smaller communities"}
    )
    objective: Literal["modularity", "cpm"] = field(
        default="modularity",
        kw_only=True,
        metadata={"description": "What to maximise. The constant Potts model has no resolution limit"},
    )
    within: VertexColumn[VertexId | None] | None = field(
        default=None,
        kw_only=True,
        metadata={
            "description": "A vertex column. Each of its groups is divided as if it were the whole graph",
            "labels": True,
        },
    )
    max_size: int | None = field(
        default=None,
        kw_only=True,
        metadata={"ge": 1, "description": "A community with more vertices than this is divided again"},
    )
    undirected: bool = field(  # type: ignore[misc]
        default=True,
        kw_only=True,
        metadata={
            "description": "If false, every edge counts, and a directed graph gets directed modularity"
        },
    )

    @step
    def read_groups(self, vertex: Vertex[None, None]) -> None:
        if self.within is not None:
            group = self.within[vertex]
            self.group.set(vertex.id, NO_GROUP if group is None else group)

    def run(self, job: AlgorithmJob) -> None:
        goal = Goal(self.objective == "cpm", self.resolution, has_groups=self.within is not None)
        self.goal.value = goal
        if goal.has_groups:
            job.run(self.read_groups)
        quality = self.search_from_nothing(job) if self.start is None else self.search_from_start(job)
        if self.max_size is not None:
            self.limit_sizes(job, self.max_size)
        if self.max_size is not None or goal.has_groups:
            quality = self.measure(job, goal._replace(has_groups=False))
        job.summary[self.objective] = quality
        job.run(self.choose_name)
        if self.levels:
            job.run(self.add_level)
            for _ in self.divisions(job, limit=1):
                job.run(self.choose_name)
                job.run(self.add_level)

    def measure(self, job: AlgorithmJob, goal: Goal) -> float:
        """The quality of the best communities by another goal than the one that found them."""
        self.goal.value = goal
        self.weigh(job, is_first_pass=False)
        job.contract(self.best_community, summed=self.summed()).run(self.measure_quality)
        return self.quality.value

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        sizes = np.bincount(rows["community"].compressed())
        return {"communities": np.count_nonzero(sizes), "largest": sizes.max()}
