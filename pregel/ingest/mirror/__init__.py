"""Gets a wiki's dump from Wikimedia's server or a mirror of it."""
