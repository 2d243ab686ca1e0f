"""`kernels.decay`, compiled. Without AVX-512, numpy's exponential is several times slower than this."""

import math

import numpy as np

from svmfleet.core.compiled import compiled
from svmfleet.core.kernels import FAR, Tile

_LOG_2 = math.log(2)
_SERIES = np.array([_LOG_2**power / math.factorial(power) for power in range(13)])  # of 2^t


@compiled
def fast_decay(values: Tile, rate: float) -> None:
    """exp(−x) is 2^−whole × 2^t with |t| ≤ ½. The first is made from its bits, the second from its series."""
    real = values.dtype.type
    degree = 7 if np.finfo(values.dtype).bits == 32 else 12  # the next term is below the rounding
    factor, far = real(rate / _LOG_2), real(FAR / _LOG_2)
    for k in range(values.size):
        halvings = values[k] * factor
        halvings = halvings if halvings < far else far
        halvings = halvings if halvings > 0 else real(0)
        whole = np.int32(halvings + real(0.5))
        t, total = real(whole) - halvings, real(_SERIES[degree])
        for power in range(degree - 1, -1, -1):
            total = total * t + real(_SERIES[power])
        values[k] = total * np.int32(np.int32(127 - whole) << 23).view(np.float32)
