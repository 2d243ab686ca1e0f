"""Runs a master's tasks on threads."""
