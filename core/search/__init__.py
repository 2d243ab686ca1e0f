"""The search space, and one module a strategy."""
