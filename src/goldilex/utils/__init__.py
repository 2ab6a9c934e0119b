"""Errors, file I/O, language codes, process pools and Git."""
