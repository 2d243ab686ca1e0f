"""Where a job's tasks run without a fleet."""
