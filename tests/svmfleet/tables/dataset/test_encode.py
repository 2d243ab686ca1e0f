"""New rows are matched to the model's columns, and written back as plain data."""

import csv
import io
from datetime import datetime

import msgspec
import numpy as np
import openpyxl
import pandas as pd
import pytest

from svmfleet.core.errors import InputError
from svmfleet.tables.dataset.encode import encode, encode_test
from svmfleet.tables.schema import Schema
from svmfleet.tables.write import write_csv, write_table

TRAINING = "name,y,size,kind\n" + "".join(
    f"s{i},{'pq'[i % 2]},{i}.5,{['brass', 'iron'][i > 3]}\n" for i in range(8)
)


@pytest.fixture
def schema(load):
    return msgspec.json.decode(msgspec.json.encode(load(TRAINING, target="y").schema), type=Schema)


@pytest.mark.parametrize(
    "content",
    [
        "KIND;extra; Size\niron;x;2,5\nBrass;z;1\n",
        "s1,p,2.5,iron\ns2,q,1,brass\n",
        "s1,2.5,iron\ns2,1,brass\n",
        "2.5,iron\n1,brass\n",
    ],
)
def test_columns_match_by_name_or_by_position(read, schema, content):
    encoded = encode(read(content), schema)
    assert encoded.x.tolist() == [[2.5, 1], [1, 0]]
    assert encoded.notes == ()


def test_frames_lists_and_single_rows(schema):
    frame = pd.DataFrame({"kind": ["iron"], "size": [2.5]})
    for source in (frame, frame.iloc[0], [[2.5, "iron"]], [2.5, "iron"]):
        assert encode(source, schema).x.tolist() == [[2.5, 1]]


def test_a_new_category_and_a_blank_are_reported(read, schema):
    encoded = encode(read("size,kind\n1,tin\n,iron\n"), schema)
    np.testing.assert_array_equal(encoded.x, [[1, 2], [np.nan, 1]])
    assert "New categories in kind" in encoded.notes[0] and "'tin'" in encoded.notes[0]
    assert "size (1)" in encoded.notes[1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sise,kind\n1,iron\n", "lacks the column 'size'. Did you mean 'sise'"),
        ("1,2,3,4,5\n", "5 columns, matched by position, but the model needs 2 or 3 or 4"),
        ("size,kind\n1,iron\n2,iron\nbig,iron\n3,iron\n", "Row 4, column 'size': 'big' is not a number"),
    ],
)
def test_rows_that_do_not_fit_get_a_message(read, schema, content, message):
    with pytest.raises(InputError, match=message):
        encode(read(content), schema)


def test_one_case_does_not_stand_in_for_the_other(read, load):
    schema = load("T,t,y\n1,2,3.5\n4,6,1.5\n2,2,2\n", target="y").schema
    with pytest.raises(InputError, match="lacks the column 't'"):
        encode(read("T\n1\n"), schema)


def test_plain_arrays(load):
    schema = load("1,2,3.5\n4,6,1.5\n2,2,2\n").schema
    assert encode(np.array([1, 2]), schema).x.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="infinite"):
        encode(np.array([[1, np.inf]]), schema)


def test_test_rows_need_a_target_and_may_have_a_new_class(read, schema):
    test = encode_test(read("size,kind,y\n1,iron,q\n2,iron,\n3,iron,r\n"), schema)
    assert (test.y.tolist(), test.rows.tolist()) == ([[1], [2]], [2, 4])
    with pytest.raises(InputError, match="lacks the column 'y'"):
        encode_test(read("size,kind\n1,iron\n"), schema)


def test_a_sparse_file_may_lack_features_or_have_more(read, load):
    schema = load("+1 0:1 2:3\n-1 1:2\n").schema
    test = encode_test(read("1.0 1:5 7:1\n"), schema)
    assert (test.x.tolist(), test.y.tolist()) == ([[0, 5, 0]], [[1]])
    assert "feature_7" in test.notes[0]


TEXTS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1", "a;=1+1", "a\r=1"]


def test_text_never_becomes_a_formula_in_csv():
    write_csv(text := io.StringIO(), [("=name", TEXTS)])
    for separator in ",;":
        cells = [
            cell for row in csv.reader(io.StringIO(text.getvalue()), delimiter=separator) for cell in row
        ]
        assert len(cells) > len(TEXTS)
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)


def test_numbers_stay_numbers_in_csv():
    columns = [
        ("a", ["-1.50", "+2", "-", "007"]),
        ("b", np.array([-0.1, 1e-20, np.nan, 2])),
        ("c", [-1.0, 2, None, 3]),
    ]
    write_csv(text := io.StringIO(), columns)
    assert text.getvalue() == "a,b,c\n-1.50,-0.1,-1\n+2,1e-20,2\n-,,\n007,2.0,3\n"


def test_xlsx_holds_text_as_text_and_numbers_as_numbers(tmp_path):
    values = [
        "=1+1",
        "http://a.example",
        "007",
        "-1.5",
        "12345678901234567890",
        np.nan,
        datetime(2024, 1, 2),
        0.1,
    ]
    write_table(tmp_path / "out.XLSX", [("=name", values)])
    cells = openpyxl.load_workbook(tmp_path / "out.XLSX").active["A"]
    assert [cell.value for cell in cells] == ["=name", *values[:3], -1.5, values[4], None, *values[6:]]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in cells)
