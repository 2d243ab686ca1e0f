"""What instruments and statistics programs write, and summaries under the data."""

import contextlib
import gzip
import io
import random
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from svmfleet.core.errors import InputError
from svmfleet.tables import limits

RNG = np.random.default_rng(0)
DATA = (RNG.normal([50, 6, 40], [15, 2, 9], (12, 3))).round(2)
FRAME = pd.DataFrame(DATA, columns=["a", "b", "y"])
CSV = FRAME.to_csv(index=False)


def rows(separator=",", values=DATA, before="", after=""):
    numbered = enumerate(values.tolist(), 1)
    return "".join(f"{before.format(i)}{separator.join(map(str, row))}{after}\n" for i, row in numbered)


def saved(write):
    write(content := io.BytesIO())
    return content.getvalue()


def zipped(**members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


ARFF = "@relation r\n@attribute a real % mm\n@attribute 'b' numeric [0,9]\n@attribute y real\n@data\n"
LABVIEW = "LabVIEW Measurement\t\nWriter_Version\t2\n***End_of_Header***\t\n\nChannels\t2\t\t\n"
EXPORTS = {
    "write.table": '"a" "b" "y"\n' + rows(" ", before='"{}" '),
    "write.table with commas": "a,b,y\n" + rows(before="{},"),
    "write.csv of a subset": '"","a","b","y"\n' + rows(before='"5{}7",'),
    "labview": LABVIEW + "Samples\t12\t12\t\nX0\t0\t0\t\na\tb\ty\tComment\n" + rows("\t"),
    "a long block of comments": "# gain = 2, on\n" * 3000 + CSV,
    "a long preamble": "".join(f"setting {i}: on\n" for i in range(9)) + CSV,
    "names and units as comments": "# a b y\n# K - %\n" + rows(" "),
    "a count at the foot": CSV + "(12 rows)\n",
    "a mean of the target alone": CSV + f",,{DATA[:, 2].mean():.2f}\n",
    "means of three rows each": "a,b,y\n"
    + "".join(rows(values=np.r_[part, [part.mean(0).round(4)]]) for part in np.split(DATA, 4)),
    "matlab": "% made today\n% a b y\n" + rows(" "),
    "matlab with commas": "% a,b,y\n" + rows(),
    "a row commented out": CSV + "#1.5,2,3\n",
    "blocks with titles": CSV[: CSV.index("\n", 90)] + "\n\nSecond day\na,b,y" + CSV[CSV.index("\n", 90) :],
    "a remark beside the table": "a,b,y,,\n" + rows(after=",,").replace(",,\n", ",,check\n", 1),
    "arff with tabs": ARFF + rows("\t"),
    "arff with spaces": ARFF + rows(" "),
    "arff with comments": ARFF + rows(after=" % it's ok"),
    "arff with equal weights": ARFF + rows(after=", {2}"),
    "gzip": gzip.compress(CSV.encode()),
    "zip": zipped(**{"lab/": "", "lab/t.csv": CSV, "__MACOSX/lab/._t.csv": "x"}),
    "a workbook in a zip": zipped(
        book=saved(lambda file: FRAME.to_excel(file, index=False, engine="openpyxl"))
    ),
    "parquet": saved(lambda file: pl.DataFrame(FRAME.to_dict("list")).write_parquet(file)),
    "npy with names": saved(lambda file: np.save(file, FRAME.to_records(index=False))),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_numbers(load, export):
    data = load(EXPORTS[export], target="y").data
    np.testing.assert_array_equal(np.c_[data.x, data.y], DATA)


def test_files_without_names_predict_their_last_column(load):
    ranked = "".join(f"{y} qid:{i // 4} 1:{a} 2:{b} # doc\n" for i, (a, b, y) in enumerate(DATA.tolist()))
    for content in (saved(lambda file: np.save(file, DATA)), ranked):
        data = load(content).data
        np.testing.assert_array_equal(np.c_[data.x, data.y], DATA)


@pytest.mark.parametrize("mark", ["*", "•", ".", "#NULL!", "#DIV/0!"])
def test_blank_marks(load, mark):
    assert np.isnan(load(f"{CSV}{mark},2,3\n", target="y").data.x[-1, 0])


def test_rows_may_leave_off_their_last_blank_cells(load):
    found = load("y,a,b\n" + rows() + "1,2\n3\n4,5,6\n", target="y")
    np.testing.assert_array_equal(found.data.x[-3:], [[2, np.nan], [np.nan, np.nan], [5, 6]])
    assert "last cells blank: 14, 15." in " ".join(found.summary)


def test_a_target_finds_a_header_of_numbers(load):
    assert load("450,650,fat\n" + rows(), target="fat").schema.features == ("450", "650")
    assert load("450,650,900\n" + rows(), target="900").schema.features == ("450", "650")
    assert len(load("1,2,3\n" + rows(), target="3").rows) == 13


def test_a_guessed_encoding_is_named_when_a_column_is_not_found(load):
    with pytest.raises(InputError, match="was a guess; --encoding"):
        load(("Вес,b,y\n" + rows()).encode("cp1251"), target="Вес")


def test_the_rest_of_arff(load, read):
    content = (
        "@relation 'r'\n@attribute 'it\\'s' {NA, 'b, c', \"50%\"}\n@attribute t date \"dd.MM.yy'T'HH\"\n"
        "@attribute bag relational\n@attribute inner real\n@end bag\n@attribute y real\n@data\n"
        "NA,31.12.99T07,'1\\n2',1.5\n'b, c',01.01.00T08,?,2.5,{3}\n{0 '50%',1 ?,3 4},{0.5}\n"
    )
    table = read(content)
    assert table.names[:4] == ("it's", "t", "bag", "y")
    assert table.columns[1].values() == [datetime(1999, 12, 31, 7), datetime(2000, 1, 1, 8), None]
    found = load(table, target="y", features="1")
    assert found.schema.categories == {0: ("50%", "NA", "b, c")}
    assert (found.data.y[:, 0].tolist(), found.data.weight.tolist()) == ([1.5, 2.5, 4], [1, 3, 0.5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped(a=CSV, b=CSV), "must hold one table, and it has 'a', 'b'"),
        (gzip.compress(b"1,2\n" * 9_000), "bytes; the limit is 9,000"),
        (zipped(a="1,2\n" * 9_000), "bytes; the limit is 9,000"),
        (saved(lambda file: np.save(file, np.array([{}]), allow_pickle=True)), "not a Parquet or .npy file"),
        (b"PAR1 and no more than PAR1", "not a Parquet or .npy file"),
    ],
    ids=range(5),
)
def test_a_bad_container_gets_a_message(read, monkeypatch, content, message):
    monkeypatch.setitem(limits.LIMITS, "bytes", 9_000)
    with pytest.raises(InputError, match=message):
        read(content)


def damaged(content, rng):
    start = rng.randrange(len(content))
    return (
        content[:start]
        + rng.choice([b"", *(bytes([c]) for c in b"'\"{},%\n 9<A")])
        + content[start + rng.randrange(4) :]
    )


def test_no_damaged_arff_or_workbook_ends_in_a_traceback(load):
    arff = ARFF.replace("a real", "a {p,q}").replace("'b' numeric [0,9]", "b date 'yyMM'")
    arff = f"{arff}p,9901,1.5\n{{0 q,1 0001,2 2.5}},{{2}}\nq,?,3.5\n".encode()
    book = saved(lambda file: FRAME.head(3).to_excel(file, index=False, engine="openpyxl"))
    archive = zipfile.ZipFile(io.BytesIO(book))
    members = {name: archive.read(name) for name in archive.namelist()}
    read, rng = 0, random.Random(0)
    for _ in range(150):
        name = rng.choice([name for name in archive.namelist() if "sheet" in name or "workbook" in name])
        for content in (
            damaged(arff, rng),
            damaged(book, rng),
            zipped(**members | {name: damaged(members[name], rng)}),
        ):
            with contextlib.suppress(InputError):
                read += len(load(content, "regression", target="y").rows) > 0
    assert 0 < read < 450


def summary(label, values, places=2):
    return f"{label}{','.join(map(str, np.round(values, places)))}\n"


STATISTICS = {
    "Σ": DATA.sum(0),
    "Moyenne": DATA.mean(0),
    "Écart type": DATA.std(0, ddof=1),
    "Médiane": np.median(DATA, 0),
    "Мин": DATA.min(0),
    "最大": DATA.max(0),
}


@pytest.mark.parametrize("label", STATISTICS)
def test_a_summary_is_told_by_its_numbers(load, label):
    labelled = "id,a,b,y\n" + rows(before="S{},") + summary(f"{label},", STATISTICS[label])
    in_a_margin = ",a,b,y\n" + rows(before=",") + summary(f"{label},", STATISTICS[label])
    apart = CSV + "\n" + summary("", STATISTICS[label])
    for content in labelled, in_a_margin, apart:
        found = load(content, target="y")
        np.testing.assert_array_equal(np.c_[found.data.x, found.data.y], DATA)
        assert "as a summary of the rows above" in " ".join(found.summary)


def test_summaries_under_every_block(load):
    content = "id,a,b,y\n"
    for block in DATA[:3], DATA[3:8], DATA[8:]:
        content += rows(values=block, before="S{},") + summary("Media,", block.mean(0))
        content += summary("DE,", block.std(0, ddof=1))
    found = load(
        content + summary("Todos,", DATA.mean(0)) + summary("Rango,", np.ptp(DATA, axis=0)),
        target="y",
        ignore="id",
    )
    np.testing.assert_array_equal(np.c_[found.data.x, found.data.y], DATA)


def test_a_summary_with_no_label_or_far_down(read):
    assert len(read(CSV + summary("", DATA.mean(0), 4))) == 12
    many = RNG.normal(50, 9, (2000, 3)).round(2)
    assert len(read("a,b,y\n" + rows(values=many) + summary("", many.sum(0)))) == 2000
    book = openpyxl.Workbook()
    for row in [["a", "b", "y"], *DATA.tolist(), ["Promedio", *DATA.mean(0)[1:].tolist()]]:
        book.active.append(row)
    assert len(read(saved(book.save))) == 12


def test_rows_of_data_are_not_taken_for_summaries(read):
    design = [(a, b, c, 10 + 2 * a + b - c) for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
    assert len(read("a,b,c,y\n" + rows(values=np.array([*design, (0, 0, 0, 10)])))) == 9
    assert len(read(rows(values=np.outer(range(9), [1.111, 2.345, 7.777]).round(3)))) == 9
    assert len(read("id,a,b,y\n" + rows(before="S{},") + "Total,1,2,3\n")) == 13
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.normal(3, 1, (rng.integers(5, 40), rng.integers(2, 5))).round(rng.integers(0, 2))
        assert len(read(rows(values=values, before=rng.choice(["", "S{},"])))) == len(values)


def test_names_in_a_large_table_are_left_out(load):
    found = load("id,a,b,y\n" + rows(values=np.tile(DATA, (900, 1)), before="S{},"), target="y")
    assert "Left out of the features: id (text that differs in 10,800 of 10,800 rows)." in found.summary
