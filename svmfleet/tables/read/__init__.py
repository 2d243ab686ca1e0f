"""From a file or an array to a table of cells."""
