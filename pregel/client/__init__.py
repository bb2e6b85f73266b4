"""The Python client."""

from pregel.client.client import PregelClient
from pregel.client.matches import Matches
from pregel.client.result import Result
from pregel.schema.records import Graph, Job

__all__ = ["Graph", "Job", "Matches", "PregelClient", "Result"]
