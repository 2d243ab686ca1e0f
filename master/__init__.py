"""Drives jobs: the scheduler, the journal, the server and its client."""
