"""Options, from every source, and the job that follows from them."""

import numpy as np
import pytest

from svmfleet import InputError
from svmfleet.core.candidate import Preprocessing
from svmfleet.core.kernels import KERNELS
from svmfleet.core.metrics import METRICS
from svmfleet.core.search.registry import SEARCHES
from svmfleet.core.search.space import Axis
from svmfleet.options.definitions import describe, make_options
from svmfleet.options.jobfile import job_file_text, with_job_file
from svmfleet.options.params import parse_params
from svmfleet.options.request import make_job
from svmfleet.options.units import parse_duration, parse_size


@pytest.mark.parametrize(
    ("name", "given", "axis"),
    [
        ("C", "0.25, 1,4,1", Axis("C", values=(0.25, 1, 4))),
        ("c", 2.0, Axis("C", values=(2,))),
        ("C", "0.01:1000", Axis("C", 0.01, 1000, True)),
        ("C", "1:1001:11:linear", Axis("C", 1, 1001, False, 11)),
        ("gamma", "2:2", Axis("gamma", values=(2,))),
        ("epsilon", 0.0, Axis("epsilon", values=(0,))),
        ("epsilon", "0:1:5", Axis("epsilon", 0, 1, False, 5)),
        ("nu", "0.1:1", Axis("nu", 0.1, 1, False)),
        ("nu", "0.1:1:log", Axis("nu", 0.1, 1, True)),
        ("degree", "2:5", Axis("degree", 2, 5, False)),
        ("coef0", "-1:1", Axis("coef0", -1, 1, False)),
        ("weight-power", "1:4", Axis("weight_power", 1, 4, False)),
        ("width", "0.1:10", Axis("width", 0.1, 10, True)),
    ],
)
def test_a_parameter_becomes_an_axis(name, given, axis):
    assert parse_params({name: given}) == (axis,)


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("C", "10:1", "is empty"),
        ("C", "", "is empty"),
        ("C", (), "is empty"),
        ("C", "1:10:0", "too few steps"),
        ("C", "1:10:1", "too few steps"),
        ("C", "1:", "not a range"),
        ("C", "1:10:cubic", "not a range"),
        ("C", "0:10", "above 0"),
        ("C", "1,x", "must be a number"),
        ("C", "nan", "above 0"),
        ("C", "1:inf", "above 0"),
        ("epsilon", "0:1:log", "cannot be logarithmic"),
        ("nu", 1.5, "at most 1"),
        ("degree", 2.5, "whole number"),
        ("cost", 1.0, "no parameter 'cost'"),
    ],
)
def test_an_illegal_parameter_names_its_cause(name, given, cause):
    with pytest.raises(InputError, match=cause):
        parse_params({name: given})


def test_the_order_of_the_parameters_does_not_change_the_job():
    assert parse_params({"gamma": 1.0, "C": 2.0}) == parse_params({"C": 2.0, "gamma": 1.0})


def test_sizes_and_durations():
    assert [parse_size(size) for size in ("4G", "1.5 GiB", "512mb", 1000)] == [2**32, 3 * 2**29, 2**29, 1000]
    assert [parse_duration(time) for time in ("10m", "2h", "90", 0.5)] == [600, 7200, 90, 0.5]
    for bad in ("", "0", "-1", "4X", "nan", "1e999", float("inf")):
        with pytest.raises(InputError, match="is not a duration"):
            parse_duration(bad)


def test_python_values_need_no_wrapping(tmp_path):
    given = {"target": "a", "ignore": [3, "b"], "lags": range(1, 3), "seed": np.int64(4), "test": tmp_path}
    options = make_options(given | {"params": {"C": np.logspace(0, 1, 2), "gamma": 1}, "kernel": None})
    assert (options.target, options.ignore, options.lags) == (("a",), ("3", "b"), ("1", "2"))
    assert (options.seed, options.test, options.params) == (4, str(tmp_path), {"C": (1, 10), "gamma": 1})


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"kernal": "rbf"}, "Did you mean 'kernel'"),
        ({"folds": 1}, "folds cannot be 1"),
        ({"effort": "huge"}, "Choose from .*thorough"),
        ({"pca": 2.5}, "whole number"),
        ({"pca": float("nan")}, "pca cannot be"),
        ({"scale_x": "minmax:1:0"}, "LOW under HIGH"),
        ({"time_limit": "soon"}, "not a duration"),
    ],
)
def test_an_illegal_option_names_its_cause(values, cause):
    with pytest.raises(InputError, match=cause):
        make_job(make_options(values), classes=False)


def test_what_the_user_leaves_open_stays_open():
    job = make_job(make_options({}), classes=True, least_gap=3)
    assert (job.kernel, job.outputs, job.preprocessing, job.metric, job.gap) == (
        None,
        None,
        None,
        "accuracy",
        3,
    )
    job = make_job(make_options({"scale_x": "minmax:0.1:0.9", "pca": 7, "effort": "quick"}), classes=False)
    assert job.preprocessing == Preprocessing("minmax", 0.1, 0.9, pca=7)
    assert not job.estimate
    assert make_job(make_options({"effort": "quick", "estimate": True}), classes=False).estimate


OFFERED = [name for name, metric in METRICS.items() if metric.offered]


@pytest.mark.parametrize(
    ("option", "names"), [("kernel", KERNELS), ("metric", OFFERED), ("search", SEARCHES)]
)
def test_the_help_names_every_choice(option, names):
    assert set(names) <= set(
        describe()[option].help.replace(",", " ").replace(".", " ").replace(";", " ").split()
    )


def test_a_job_file_round_trips(tmp_path):
    values = {"data": tmp_path / "数据.csv", "target": ['a "b"', "c,d"], "format": "text", "header_row": 0}
    options = make_options(values | {"params": {"C": [1, 2], "nu": "0.1:1"}, "settings": {"islands": 2}})
    (tmp_path / "job.toml").write_text(job_file_text(options), "utf-8")
    assert with_job_file(tmp_path / "job.toml", {}) == options


def test_given_values_override_a_job_file_whose_paths_follow_it(tmp_path):
    file = tmp_path / "job.toml"
    file.write_text('data = "d.csv"\ntime-limit = 5\nseed = 3\nrecency = true\n[params]\nC = 1\ngamma = 2\n')
    options = with_job_file(file, {"seed": 0, "recency": False, "params": {"C": "4"}, "folds": None})
    assert (options.data, options.seed, options.recency) == (str(tmp_path / "d.csv"), 0, False)
    assert options.params == {"C": "4", "gamma": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("job_format = 2", "Upgrade"), ("seed = ", "not valid TOML"), ('token = "x"', "no option 'token'")],
)
def test_a_bad_job_file_names_its_cause(tmp_path, text, cause):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        with_job_file(tmp_path / "job.toml", {})
