"""Identification against the gallery of a database."""
