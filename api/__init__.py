"""The REST API. It is installed as pregel.api."""
