"""Columns' roles, the task, dates, and what the user is told."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec import structs
from scipy import sparse
from sklearn.datasets import load_diabetes, load_iris

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.parse.dates import read_dates
from svmfleet.tables.read.arrays import from_arrays

RNG = np.random.default_rng(0)
A, B, Y = RNG.normal(size=(3, 30))


def table(**columns):
    return pd.DataFrame({"a": A, "b": B, "y": Y} | columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("Strength  (mpa, dry)", ["strength (MPa, dry)"]),
        ("y,1", ["y", "a"]),
        (("y", "B"), ["y", "b"]),
        ("5-6", ["2", "c d"]),
        ("2", ["2"]),
        ("C_D", ["c d"]),
    ],
)
def test_columns_are_named_in_many_ways(load, target, expected):
    content = table(**{"strength (MPa, dry)": A * 2, "2": B * 2, "c d": Y * 2})
    assert list(load(content, target=target).schema.targets) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"--target\. The columns are:\n +1  a\n +2  b"),
        ({"target": "presure"}, "no column 'presure'. Did you mean 'pressure'"),
        ({"target": "9"}, "no column '9'. The columns are"),
        ({"target": "y", "features": "1-3"}, "'y' is a target"),
        ({"target": "y", "weight": "a,b"}, "takes one column"),
        ({"target": "y", "weight": "a"}, "Row 3, column 'a': .* is negative"),
        ({"target": "y", "ignore": "a,b,pressure"}, "No column is left"),
        ({"target": "y", "known_ahead": "a"}, "Give --horizon"),
        ({"target": "y", "horizon": 2, "fold_column": "a"}, "forward in time"),
        ({"target": "y", "fold_column": "a", "group": "b"}, "cannot go with"),
    ],
)
def test_a_wrong_option_gets_a_message(load, options, message):
    with pytest.raises(InputError, match=message):
        load(table(pressure=A * 2), **options)


def test_folds_groups_weights_and_times_are_features_only_if_listed(load):
    content = table(w=np.abs(A), site=["n", "s"] * 15, day=[7, 7, 3] * 10)
    found = load(content, target="y", weight="w", group="site,day")
    assert found.schema.features == ("a", "b")
    assert "unless --features lists them: site, day." in found.summary[-1]
    assert found.data.group[:6].tolist() == [1, 3, 0, 3, 1, 2]
    np.testing.assert_array_equal(found.data.weight, np.abs(A))
    found = load(content, target="y", time_column="day", features="day,a")
    assert found.schema.features == ("a", "day")
    assert found.data.time[:3].tolist() == [1, 1, 0]
    assert load(content, target="y", fold_column="site").data.fold[:2].tolist() == [0, 1]


def test_long_identifiers_stay_apart(load):
    assert load(table(g=[10**17, 10**17 + 1] * 15), target="y", group="g").data.group[:2].tolist() == [0, 1]


def test_a_blank_group_is_an_error(load):
    with pytest.raises(InputError, match="Row 31, column 'g': the cell is blank"):
        load(table(g=["p"] * 29 + [None]), target="y", group="g")


def test_weight_zero_is_the_same_as_leaving_the_row_out(load):
    content = table(y=["rare"] + ["p", "q"] * 14 + ["p"], c=["odd"] + ["u"] * 29, w=[0] + [1] * 29)
    header, _, *rest = content.splitlines()
    weighed, without = (load(text, target="y", weight="w") for text in (content, "\n".join([header, *rest])))
    assert weighed.data.digest == without.data.digest
    assert weighed.schema == without.schema


def test_a_row_with_one_blank_target_serves_the_others(load):
    found = load(table(y=[None, None, *Y[2:]], z=[None, *Y[1:]]), target="y,z")
    assert found.rows[0] == 3
    np.testing.assert_array_equal(found.data.y[0], [np.nan, Y[1]])
    assert "Left out 1 row with no target: 2." in found.summary


@pytest.mark.parametrize(
    ("y", "options", "classes"),
    [
        (["none", "Na", "-"] * 10, {}, ("-", "Na", "none")),
        ([1, -1] * 15, {}, (-1, 1)),
        (["007", "010"] * 15, {}, ("007", "010")),
        ([0.5, 1.5] * 15, {}, (0.5, 1.5)),
        ([10, 9, 2] * 10, {"task": "classes"}, (2, 9, 10)),
        (["1", "2", "3+"] * 10, {"categorical": "y"}, (1, 2, "3+")),
        ([1, 2, 3] * 10, {"task": "regression"}, ()),
        ([1, 2, 3.5] * 10, {}, ()),
        (list(range(30)), {}, ()),
        ([4] * 30, {}, ()),
    ],
)
def test_the_target_decides_the_task(load, y, options, classes):
    found = load(table(y=y), target="y", **options)
    assert (found.data.classes, found.schema.classes) == (len(classes), classes)
    assert list(map(str, found.schema.decode(found.data.y[:, 0]))) == [
        str(v if classes else v * 1.0) for v in y
    ]


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        ([1, 2, 3] * 10, None, "could be classes or amounts"),
        (["p"] * 30, None, "only the class 'p'"),
        (["p", "q"] * 15, "regression", "'p' is not a number. Classes need --task classes"),
        ([0, 1] * 14 + [0, "l"], "classes", "Row 31, column 'y': 'l' is not a number"),
        (Y, "classes", "another class in most rows"),
        ([None] * 30, None, "no values"),
    ],
)
def test_an_unclear_task_gets_a_message(load, y, task, message):
    with pytest.raises(InputError, match=message):
        load(table(y=y), task, target="y")


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("n", range(1, 31), "a row number"),
        ("Sample ID", RNG.permutation(500)[:30], "a row number"),
        ("name", [f"s{min(i, 28)}" for i in range(30)], "text that differs in 29 of 30 rows"),
        ("when", pd.date_range("2024-01-01", periods=30), "dates, which --time-column can use"),
    ],
)
def test_a_column_that_only_names_rows_is_left_out_unless_listed(load, name, values, reason):
    found = load(table(**{name: values}), target="y")
    assert found.schema.features == ("a", "b")
    assert f"Left out of the features: {name} ({reason})." in found.summary
    assert load(table(**{name: values}), target="y", features=name).schema.features == (name,)


def test_whole_measurements_are_not_taken_for_row_numbers(load):
    assert (
        load(table(acid=RNG.permutation(500)[:30], year=range(1990, 2020)), target="y").data.x.shape[1] == 4
    )
    assert load(from_arrays(np.c_[np.arange(30), A], Y)).data.x.shape[1] == 2
    headerless = "".join(f"{20 - i * 7 % 11},{A[i]},{Y[i]}\n" for i in range(11))
    assert load(headerless).data.x.shape[1] == 2


def test_too_many_categories_are_refused(load, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "categories", 2)
    with pytest.raises(InputError, match="'c' has 3 categories"):
        load(table(c=["p", "q", "r"] * 10), target="y")


@pytest.mark.parametrize(
    ("columns", "hint"),
    [
        ({"twin": 3 - 2 * Y + A / 10}, "twin nearly equals the target y"),
        ({"y": ["p", "q", "r"] * 10, "code": ["k", "j", "l"] * 10}, "code nearly equals the target y"),
        ({"batch": [f"b{i // 3}" for i in range(30)]}, "Each value of batch has a few rows"),
        ({"y": np.sin(np.arange(30) / 4)}, "follows the order of the rows"),
        ({"y": [1.5] * 30}, "nothing to learn about y"),
        ({name: np.repeat(B[i : i + 15], 2) for i, name in enumerate("bcd")}, "from another in a alone"),
        ({"y": [-999, *Y[:28], -999]}, "Far from all other values: -999 in y."),
        ({"gene": ["Aa", "AA"] * 15}, "'AA' and 'Aa' count as different"),
    ],
)
def test_hints(load, columns, hint):
    (found,) = load(table(**columns), target="y").hints
    assert hint in found


def test_sound_tables_get_no_hints(load):
    assert load(from_arrays(*load_diabetes(return_X_y=True))).hints == ()
    assert load(from_arrays(*load_iris(return_X_y=True)), "classes").hints == ()
    assert load(table(y=np.sin(np.arange(30) / 4), t=range(30)), target="y", time_column="t").hints == ()


MOMENTS = pd.to_datetime(["2023-12-25 09:05", "2024-01-02 00:00", "2024-11-03 17:30"])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"),
        *("%Y-%m", "%m/%Y", "%b %Y", "%Y年%m月%d日", "%a, %d %b %Y", "%Y-%m-%d %H:%M", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M:%S+05:30"),
    ],
)
def test_dates_agree_with_pandas(read, spelling):
    texts = MOMENTS.strftime(spelling)
    expected = pd.to_datetime(texts, format=spelling.replace("+05:30", "%z"), utc=True)
    found = read_dates(read(pd.DataFrame({"t": texts, "y": [1, 2, 4]}).to_csv(index=False)), 0)
    assert found.tolist() == [moment.timestamp() for moment in expected]


@pytest.mark.parametrize(
    ("times", "options", "expected"),
    [
        (["01/02/2024", "02/01/2024"], {"date_order": "dmy"}, [1, 0]),
        (["01/02/2024", "02/01/2024"], {"date_order": "mdy"}, [0, 1]),
        (["01.02.2024", "02.01.2024"], {}, [1, 0]),
        (["2024 Q1", "2023-Q4"], {}, [1, 0]),
        (["9:15", "10:00"], {}, [0, 1]),
        (["01/02/2024", "02/01/2024"], {}, "could start with the day or the month"),
        (["13/02/2024", "02/13/2024"], {}, "Row 3, column 't': '02/13/2024' is not a date"),
        (["2024-02-30", "2024-03-01"], {}, "'2024-02-30' is not a date"),
        (["2024-02-03", "soon"], {}, "'soon' is not a date"),
        (["23:00", "01:00"], {}, "Add the dates"),
        (["13/01/01", "13/01/60"], {}, "century"),
    ],
)
def test_unclear_dates(load, times, options, expected):
    content = f"t,a,y\n{times[0]},1,2.5\n{times[1]},2,3.5\n"
    if isinstance(expected, list):
        assert load(content, target="y", time_column="t", **options).data.time.tolist() == expected
    else:
        with pytest.raises(InputError, match=expected):
            load(content, target="y", time_column="t", **options)


def test_frames_give_what_their_file_gives(load):
    columns = {
        "a": [None, *A[1:].tolist()],
        "n": [None, *range(100, 129)],
        "kind": ["p", None, "q"] * 10,
        "on": [True, False] * 15,
        "t": pd.date_range("2024-01-01", periods=30)[::-1].to_pydatetime().tolist(),
        "y": Y.tolist(),
    }
    frame = pd.DataFrame(columns)
    expected = load(frame.to_csv(index=False), target="y", time_column="t")
    for source in (frame, frame.convert_dtypes(), frame.astype({"kind": "category"}), pl.DataFrame(columns)):
        found = load(from_arrays(source), target="y", time_column="t")
        assert structs.replace(found.schema, notation=expected.schema.notation) == expected.schema
        assert found.schema.notation.columns == expected.schema.notation.columns
        np.testing.assert_array_equal(found.data.x, expected.data.x)
        np.testing.assert_array_equal(found.data.time, expected.data.time)


def test_arrays_of_every_kind(load):
    x = np.c_[A, B]
    for source in (
        x,
        x.tolist(),
        np.asfortranarray(x),
        sparse.csr_array(x),
        pd.DataFrame(x),
        x.astype(object),
    ):
        found = load(from_arrays(source, Y, weight=np.ones(30), fold=["p", "q"] * 15))
        assert found.schema.columns == ("x1", "x2", "y")
        np.testing.assert_array_equal(found.data.x, x)
    assert np.isnan(load(from_arrays(np.ma.masked_greater(x, 1), Y)).data.x).sum() == (x > 1).sum()


@pytest.mark.parametrize("labels", [[True, False], [2, 10], [2.0, 10.0], ["2", "10"], ["NA", "EU"]])
def test_python_labels_keep_their_type(load, labels):
    y = np.array(labels * 15)
    found = load(from_arrays(A, y))
    decoded = found.schema.decode(found.data.y[:, 0])
    assert decoded.dtype == y.dtype
    assert decoded.tolist() == y.tolist()


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (A, Y[:5], "X has 30 rows, but y has 5"),
        (A, None, "Give y"),
        (A[:, None, None], Y, "3 dimensions"),
        ([[1, 2], [3]], [1, 2], "not all of one length"),
        (A * 1j, Y, "complex"),
        (np.r_[A[:29], np.inf], Y, "Row 30, column 'x1': 'inf' is infinite"),
        (pd.DataFrame({"a": A, "t": Y}), pd.Series(Y, name="t"), "also a column of X"),
    ],
)
def test_bad_arrays_get_a_message(load, x, y, message):
    with pytest.raises(InputError, match=message):
        load(from_arrays(x, y))
