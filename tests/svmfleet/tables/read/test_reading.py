"""Awkward and faulty files: the right value, or a message that names the cause."""

import csv
import gzip
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from svmfleet.core.errors import InputError
from svmfleet.tables import limits
from svmfleet.tables.dataset.encode import encode
from svmfleet.tables.dataset.prepare import prepare
from svmfleet.tables.options import TableOptions
from svmfleet.tables.parse.numbers import parse_cells
from svmfleet.tables.read import files
from svmfleet.tables.read import text as text_reader

BODY = "".join(f"{i}.5,{i * i % 7}.25,{i % 5}.75\n" for i in range(10))


@pytest.mark.parametrize("rows_before", [10, 300])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,oops,3", "column 'b': 'oops' is not a number"),
        ("1,<0.01,3", "column 'b': '<0.01' is not a number"),
        ("1,1_000,3", "column 'b': '1_000' is not a number"),
        ("1,12%,3", "column 'b': '12%' is not a number"),
        ('1,"2,5",3', "column 'b': '2,5' is not a number"),
        ("1,2,oops", "column 'y': 'oops' is not a number"),
        ("1,-inf,3", "column 'b': '-inf' is infinite"),
        ("1,1e999,3", "column 'b': .* is infinite"),
        ("1,-1.7e308,3", "column 'b': .* is too large"),
        ("1,2", "has 2 cells, but the header in row 1 has 3"),
        ("1,2,3,4", "has 4 cells, but the header in row 1 has 3"),
        ('1,2,"3', "unclosed quotation mark"),
    ],
)
def test_a_fault_is_located(load, rows_before, line, message):
    with pytest.raises(InputError, match=f"Row {rows_before + 2}.*{message}"):
        load(f"a,b,y\n{BODY * (rows_before // 10)}{line}\n{BODY}", target="y")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n\n", "no rows"),
        ("a,b,y\n", "no rows"),
        ("a,a,y\n" + BODY, "Columns 1, 2 have the duplicate name 'a'"),
        ("a,b,y\n1,oops,3\n" + BODY, "Row 2, column 'b': 'oops'"),
        ("a,b,y\n" + BODY + "1.5", "Row 12 has 1 cell,"),
        ("a,y\n" + BODY, "Row 2 has 3 cells"),
        ("a,b,c,y\n" + BODY, "'y' has no values"),
        ("a b c y\n" + BODY.replace(",", " "), "Row 2 has 3 cells"),
        ("a,y\n" + "".join(f"{i}.5 kg,{i}.5\n" for i in range(20)) + "7.5 g,1\n", "'7.5 g' is not a number"),
        ("a,y\n" + "n.d.,1.5\n" * 9 + "0.3,2.5\n0.4,3.5\n", "'n.d.' is not a number"),
        ("a;y\n1,234;2\n5,678;3\n", "'1,234' could have a decimal mark or a thousands separator"),
        ("a;y\n1.234;2\n5.678;3\n", "'1.234' could have a decimal mark or a thousands separator"),
        (gzip.compress(BODY.encode(), mtime=0)[:-9], "archive that can be read"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "not a workbook"),
        ("@relation r\n@attribute a {x,z}\n@attribute y real\n@data\nx,1\nq,2\n", "Row 6 .* nominal value"),
        (
            "@relation r\n@attribute a real\n@attribute y real\n@data\n1,1\n2\n",
            "Row 6 .* 1 value for 2 attributes",
        ),
        ("1 1:2 2:3\n0 1:x 2:1\n", "Row 2 .* 'x' is not a number"),
        ("1 1:2 2:3\n0 1:1 1:2\n", "Row 2 .* twice"),
        ("1 1:2 999999999:3\n", "999,999,999 columns; the limit"),
    ],
)
def test_a_bad_file_gets_a_message(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content, target="y")


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("a;y\n1,234;2\n5,678;3\n", {"decimal": "comma"}, 1.234),
        ("a;y\n1,234;2\n5,678;3\n", {"decimal": "point"}, 1234),
        ("a;y\n1.234;2,5\n5.678;3,5\n", {}, 1234),
        ("a,y\n1.234,2\n5.678,3\n", {}, 1.234),
        ("a:y\n7:2\n5:3\n", {"separator": ":"}, 7),
        ("a,y\nkg,m\n7,2\n5,3\n", {"header_row": 1}, 7),
        ("Ж,y\n7,2\n5,3\n".encode("cp1251"), {"encoding": "cp1251", "features": "ж"}, 7),
        ("a y\n1,5 2,5\n3,5 4,5\n7,5 1,5\n", {}, 1.5),
    ],
)
def test_evidence_or_an_option_settles_what_is_ambiguous(load, content, options, first):
    assert load(content, "regression", target="y", **options).data.x[0, 0] == first


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("400,410,420,430,kind\n.3,.1,.4,.2,a\n.5,.2,.6,.1,b\n", ("400", "410", "420", "430", "kind")),
        ("2019,2021,2022,y\n3,1,4,2\n5,2,6,1\n", ("2019", "2021", "2022", "y")),
        ("0,1,2\n" + BODY, ("0", "1", "2")),
        ("colour,size\nred,big\nblue,big\nred,small\n", ("colour", "size")),
        ("red,big\nblue,big\nred,small\n", ("column_1", "column_2")),
        ("Operator,Ann\nx,y\n1,2\n3,5\n", ("x", "y")),
        ("x,y\n(mm),(s)\n1,2\n3,5\n", ("x", "y")),
        ("# a b y\n1 2 3\n4 5 7\n", ("a", "b", "y")),
        ("#,a,y\n1,2,3\n2,5,7\n", ("#", "a", "y")),
        ('"a\n(mm)",T,t\n' + BODY, ("a (mm)", "T", "t")),
        ("a\x1b[2J,b,y\n" + BODY, ("a[2J", "b", "y")),
        ("name,y\nSample 1,25\nSample 2,31\n", ("name", "y")),
        ("t,y\n12/25/2023 9:05 AM,1\n12/26/2023 9:05 AM,2\n", ("t", "y")),
        ("a b y\n1.5 \t2.5  3.5\n2.5 \t1.5  4.5\n", ("a", "b", "y")),
        ("flow rate\n1.5\n2.5\n", ("flow rate",)),
        ("5.1,3.5,1.4\n", ("column_1", "column_2", "column_3")),
        ("1 12:30 5\n2 12:45 6\n", ("column_1", "column_2", "column_3")),
    ],
)
def test_the_header_is_found(read, content, names):
    assert read(content).names == names


