"""New rows are read in the light of the training table, and none is lost or shifted."""

import contextlib
import io
import random
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

import svmfleet
from svmfleet.core.errors import InputError, Question
from svmfleet.tables.dataset.encode import encode, encode_test
from svmfleet.tables.options import ReadOptions
from svmfleet.tables.read.arrays import from_arrays
from svmfleet.tables.read.files import read_new_rows

NAN = np.nan


def lines(header, row, count=12):
    return header + "\n" + "".join(f"{row(i)}\n" for i in range(1, count + 1))


ABC = lines("a,b,c,y", lambda i: f"{i * 7 % 11}.5,{i * 5 % 13}.25,{i % 4}.5,{i * i % 9}.1")
CASES = lines("case,a,b,y", lambda i: f"s{i},{i * 7 % 11}.5,{i * 5 % 13}.25,{i * i % 9}.1")
GERMAN = lines("load\ttemp\ty", lambda i: f"{i % 8 + 1}.{i + 100}\t{i * 5 % 13},5\t{i * i % 9},1")
ONE = lines("a;y", lambda i: f"{i * 7 % 11},5;{i * i % 9},1")
MIXED = lines("a\tb\ty", lambda i: f"{i * 7 % 11}.5\t{i * 5 % 13},5\t{i * i % 9},1")
PERCENT = lines("wet,t,y", lambda i: f"{i * 7 % 11 + 9}.5%,{i * 5 % 13},{i * i % 9}.1")
WARM = lines("t,b,y", lambda i: f"{i * 7 % 11 + 20}°C,{i * 5 % 13},{i * i % 9}.1")
BANDS = lines("id,450,550,680,y", lambda i: f"s{i},.{i * 7 % 11},.{i * 5 % 13},.{i % 4},{i * i % 9}.1")
GAPPED = lines("", lambda i: f"{i * 7 % 11}.5,,{i * 5 % 13}.25,{i * i % 9}.1")


@pytest.fixture
def predict(load, tmp_path):
    def predict(training, new, how=None, **options):
        target = {} if training is GAPPED else {"target": "y"}
        schema = load(training, "regression", **target | options).schema
        (path := tmp_path / "new").write_bytes(new.encode() if isinstance(new, str) else new)
        return encode(read_new_rows(path, ReadOptions(**how or {}), schema), schema).x

    return predict


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (GERMAN, "load\ttemp\n5.500\t40\n", [[5500, 40]]),
        (GERMAN, "load;temp\n5.500;40\n", [[5500, 40]]),
        (GERMAN, 'load,temp\n"5,500",40.5\n', [[5500, 40.5]]),
        (ABC, "a;b;c\n5.500;4;1\n", [[5.5, 4, 1]]),
        (ABC, "a;b;c\n5,500;4,5;1\n", [[5.5, 4.5, 1]]),
        (MIXED, "a\tb\n5.500\t4,5\n", [[5.5, 4.5]]),
        (GERMAN, "5500,40\n", [[5500, 40]]),
        (MIXED, "1,9\n", [[1, 9]]),
        (ONE, "1,9\n2,9\n", [[1.9], [2.9]]),
        (ONE, "a\n1,9\n\n2,9\n", [[1.9], [NAN], [2.9]]),
        (PERCENT, "wet,t\n25%,4\n", [[0.25, 4]]),
        (PERCENT, "wet,t\n0.25,4\n", [[0.25, 4]]),
        (WARM, "t,b\n25 °C,4\n", [[25, 4]]),
        (WARM, "t,b\n25,4\n", [[25, 4]]),
        (ABC, "1.5,,3,5\n" * 6, [[1.5, NAN, 3]] * 6),
        (ABC, ",2,3,5\n" * 6, [[NAN, 2, 3]] * 6),
        (ABC, ",,\n1,2,3\n", [[NAN] * 3, [1, 2, 3]]),
        (ABC, ",1,2,3,4,\n", [[1, 2, 3]]),
        (GAPPED, "1.5,,3\n", [[1.5, 3]]),
        (ABC, "a,b,c\n1,2,3\n,,\n4,5,6\n,,\n", [[1, 2, 3], [NAN] * 3, [4, 5, 6]]),
        (ABC, "a,b,c\n-,-,-\n1,2,3\n", [[NAN] * 3, [1, 2, 3]]),
        (ABC, "a,b,c,y\n1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        (ABC, "a,b,c\n1,2,3\n\nSource: the log\n", [[1, 2, 3]]),
        (CASES, "case,a,b\nlow,1,1\nhigh,3,3\nmean,2,2\nmax,3,3\n", [[1, 1], [3, 3], [2, 2], [3, 3]]),
        (CASES, "case,a,b\nlow,1,1\nnext year,,\n", [[1, 1], [NAN, NAN]]),
        (BANDS, "680,550,450\n.3,.5,.2\n", [[0.2, 0.5, 0.3]]),
        (ABC, "110,120,130,140\n1,5,2,4\n", [[110, 120, 130], [1, 5, 2]]),
    ],
)
def test_new_rows(predict, training, new, expected):
    np.testing.assert_array_equal(predict(training, new), expected)


