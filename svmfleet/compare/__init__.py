"""Searches, kernels, models or criteria side by side."""
