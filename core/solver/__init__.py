"""The one quadratic programme behind every model, and the kernel rows that feed it."""
