"""The Python door."""

from pregel.client.client import PregelClient
from pregel.client.result import Result
from pregel.records import Graph, Job

__all__ = ["Graph", "Job", "PregelClient", "Result"]
