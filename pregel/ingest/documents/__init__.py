"""Reads the formats that describe a whole graph with its attributes. Each has a module with a `read`."""

from pregel.ingest.documents.conversion import Document, convert_documents

__all__ = ["Document", "convert_documents"]
