"""The REST door. It is installed as pregel.api."""
