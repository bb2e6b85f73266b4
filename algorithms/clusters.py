"""Single-linkage clustering, with a survivor and a lasting id for each cluster.

The components of the edges that count come from Afforest (Sutton, Ben-Nun and Barak, "Optimizing parallel
graph connectivity computation", 2018). Those above `max_size` are cut along a maximum spanning forest, so the
number of distinct scores does not matter.

A cluster's smallest vertex is its leader. The members that could be the survivor, or give the cluster its id,
apply to the leader, and a combiner keeps the best of them.
"""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pregel import (
    AlgorithmJob,
    BadParameter,
    Messages,
    Property,
    Rows,
    Table,
    Totals,
    Vertex,
    VertexColumn,
    VertexId,
    step,
)

from .size_limit import SizeLimit


class Candidate(NamedTuple):
    """Of two candidates, the greater wins."""

    merit: int
    minus_id: int


class Contender(NamedTuple):
    """A member that could be the survivor. Of two contenders, the greater wins."""

    survived_before: bool
    has_merit: bool
    merit: int
    minus_id: int


class Merge(NamedTuple):
    previous: VertexId
    cluster: VertexId


class Row(NamedTuple):
    cluster: VertexId
    size: int
    survivor: VertexId
    new: bool


@dataclass(frozen=True)
class Clusters(SizeLimit):
    """Groups duplicates: gives each vertex its cluster, the cluster's size, and the key of its survivor.

    Answers: Which vertices belong together?

    Cost: at most a pass over the edges; `max_size` adds up to log n over those of the clusters that it splits
    """

    keep: VertexColumn[int | None] | None = field(
        default=None,
        metadata={
            "description": "A vertex column whose greatest cell marks the survivor",
            "ordered": True,
            "needs": ("choose_survivors", "to_survivor"),
        },
    )
    previous: VertexColumn[VertexId | None] | None = field(
        default=None,
        metadata={
            "description": "A vertex column of earlier cluster ids, which clusters keep",
            "earlier": "cluster",
            "former_keys": True,
            "needs": ("count_holders", "choose_names", "holders", "to_name", "merges"),
            "adds_column": "new",
        },
    )
    survivors: VertexColumn[VertexId | None] | None = field(
        default=None,
        metadata={
            "description": "A vertex column of earlier survivors, which come before all other members",
            "earlier": "survivor",
            "former_keys": True,
            "needs": ("choose_survivors", "to_survivor"),
        },
    )

    to_survivor, to_name = Totals(int), Totals(int)  # for a leader: how far these two ids are above its own
    holders = Property(int)  # for an earlier id: one more than the members of its cluster that had it
    merges = Table(Merge)

    def contender(self, vertex: Vertex[None, Contender]) -> Contender:
        survived_before = self.survivors is not None and self.survivors[vertex] == vertex.id
        if self.keep is not None and (merit := self.keep[vertex]) is not None:
            return Contender(survived_before, True, merit, -vertex.id)
        return Contender(survived_before, False, 0, -vertex.id)

    @step(combine=max)
    def choose_survivors(self, vertex: Vertex[None, Contender], messages: Messages[Contender]) -> None:
        for best in messages:
            self.to_survivor.add(vertex.id, -best.minus_id - vertex.id)
        if vertex.superstep == 0:
            own = self.contender(vertex)
            self.found.add(own.survived_before)
            if (own.survived_before or own.has_merit) and self.clusters.size(vertex) > 1:
                vertex.send(self.clusters[vertex], own)
        vertex.vote_to_halt()

    @step(combine=operator.add)
    def count_holders(self, vertex: Vertex[None, int], messages: Messages[int]) -> None:
        """An earlier id is a candidate in the cluster that holds its vertex, even if no member had it."""
        for count in messages:
            self.holders[vertex] = 1 + count
            self.found.add(1)
        if vertex.superstep == 0 and self.previous is not None:
            earlier = self.previous[vertex]
            if earlier is not None and earlier >= 0:
                vertex.send(earlier, int(self.clusters[earlier] == self.clusters[vertex]))
        vertex.vote_to_halt()

    @step(combine=max)
    def choose_names(self, vertex: Vertex[None, Candidate], messages: Messages[Candidate]) -> None:
        for best in messages:
            self.to_name.add(vertex.id, -best.minus_id - vertex.id)
        if vertex.superstep == 0 and self.holders[vertex] and self.clusters.size(vertex) > 1:
            vertex.send(self.clusters[vertex], Candidate(self.holders[vertex], -vertex.id))
        vertex.vote_to_halt()

    def run(self, job: AlgorithmJob) -> None:
        self.find_components(job, needs_scores=self.threshold is not None or self.max_size is not None)
        if self.max_size is not None:
            self.split_large_components(job)
        if self.keep is not None or self.survivors is not None:
            job.run(self.choose_survivors)
            if self.survivors is not None and not self.found.value:
                raise BadParameter("no vertex has its own key in it, as a survivor does", "survivors")
        if self.previous is not None:
            job.run(self.count_holders)
            if not self.found.value:
                raise BadParameter(
                    "none of its cells is the key of a vertex, as a cluster's id is", "previous"
                )
            job.run(self.choose_names)

    def output(self, vertex: Vertex[None, None]) -> Row:
        leader = self.clusters[vertex]
        name = leader if self.previous is None else leader + self.to_name[leader]
        chooses = self.keep is not None or self.survivors is not None
        survivor = leader + self.to_survivor[leader] if chooses else leader
        is_new = self.previous is not None and self.previous[vertex] is None
        if self.previous is not None and self.holders[vertex] and name != vertex.id:
            self.merges.add(Merge(vertex.id, VertexId(name)))
        return Row(VertexId(name), self.clusters.size(vertex), VertexId(survivor), is_new)

    def summarize(self, rows: Rows) -> Mapping[str, Any]:
        members = np.bincount(rows["size"].data, minlength=2)  # of the clusters of each size
        sizes = np.flatnonzero(members)
        return {
            "clusters": (members[sizes] // sizes).sum(),
            "singletons": members[1],
            "largest": sizes.max(initial=0),
        }
