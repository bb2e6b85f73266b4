"""Reads the formats that describe a whole graph with its attributes. Each has a module with a `read`."""

from pregel.ingest.documents.conversion import Document, converted

__all__ = ["Document", "converted"]
