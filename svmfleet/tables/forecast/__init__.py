"""Series in, an ordinary table out: a row for each origin, and a target column for each step ahead."""
