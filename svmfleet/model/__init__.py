"""A tuned model as users hold it, and its file."""
