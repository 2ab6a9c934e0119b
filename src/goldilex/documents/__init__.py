"""Translating the text of a document, and keeping everything else in it."""
