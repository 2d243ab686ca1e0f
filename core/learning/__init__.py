"""Kernels that are learned from the data."""
