"""Finds the best support-vector model for a table."""
