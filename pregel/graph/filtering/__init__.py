"""Filters: SQL expressions that users write, which each vertex or edge passes or fails."""

from pregel.graph.filtering.evaluation import Filter, optional_filter, passing_vertices

__all__ = ["Filter", "optional_filter", "passing_vertices"]