def test_a_first_row_of_blanks_is_data(read):
    assert len(read("NA,NA\n1,2\n")) == 2


def test_a_category_that_sounds_like_a_total_is_data(read):
    assert len(read("level,y\n" + "low,1\naverage,2\n" * 4)) == 8
    assert len(read("dog,y\nAda,1\nBo,2\nCy,3\nMax,4\n")) == 4
    assert len(read("dog,y\nAda,1\nBo,2\nCy,3\nMin,1\nMax,3\n")) == 3


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12.5%", 0.125),
        ("1 234.5", 1234.5),
        ("5-", -5),
        ("１２", 12),
        ("TRUE", 1),
        ("1,23", 1.23),
        ("1,23,456.5", 123456.5),
        ("(€1.234,5)", -1234.5),
        ("2,5e3 kg/m3", 2500),
        ("1-2", np.nan),
        ("2024Q1", np.nan),
    ],
)
def test_spellings_of_a_number(cell, value):
    np.testing.assert_equal(parse_cells([cell]).values, [value])


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files_agree_with_scikit_learn(load, zero_based):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(20, 6)).round(3) * (rng.random((20, 6)) < 0.5), rng.normal(size=20).round(3)
    x[3] = 0
    dump_svmlight_file(x, y, content := io.BytesIO(), zero_based=zero_based, comment="a comment")
    data = load(content.getvalue()).data
    np.testing.assert_allclose(np.c_[data.x, data.y], np.c_[x, y], rtol=1e-15)


def test_sparse_arff_rows_and_dates(load):
    header = "@relation r\n@attribute 'a b' real\n@attribute c real\n@attribute y real\n@data\n"
    assert load(header + "{0 2,2 1.5}\n{1 3,2 2.5}\n{2 4}\n", target="y").data.x.tolist() == [
        [2, 0],
        [0, 3],
        [0, 0],
    ]
    dated = header.replace("c real", 'c date "yyyy-MM-dd"') + "1,2024-02-01,1\n2,2024-01-01,2.5\n"
    assert load(dated, target="y", time_column="c").data.time.tolist() == [1, 0]


def test_standard_input():
    script = (
        "from svmfleet.tables.read.files import ReadOptions, read_table;"
        "print(read_table('-', ReadOptions()).names)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], input="a,b,y\n" + BODY, text=True, capture_output=True
    )
    assert done.stdout == "('a', 'b', 'y')\n"


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, unit):
    monkeypatch.setitem(limits.LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"{unit}; the limit is 2"):
        read("a,b,y\n" + BODY)


def test_numbers_keep_their_spelling_for_keep(read, load):
    table = read("id,a,y\n" + "".join(f"00{i % 3},{i}.50,{i}.25\n" for i in range(9)))
    carried = encode(table, load(table, target="y").schema, ("id,a",)).carried
    assert [values[1] for _, values in carried] == ["001", "1.50"]


def outcome(path, target):
    options = TableOptions(target=(target,))
    try:
        found = prepare(files.read_table(path, options), options, "regression")
    except InputError:
        return None
    return np.nan_to_num(np.c_[found.data.x, found.data.y], nan=-9).tolist()


CELLS = st.sampled_from(
    ["1", "2.5", " 3 ", "-4e2", "", "NA", "a", "b c", "d,e", 'f"g', "h\ni", "1,5", "#", "+7"]
)


@settings(max_examples=150)
@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=4), min_size=1),
    st.sampled_from(",;\t|"),
    st.integers(9, 99),
)
def test_cells_are_split_as_the_csv_module_wrote_them(rows, separator, block):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_reader, "_BLOCK", block)
        grid = text_reader.text_grid(text.getvalue(), TableOptions(separator=separator), files.Purpose())
    assert [grid.row(row) for row in range(len(rows))] == [[cell.strip() for cell in row] for row in rows]


PIECES = [*',;\t \n\n\n"#:.-%1230ae\r', "@relation r\n", "@attribute a real\n", "@data\n", "2024-01-02", "é"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes("".join(pieces).encode())
    found = outcome(path, "1")
    assert found is None or np.isfinite(found).all()
