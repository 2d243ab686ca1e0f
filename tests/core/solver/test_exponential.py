import numpy as np
import pytest
from inline import fit, table

from svmfleet.core.data import Dataset
from svmfleet.core.kernels import FAR, decay
from svmfleet.core.solver.exponential import fast_decay


@pytest.mark.parametrize("function", [decay, fast_decay])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rate", [1e-6, 0.3, 1e6])
def test_it_is_the_exponential_to_rounding(function, dtype, rate):
    exponents = np.append(80 * np.random.default_rng(0).random(1000) ** 4, [0, -1e-9, np.inf])
    values = (exponents / rate).astype(dtype)
    expected = np.exp(-(values.astype(np.float64) * rate).clip(0, FAR))
    function(values, rate)
    assert values == pytest.approx(expected, rel=0, abs=2 * float(np.finfo(dtype).eps))
    assert values[-3:-1].tolist() == [1, 1] and values.min() >= np.finfo(dtype).tiny


@pytest.mark.parametrize("kernel", ["rbf", "matern"])
def test_many_rows_are_predicted_as_a_few_are(kernel, monkeypatch):
    x, y = table(0)
    expansion = fit(Dataset(x, y), kernel=kernel, gamma=0.3)
    few = expansion.values(x)
    monkeypatch.setattr("svmfleet.core.model._WORTH_LOADING", 0)
    assert expansion.values(x) == pytest.approx(few, rel=0, abs=1e-12)
