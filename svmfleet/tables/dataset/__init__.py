"""From a table to the numbers that a model learns from or predicts."""
