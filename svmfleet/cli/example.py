"""The example table. It is simulated from the formulas below: nothing in it was measured."""

from pathlib import Path

import numpy as np

from svmfleet.storage import drafts
from svmfleet.tables.write import write_table

FILE_NAME = "simulated_reactor.csv"
TARGETS = ("yield_pct", "impurity_pct")
_ROWS = 400


def write_example(path: Path) -> None:
    """A batch reactor, A → B → C, both steps of first order. B is the product and C the impurity.

    k1 = 0.04·√catalyst·exp(5000·(1/350 − 1/T)) and k2 = 0.006·exp(7000·(1/350 − 1/T)), a minute, with T in
    kelvin. B = k1/(k2 − k1)·(exp(−k1·t) − exp(−k2·t)) and C = 1 − exp(−k1·t) − B. Each is given in per cent,
    plus normal noise with a deviation of 1. Stirring has no effect.
    """
    rng = np.random.RandomState(0)  # unlike Generator, its stream is the same in every numpy
    celsius = rng.uniform(55, 105, _ROWS).round(1)
    minutes = rng.uniform(5, 90, _ROWS).round()
    catalyst = rng.uniform(0.5, 3, _ROWS).round(2)
    stirring = rng.uniform(200, 800, _ROWS).round(-1)
    warmth = 1 / 350 - 1 / (celsius + 273.15)
    k1, k2 = 0.04 * np.sqrt(catalyst) * np.exp(5000 * warmth), 0.006 * np.exp(7000 * warmth)
    product = k1 / (k2 - k1) * (np.exp(-k1 * minutes) - np.exp(-k2 * minutes))
    impurity = 1 - np.exp(-k1 * minutes) - product
    measured = (100 * np.array([product, impurity]) + rng.normal(0, 1, (2, _ROWS))).round(2)
    features = {
        "temperature_c": celsius,
        "time_min": minutes,
        "catalyst_pct": catalyst,
        "stirring_rpm": stirring,
    }
    with drafts([path]) as (draft,):
        write_table(draft, [*features.items(), *zip(TARGETS, measured, strict=True)])
