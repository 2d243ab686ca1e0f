"""The parameters that a search may vary: their limits, their default ranges and their symbols.

Ranges are for standardised targets, with gamma in units of 1 ÷ the features' total variance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    symbol: str = ""  # in the report, where the name will not do
    legal: Callable[[float], bool] = lambda value: value > 0
    wanted: str = "above 0"  # the legal values, in words
    integer: bool = False
    typed_log: bool = True  # whether a range that the user types is logarithmic, unless they say
    # The default range, or list of values:
    low: float = 0.0
    high: float = 0.0
    log: bool = True
    values: tuple[float, ...] = ()
    open_ended: bool = True  # a best value at an end of the range hints at better ones beyond
    wider: tuple[float, float] = (1, 1)  # the factors by which auto may go below and above it

    def within(self, low: float, high: float, log: bool = True) -> "Parameter":
        """With another default range."""
        return replace(self, low=low, high=high, log=log)


C = Parameter(name="C", low=0.25, high=1024, wider=(16, 1))
GAMMA = Parameter(name="gamma", symbol="γ", low=1 / 64, high=16, wider=(64, 16))
EPSILON = Parameter(
    name="epsilon",
    symbol="ε",
    legal=lambda value: value >= 0,
    wanted="0 or more",
    low=0.005,
    high=0.5,
    wider=(8, 2),
)
_SHARE = Parameter(name="", typed_log=False, log=False, open_ended=False)
NU = replace(
    _SHARE,
    name="nu",
    symbol="ν",
    legal=lambda value: 0 < value <= 1,
    wanted="above 0 and at most 1",
    low=0.1,
    high=0.9,
)
DEGREE = Parameter(
    name="degree",
    legal=lambda value: value in range(1, 21),
    wanted="a whole number from 1 to 20",
    integer=True,
    typed_log=False,
    low=2,
    high=4,
    log=False,
)
COEF0 = Parameter(
    name="coef0", legal=lambda value: True, wanted="a finite number", typed_log=False, low=0.25, high=4
)
WIDTH = Parameter(
    name="width", open_ended=False
)  # stands for one axis a feature, and only if the user gives it
OLDEST_WEIGHT = replace(
    _SHARE,
    name="oldest_weight",
    symbol="oldest weight",
    legal=lambda value: 0 <= value <= 1,
    wanted="from 0 to 1",
    high=1,
)
WEIGHT_POWER = replace(_SHARE, name="weight_power", symbol="weight power", low=0.25, high=4, log=True)
TUBE_POWER = replace(
    _SHARE,
    name="tube_power",
    symbol="tube power",
    legal=EPSILON.legal,
    wanted=EPSILON.wanted,
    values=(0, 1, 4),
    log=True,
)

# Those that are fields of a Candidate. A kernel may bring more: see `kernels.parameter_table`.
COMMON = C, GAMMA, EPSILON, NU, DEGREE, COEF0, WIDTH, OLDEST_WEIGHT, WEIGHT_POWER, TUBE_POWER
