"""The one job service behind every door."""
