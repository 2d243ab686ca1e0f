"""The genetic algorithm on islands."""
