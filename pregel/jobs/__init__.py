"""The one job service behind every interface."""
