"""Runs tasks on threads, for a local job or for a master."""
