"""The public tables that the benchmarks use, as arrays, and seeded splits of them."""

from pathlib import Path

import numpy as np
from sklearn import datasets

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


def load(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Features (rows, features) and targets (rows, targets)."""
    if name in SHIPPED:
        x, y = SHIPPED[name](return_X_y=True)
        return x, y[:, None]
    file, options = FILES[name]
    table = request_from_files(make_options({"data": data / file} | options)).data
    return table.x, table.y


def split(x: np.ndarray, y: np.ndarray, seed: int, held_out: float) -> tuple[np.ndarray, ...]:
    """Training features and targets, then the held-out ones."""
    test, train = np.split(np.random.default_rng(seed).permutation(len(x)), [int(held_out * len(x))])
    return x[train], y[train], x[test], y[test]


def friedman(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Simulated: Friedman's first problem, with ten features and noise 1."""
    x, y = datasets.make_friedman1(rows, noise=1.0, random_state=0)
    return x, y[:, None]


def rmse(predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt(((predicted.reshape(y.shape) - y) ** 2).mean(axis=0))
