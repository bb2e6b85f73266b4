"""Starts a job's workers, takes it through its supersteps, and rolls it back when a worker is lost."""

from pregel.engine.coordinator.inline import InlineWorkers
from pregel.engine.coordinator.job import check, run
from pregel.engine.coordinator.matching import match

__all__ = ["InlineWorkers", "check", "match", "run"]
