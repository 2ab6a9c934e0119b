"""Metrics, significance tests and class bias: text in, numbers out."""
