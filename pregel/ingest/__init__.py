"""Turns what users bring into a stored graph. `pipeline` is the way in."""