@pytest.mark.parametrize(
    ("training", "new", "message"),
    [
        (ABC, "a,b,c\n25%,4,1\n", "'25%' is not written as in the training table, where .* no unit"),
        (PERCENT, "wet,t\n25,4\n", "'25' is not written as .* the unit '%'"),
        (WARM, "t,b\n77°F,4\n", "'77°F' is not written as .* the unit '°C'"),
        (ABC, "a;b;c\n5,500;4;1\n", "'5,500' could have a decimal mark or a thousands separator"),
        (ABC, "a\tb\tc\n5.406\t4\t1\n3,112\t4\t1\n7.25\t4\t1\n", "'3,112' has another mark"),
        (BANDS, "450,550,690\n.3,.5,.2\n", "lacks the column '680'"),
        (ABC, ABC + "4,5,6\n", "Row 14 has 3 cells"),
    ],
)
def test_a_contradiction_gets_a_message(predict, training, new, message):
    with pytest.raises(InputError, match=message):
        predict(training, new)


def test_the_option_outranks_the_model(predict):
    assert predict(GERMAN, "load\ttemp\n5.500\t40\n", {"decimal": "point"}).tolist() == [[5.5, 40]]


@pytest.mark.parametrize(
    ("trained", "new", "month"),
    [("%d/%m/%Y", "01/02/2024", 2), ("%m/%d/%Y", "01/02/2024", 1), ("%d/%m/%Y", "03/25/2024", 3)],
)
def test_the_order_of_dates(predict, trained, new, month):
    training = lines("t,y", lambda i: f"{datetime(2024, i, i + 9):{trained}},{i * i % 9}.1")
    (seconds,) = predict(training, f"t\n{new}\n", features="t")[0]
    assert (datetime(1970, 1, 1) + timedelta(seconds=seconds)).month == month


def test_declared_blanks_are_stored(load, predict):
    training, blank = ABC + "-999,bdl,1,2\n", ("-999", "bdl")
    found = load(training, target="y", blank=blank)
    np.testing.assert_array_equal(found.data.x[-1], [NAN, NAN, 1])
    new = predict(training, "a,b,c\nbdl,bdl,bdl\n-999.0,NA,3\n", blank=blank)
    np.testing.assert_array_equal(new, [[NAN] * 3, [NAN, NAN, 3]])
    np.testing.assert_array_equal(encode(np.array([[1, -999, 3]]), found.schema).x, [[1, NAN, 3]])


def test_na_among_codes(load, read):
    content = lines(
        "a,zone,sex,y", lambda i: f"{i}.5,{['EU', 'NA', 'AS'][i % 3]},{['M', 'F', 'NA'][i % 3]},{i}.1"
    )
    schema = load(content, target="y").schema
    assert schema.categories == {1: ("AS", "EU", "NA"), 2: ("F", "M")}
    np.testing.assert_array_equal(encode(read("a,zone,sex\n1,NA,NA\n"), schema).x, [[1, 2, NAN]])
    with pytest.raises(Question, match="--blank") as asked:
        load(content, target="zone")
    classes = [load(content, target="zone", blank=(word,)).schema.classes for word in asked.value.choices]
    assert (asked.value.option, classes) == ("blank", [("AS", "EU", "NA"), ("AS", "EU")])


def test_labels_keep_their_spelling(load, read):
    schema = load(
        lines("g,y", lambda i: f"{['1.1', '1.10', '1.20'][i % 3]},{i}.1"), target="y", categorical="g"
    ).schema
    assert list(map(str, schema.categories[0])) == ["1.1", "1.10", "1.20"]
    assert encode(read("g\n1.10\n1.1\n1.2\n"), schema).x.tolist() == [[1], [0], [2]]
    labels = ["1", "01", "1.0", "true", "TRUE", "Steel", "steel", "steel "]
    found = load(from_arrays(np.arange(32.0), labels * 4), "classes", categorical="y")
    assert found.schema.decode(found.data.y[:, 0]).tolist() == labels * 4
    assert (
        encode_test(from_arrays(np.arange(32.0), labels * 4), found.schema).y.tolist()
        == found.data.y.tolist()
    )


