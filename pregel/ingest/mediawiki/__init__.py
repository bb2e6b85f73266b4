"""Reads MediaWiki's XML dumps. A link passes through pages, wikitext and targets, which mapper joins."""
