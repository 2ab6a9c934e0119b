"""Interleaved benchmarks of Goldilex and other toolkits. `make bench` runs them."""
