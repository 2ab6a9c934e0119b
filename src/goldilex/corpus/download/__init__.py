"""Downloading and caching the files that a corpus manifest lists."""
