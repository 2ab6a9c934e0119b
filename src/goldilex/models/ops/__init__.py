"""Tuned kernels. Each computes the same function as a standard torch operator."""