def test_a_saved_model_and_a_test_file_use_the_notation(tmp_path):
    (tmp_path / "old.txt").write_text(GERMAN)
    (new := tmp_path / "new.txt").write_text("load\ttemp\ty\n5.500\t4\t3\n2.500\t9\t7\n")
    params = {"C": [2], "gamma": [0.2], "epsilon": [0.1]}
    options = {"target": "y", "search": "grid", "params": params, "estimate": False}
    result = svmfleet.tune(tmp_path / "old.txt", test=new, **options)
    assert result.request.attachment.test.x.tolist() == [[5500, 4], [2500, 9]]
    result.model.save(tmp_path / "model.svmf")
    model = svmfleet.load(tmp_path / "model.svmf")
    assert (
        model.predict(new).tolist()
        == model.predict(pd.DataFrame({"load": [5500, 2500], "temp": [4, 9]})).tolist()
    )


NAMES = ["load", "gap", "wet", "temp", "grade", "day", "y"]


def draw_rows(rng):
    return [
        [
            rng.randrange(1000, 9000),
            rng.randrange(1000, 9999) / 1000,
            rng.randrange(50, 400) / 1000,
            rng.choice([None, *[rng.randrange(150, 900) / 10] * 9]),
            rng.choice(["soft", "half hard", "hard"]),
            datetime(2024, rng.randint(1, 12), rng.randint(1, 28)),
            rng.randrange(100, 9999) / 100,
        ]
        for _ in range(30)
    ]


def draw_notation(rng):
    choices = {
        "separator": [",", ";", "\t", " ", "|", "sheet"],
        "mark": ".,",
        "grouped": [False, True],
        "percent": [False, True],
        "unit": ["", "", "°C", " °C"],
        "day": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"],
        "blank": ["", "NA", "*", "."],
        "encoding": ["utf-8", "utf-8-sig", "utf-16"],
        "end": ["\n", "\r\n"],
        "title": [[], [], [["Trials of June"], []]],
    }
    return {name: rng.choice(values) for name, values in choices.items()}


def written(rows, names, how):
    def number(value, places):
        text = f"{value:{',' if how['grouped'] else ''}.{places}f}"
        return text.translate({ord("."): ",", ord(","): "."}) if how["mark"] == "," else text

    def cells(load, gap, wet, temp, grade, day, y):
        wet = number(100 * wet, 1) + "%" if how["percent"] else number(wet, 3)
        temp = how["blank"] if temp is None else number(temp, 1) + how["unit"]
        return [number(load, 0), number(gap, 3), wet, temp, grade, f"{day:{how['day']}}", number(y, 2)]

    separator, sheet = how["separator"], how["separator"] == "sheet"
    body = [dict(zip(NAMES, row if sheet else cells(*row), strict=True)) for row in rows]
    table = [*how["title"], names, *([row[name] for name in names] for row in body)]
    if sheet:
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(content := io.BytesIO())
        return content.getvalue()
    quoted = ([f'"{cell}"' if separator in cell or not cell else cell for cell in row] for row in table)
    return "".join(separator.join(row) + how["end"] for row in quoted).encode(how["encoding"])


def test_any_two_notations_give_the_clean_rows_or_a_message(predict):
    read, trials = 0, 200
    for seed in range(trials):
        rng = random.Random(seed)
        rows, old, new = draw_rows(rng), draw_notation(rng), draw_notation(rng)
        # Nothing can show that 01/02/2024 is in another order than the model's.
        swapped = old["day"] != new["day"] and "/" in new["day"]
        chosen = rng.sample([row for row in rows if row[5].day > 12 or not swapped], rng.choice([1, 1, 2, 8]))
        names = rng.sample(NAMES[:-1], 6)
        grades = ["half hard", "hard", "soft"]
        clean = [
            [*row[:4], grades.index(row[4]), (row[5] - datetime(1970, 1, 1)).total_seconds()]
            for row in chosen
        ]
        sheet = old["separator"] == "sheet"
        new["unit"] = new["unit"] if old["unit"] and not sheet else ""  # a new unit always gets a message
        with contextlib.suppress(InputError):
            found = predict(written(rows, NAMES, old), written(chosen, names, new), features="1-6")
            np.testing.assert_allclose(found, np.array(clean, float), rtol=1e-12, err_msg=f"seed {seed}")
            read += 1
    assert read > 0.9 * trials
