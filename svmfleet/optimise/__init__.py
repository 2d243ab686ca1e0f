"""The settings of the features that meet a specification, found on a tuned model."""
