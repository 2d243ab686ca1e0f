"""The columns of held_out.csv: what the estimate's models predicted for rows that they had not seen."""

from typing import Any

import numpy as np

from svmfleet.model.predictions import probability_columns
from svmfleet.results.findings import Findings
from svmfleet.results.steps import lines


def held_out_columns(result: Findings) -> list[tuple[str, Any]]:
    """A forecast has a line for each step from each row. Empty without an estimate."""
    estimate, attachment = result.outcome.estimate, result.request.attachment
    if estimate is None:
        return []
    schema, numbers = attachment.schema, attachment.rows[estimate.rows]
    columns: list[tuple[str, Any]] = [("row", numbers)]
    actual, predicted = result.request.data.y[estimate.rows], estimate.predicted
    if steps := result.held_out_steps:
        ahead = np.arange(1, steps.actual.shape[2] + 1)
        columns = [("row", numbers.repeat(len(ahead))), ("steps_ahead", np.tile(ahead, len(numbers)))]
        actual, predicted = lines(steps.actual), lines(steps.predicted)

    for name, own, guessed in zip(schema.targets, actual.T, predicted.T, strict=True):
        columns += [(name, schema.decode(own)), (f"{name}_predicted", schema.decode(guessed))]
    if estimate.probabilities is not None:
        columns += probability_columns(schema, estimate.probabilities)
    return columns
