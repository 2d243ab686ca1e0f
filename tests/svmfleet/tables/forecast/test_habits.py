"""Each kind of series gets the level and scale that suit it."""

import numpy as np
import pytest

from svmfleet.tables.read.arrays import from_arrays

T = np.arange(200)
NOISE = np.random.default_rng(0).normal(size=200)
WAVE = np.sin(T * np.pi / 6)


@pytest.mark.parametrize(
    ("series", "proportional", "steady"),
    [
        (NOISE.cumsum(), False, False),
        (5 * WAVE + NOISE, False, True),
        (50 + 2 * T + 5 * WAVE + NOISE, False, True),
        (1.03**T * (1 + WAVE / 5 + NOISE / 100), True, True),
        (np.exp((0.03 + NOISE / 20).cumsum()), True, False),
    ],
)
def test_the_level_and_the_scale(load, series, proportional, steady):
    found = load(from_arrays(series), horizon=3, season="12")
    forecast, origins = found.schema.forecast, found.history.origins
    assert (bool(forecast.proportional), bool(forecast.steady)) == (proportional, steady)
    np.testing.assert_allclose(origins.restored(found.data.y), origins.actual())
    np.testing.assert_array_equal(origins.last_value()[:, 0, 0], series[found.index - 1])
