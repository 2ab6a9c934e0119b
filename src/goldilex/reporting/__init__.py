"""Figures, and reports in HTML, Markdown, JSON, CSV and LaTeX."""
