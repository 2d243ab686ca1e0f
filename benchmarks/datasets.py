"""The public tables that the benchmarks use, as arrays, and seeded splits of them."""

import importlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn import datasets

from svmfleet.core.data import Dataset
from svmfleet.options.definitions import make_options
from svmfleet.options.request import request_from_files

# The file in the data folder, and its options.
FILES = {
    "airfoil": ("airfoil_self_noise.dat", {"target": "6"}),
    "ames": ("ames.csv", {"target": "Sale_Price"}),
    "andro": ("andro.arff", {"target": "31-36"}),
    "atp1d": ("atp1d.arff", {"target": "412-417"}),
    "california": ("california_housing_ageron.csv", {"target": "9", "ignore": "5,10"}),
    "ccpp": ("ccpp.txt", {}),
    "california, whole": ("california_housing_ageron.csv", {"target": "9"}),
    "churn": ("churn.csv", {"target": "churn"}),
    "college": ("college.csv", {"target": "Apps"}),
    "concrete": ("concrete.csv", {"target": "9"}),
    "default": ("default.csv", {"target": "default"}),
    "diamonds": ("diamonds.csv", {"target": "price"}),
    "edm": ("edm.arff", {"target": "17-18"}),
    "elecdemand": ("elecdemand.csv", {"target": "Demand", "features": "WorkDay,Temperature"}),
    "enb": ("enb.arff", {"target": "9-10"}),
    "glass": ("glass.csv", {"target": "type"}),
    "heart": ("heart_scale", {}),
    "housing": ("housing.data", {}),
    "hpc": ("hpc.csv", {"target": "class"}),
    "jura": ("jura.arff", {"target": "16-18"}),
    "kin40k": ("kin40k.train.csv", {"target": "y"}),
    "kin8nm": ("kin8nm.arff", {"target": "9"}),
    "meats": ("meats.csv", {"target": "fat", "ignore": "water,protein"}),
    "oes10": ("oes10.arff", {"target": "299-314"}),
    "papir": ("papir_2.arff", {"target": "33-41"}),
    "pol": ("pol.train.csv", {"target": "y"}),
    "protein": ("protein.train.csv", {"target": "y"}),
    "red wine": ("winequality-red.csv", {"target": "12", "model": "eps-svr"}),
    "scpf": ("scpf.arff", {"target": "24-26"}),
    "sf1": ("sf1.arff", {"target": "11-13", "model": "eps-svr"}),
    "slump": ("slump.arff", {"target": "8-10"}),
    "svmguide1": ("svmguide1", {}),
    "svmguide2": ("svmguide2", {"model": "svc"}),
    "svmguide3": ("svmguide3", {}),
    "white wine": ("winequality-white.csv", {"target": "12", "model": "eps-svr"}),
    "wq": ("wq.arff", {"target": "17-30"}),
}
SHIPPED = {"diabetes": datasets.load_diabetes, "digits": datasets.load_digits}


# Tables that statsmodels ships, with their targets.
STATSMODELS = {"engel": "foodexp", "fair": "affairs", "randhie": "mdvis", "star98": "NABOVE"}


def load_table(data: Path, name: str) -> Dataset:
    if name in SHIPPED:
        x, y = SHIPPED[name](return_X_y=True)
        return Dataset(x, y[:, None])
    if name in STATSMODELS:
        frame = importlib.import_module(f"statsmodels.datasets.{name}").load_pandas().data
        x = frame.drop(columns=[STATSMODELS[name], "NBELOW"], errors="ignore")
        return Dataset(x.to_numpy(float), frame[[STATSMODELS[name]]].to_numpy(float))
    file, options = FILES[name]
    return request_from_files(make_options({"data": data / file} | options)).data


def load(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Features (rows, features) and targets (rows, targets)."""
    table = load_table(data, name)
    return table.x, table.y


@dataclass(frozen=True)
class Division:
    """Rows to tune on, and others to judge by."""

    x: np.ndarray
    y: np.ndarray
    queries: np.ndarray
    truth: np.ndarray
    categorical: tuple[int, ...] = ()
    classes: bool = False

    @classmethod
    def of(
        cls, table: Dataset, seed: int, most: int, held_out: float = 0.25, targets: int | None = None
    ) -> "Division":
        x, y, queries, truth = split(table.x, table.y[:, :targets], seed, held_out)
        return cls(x[:most], y[:most], queries[:6000], truth[:6000], table.categorical, bool(table.classes))

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """For each target, the RMSE or the share of wrong classes."""
        if self.classes:
            return (predicted.reshape(self.truth.shape) != self.truth).mean(axis=0)
        return rmse(predicted, self.truth)


def split(x: np.ndarray, y: np.ndarray, seed: int, held_out: float) -> tuple[np.ndarray, ...]:
    """Training features and targets, then the held-out ones."""
    test, train = np.split(np.random.default_rng(seed).permutation(len(x)), [int(held_out * len(x))])
    return x[train], y[train], x[test], y[test]


def friedman(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Simulated: Friedman's first problem, with ten features and noise 1."""
    x, y = datasets.make_friedman1(rows, noise=1.0, random_state=0)
    return x, y[:, None]


def rmse(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt(np.nanmean((predicted.reshape(y.shape) - y) ** 2, axis=0))
