"""Reads MediaWiki's dumps: `dump` those in XML, and `tables` those in SQL. Both end in `articles`."""
