"""Downloading, reading and cleaning parallel corpora."""
