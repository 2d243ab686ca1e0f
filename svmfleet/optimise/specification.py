"""A user's aims, requirements and bounds, read and checked against a model's columns."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from svmfleet.core.data import Floats
from svmfleet.core.errors import InputError
from svmfleet.optimise.design import Design
from svmfleet.tables.names import Names
from svmfleet.tables.parse.cells import category
from svmfleet.tables.parse.dates import EPOCH
from svmfleet.tables.schema import Schema
from svmfleet.tables.wording import listed, shown

Texts = str | Iterable[str]
Values = Texts | Mapping[str, Any]

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_BAND = re.compile(rf"\s*(?P<low>{_NUMBER})\s*(?:<=?|≤)(?P<name>.+?)(?:<=?|≤)\s*(?P<high>{_NUMBER})\s*")
_AT_MOST = re.compile(rf"(?P<name>.+?)(?:<=?|≤)\s*(?P<high>{_NUMBER})\s*")
_AT_LEAST = re.compile(rf"(?P<name>.+?)(?:>=?|≥)\s*(?P<low>{_NUMBER})\s*")
_FROM_TO = re.compile(rf"(?P<name>.+)=\s*(?P<low>{_NUMBER})?\s*:\s*(?P<high>{_NUMBER})?\s*")


@dataclass(frozen=True)
class Aim:
    column: int  # among the features, then the responses
    sign: float  # 1 to minimise, −1 to maximise


@dataclass(frozen=True)
class Requirement:
    name: str
    response: int
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        if self.low == -math.inf:
            return f"{self.name} <= {self.high:g}"
        if self.high == math.inf:
            return f"{self.name} >= {self.low:g}"
        return f"{self.low:g} <= {self.name} <= {self.high:g}"


@dataclass
class Specification:
    """It starts as the training ranges, and each method takes in one of the user's options."""

    schema: Schema
    responses: tuple[str, ...]
    design: Design
    aims: list[Aim] = field(default_factory=list)
    requirements: dict[int, Requirement] = field(default_factory=dict)  # by response
    notes: list[str] = field(default_factory=list)
    low: Floats = field(init=False)  # of each feature; the same as `high` where it is fixed
    high: Floats = field(init=False)

    def __post_init__(self) -> None:
        self.low, self.high = self.design.low.copy(), self.design.high.copy()
        self._features = self.schema.features
        self._names = Names((*self._features, *self.responses))

    def aim(self, names: Texts, option: str, sign: float) -> None:
        for argument in _texts(names):
            for name in [argument] if self._names.find(argument) is not None else argument.split(","):
                column = self._column(name, option)
                self._check_number(column, option)
                if any(aim.column == column for aim in self.aims):
                    raise InputError(f"{shown(name)} is given as an aim twice.")
                self.aims.append(Aim(column, sign))

    def require(self, texts: Texts) -> None:
        for text in _texts(texts):
            name, low, high = _limits(text, "--require")
            column = self._column(name, "--require")
            if column < len(self._features):
                self._bound(column, low, high, "--require")
                continue
            response = column - len(self._features)
            before = self.requirements.get(response, Requirement(self.responses[response], response))
            both = Requirement(before.name, response, max(low, before.low), min(high, before.high))
            if both.low >= both.high:
                raise InputError(f"--require: {both} leaves no room. Give a band, with its lower end first.")
            self.requirements[response] = both

    def bound(self, ranges: Values) -> None:
        if isinstance(ranges, Mapping):
            limits = [(str(name), *_pair(name, ends)) for name, ends in ranges.items()]
        else:
            limits = [_limits(text, "--range") for text in _texts(ranges)]
        for name, low, high in limits:
            self._bound(self._feature(name, "--range"), low, high, "--range")

    def fix(self, values: Values) -> None:
        for name, given in (
            values.items() if isinstance(values, Mapping) else map(self._split, _texts(values))
        ):
            column = self._feature(str(name), "--fix")
            value = self._encoded(column, given)
            if not self.design.low[column] <= value <= self.design.high[column]:
                raise InputError(f"--fix: {given} is outside the training data, where {self._span(column)}.")
            if not self.low[column] <= value <= self.high[column]:
                raise InputError(f"--fix: {name} = {given} contradicts another option on that column.")
            self.low[column] = self.high[column] = value

    def decoded(self, column: int, value: float) -> Any:
        """A feature's value as the user writes it."""
        if column in self.schema.categories:
            return self.schema.categories[column][int(value)]
        if self.schema.inputs[column].date:
            return EPOCH + timedelta(seconds=value)
        return int(value) if self.design.step[column] and float(value).is_integer() else float(value)

    def _encoded(self, column: int, given: Any) -> float:
        name = self._features[column]
        if (labels := self.schema.categories.get(column)) is not None:
            for spelling in given, str(given).strip(), category(given):
                if spelling in labels:
                    return labels.index(spelling)
            raise InputError(f"--fix: {name} has no category {shown(given)}. It has {listed(labels, 30)}.")
        dated = self.schema.inputs[column].date
        try:
            if dated:
                return (datetime.fromisoformat(str(given)) - EPOCH).total_seconds()
            return float(given)
        except (TypeError, ValueError):
            wanted = "a date such as 2024-05-31" if dated else "a number such as 2.5"
            raise InputError(f"--fix: {name} takes {wanted}, not {shown(given)}.") from None

    def _bound(self, column: int, low: float, high: float, option: str) -> None:
        self._check_number(column, option)
        name, design = self._features[column], self.design
        if low > high:
            raise InputError(f"{option}: give the lower end of {name} first.")
        if low > design.high[column] or high < design.low[column]:
            raise InputError(f"{option}: that is outside the training data, where {self._span(column)}.")
        if -math.inf < low < design.low[column] or design.high[column] < high < math.inf:
            self.notes.append(f"The settings stay inside the training data, where {self._span(column)}.")
        low, high = max(low, self.low[column]), min(high, self.high[column])
        if step := design.step[column]:
            start = design.low[column]
            low = start + step * math.ceil((low - start) / step - 1e-9)
            high = start + step * math.floor((high - start) / step + 1e-9)
        if low > high:
            raise InputError(f"{option}: that leaves none of the values that {name} takes.")
        self.low[column], self.high[column] = low, high

    def _span(self, column: int) -> str:
        low, high = (self.decoded(column, ends[column]) for ends in (self.design.low, self.design.high))
        return f"{self._features[column]} runs from {low} to {high}"

    def _split(self, text: str) -> tuple[str, str]:
        """A name or a category may itself hold an equals sign."""
        parts = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not parts:
            raise InputError(f"--fix takes COLUMN=VALUE, not {shown(text)}.")
        return next((part for part in parts if self._names.find(part[0]) is not None), parts[0])

    def _column(self, name: str, option: str) -> int:
        if (column := self._names.find(name)) is None:
            advice = self._names.suggestion(name) or f"It has {listed(self._names.names, 30)}."
            raise InputError(f"{option}: the model has no column {shown(name)}. {advice}")
        return column

    def _feature(self, name: str, option: str) -> int:
        if (column := self._column(name, option)) >= len(self._features):
            raise InputError(f"{option} is for features, and {shown(name)} is predicted. Use --require.")
        return column

    def _check_number(self, column: int, option: str) -> None:
        if column in self.schema.categories:
            raise InputError(f"{option}: {self._features[column]} holds categories. --fix chooses one.")


def _texts(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else [str(text) for text in texts]


def _limits(text: str, option: str) -> tuple[str, float, float]:
    for form in _BAND, _FROM_TO, _AT_MOST, _AT_LEAST:
        if match := form.fullmatch(text):
            ends = match.groupdict()
            return match["name"], float(ends.get("low") or "-inf"), float(ends.get("high") or "inf")
    raise InputError(
        f'{option} takes "COLUMN<=4", "COLUMN>=2.5" or COLUMN=2.5:4, not {shown(text)}.'
        " For one value, give a band around it. A shell needs the quotes."
    )


def _pair(name: str, ends: Any) -> tuple[float, float]:
    try:
        low, high = ends
        low, high = -math.inf if low is None else float(low), math.inf if high is None else float(high)
    except (TypeError, ValueError):
        low = high = math.nan
    if math.isnan(low) or math.isnan(high):
        raise InputError(f"range: {name} takes a pair (low, high), not {shown(ends)}.")
    return low, high
